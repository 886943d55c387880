version: 1
flow: allowance
state: done
records: 14
deliveries:
  - route: main
    to: destination reports, file high-school-summary.xlsx
    filtered: 2
    written: 1
