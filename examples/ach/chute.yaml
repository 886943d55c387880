flows:
  payments:
    trigger:
      from: inbox
    schema: nacha
    lookup:
      key: header.origin
    mapping: payments
    target_schema: json
