# Turns the reports of `chute validate --report` into responses for partners.
flows:
  responses:
    trigger:
      from: inbox
      match: "*.xml"
    schema: errors
    mapping: response
    target_schema: response_csv
    queue: responses
