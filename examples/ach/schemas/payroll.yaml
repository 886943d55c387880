format: csv
fields:
  company: string
  company_id: string
  effective: date
  routing: {type: string, check: 'routing matches "^[0-9]{9}$"'}
  account: {type: string, sensitive: true}
  name: string
  amount: {type: decimal, scale: 2, required: true}
