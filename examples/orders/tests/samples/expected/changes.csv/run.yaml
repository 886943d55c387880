version: 1
flow: orders
state: done
records: 4
deliveries:
  - route: main
    to: destination shop
    rejected: 1
    written: 3
errors:
  - 'changes.csv, line 4: Freight is below 10'
