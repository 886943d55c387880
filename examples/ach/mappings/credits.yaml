steps:
  - set:
      code: "22"
      bank: int(routing[0:8])
      check_digit: routing[8:9]
