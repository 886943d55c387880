format: csv
per_message: file
spreadsheet: true # partners open it in one, and it quotes their own text
