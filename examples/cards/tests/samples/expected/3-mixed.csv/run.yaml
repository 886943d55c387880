version: 1
flow: cards
state: done
records: 4
deliveries:
  - route: GLOBEX/main
    to: queue ledger.globex
    written: 3
    messages: 2
  - route: ACME/main
    to: queue cards.ACME
    written: 1
    messages: 1
  - route: ACME/review
    to: queue risk.review
    written: 1
    messages: 1
