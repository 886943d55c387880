version: 1
flow: daily
state: done
records: 3
deliveries:
  - route: POS TERM/main
    to: queue postings.purchases
    written: 2
    messages: 2
  - route: OPERATOR/main
    to: queue postings.returns
    written: 1
    messages: 1
