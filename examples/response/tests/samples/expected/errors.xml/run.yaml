version: 1
flow: responses
state: done
records: 1
deliveries:
  - route: main
    to: queue responses
    written: 1
    messages: 1
