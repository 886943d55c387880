version: 1
flow: payments
state: done
records: 3
deliveries:
  - route: 123456780/main
    to: queue payments.received
    written: 3
    messages: 3
