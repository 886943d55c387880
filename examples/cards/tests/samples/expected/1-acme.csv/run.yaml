version: 1
flow: cards
state: done
records: 3
deliveries:
  - route: ACME/main
    to: queue cards.ACME
    written: 3
    messages: 3
  - route: ACME/review
    to: queue risk.review
    filtered: 2
    written: 1
    messages: 1
