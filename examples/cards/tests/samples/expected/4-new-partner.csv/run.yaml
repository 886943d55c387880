version: 1
flow: cards
state: held
records: 1
held:
  - 'partner "INITECH" has no route; add one with: chute routes set cards INITECH'
