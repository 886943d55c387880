version: 1
flow: allowance
state: done
records: 10
deliveries:
  - route: main
    to: destination reports, file primary-summary.xlsx
    filtered: 2
    written: 1
