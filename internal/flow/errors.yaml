format: xml
path: /Errors/Error
per_message: file
fields:
  file: {type: string, optional: true}
  line: {type: int, optional: true}
  record: {type: int, optional: true}
  field: {type: string, optional: true}
  value: {type: string, optional: true}
  problem: string
  remedy: {type: string, optional: true}
  message: string
