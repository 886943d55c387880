steps:
  - map:
      file: file
      line: line
      column: field
      status: '"REJECTED"'
      reason: trim((value ?? "") + " " + problem)
