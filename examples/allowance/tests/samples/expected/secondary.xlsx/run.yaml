version: 1
flow: allowance
state: done
records: 12
deliveries:
  - route: main
    to: destination reports, file secondary-summary.xlsx
    filtered: 2
    written: 1
