version: 1
flow: cards
state: done
records: 3
deliveries:
  - route: XYZ/main
    to: queue settlement.xyz
    filtered: 1
    written: 2
    messages: 1
