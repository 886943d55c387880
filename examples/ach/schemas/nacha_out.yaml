# A whole PPD file. It needs the vars destination and origin, which are routing numbers.
format: fixed
width: 94
per_message: file
records:
  header:
    starts_with: "101"
    occurs: 1
    fields:
      destination: {type: string, start: 5, width: 9, value: vars.destination}
      origin: {type: string, start: 15, width: 9, value: vars.origin}
      created: {width: 10, value: 'formatDate(run.started, "%y%m%d%H%M")'}
      layout: {width: 7, value: '"A094101"'}
  batch:
    starts_with: "5200"
    fields:
      company: {type: string, start: 5, width: 16}
      company_id: {type: string, start: 41, width: 10}
      sec_code: {width: 3, value: '"PPD"'}
      description: {width: 10, value: '"PAYROLL"'}
      effective: {type: date, start: 70, width: 6, format: "%y%m%d"}
      status: {start: 79, width: 1, value: "1"}
      bank: {type: int, width: 8, value: "int(header.origin[0:8])"}
      number: {width: 7, value: count(batch)}
  entry:
    starts_with: "6"
    parent: batch
    emit: true
    fields:
      code: {type: int, start: 2, width: 2}
      bank: {type: int, width: 8}
      check_digit: {type: string, width: 1}
      account: {type: string, width: 17, sensitive: true}
      amount: {type: decimal, width: 10, implied: 2, check: amount >= 0}
      name: {type: string, start: 55, width: 22}
      has_addenda: {start: 79, width: 1, value: "0"}
      trace: {width: 15, value: batch.bank * 10000000 + position}
  batch_control:
    starts_with: "8200"
    parent: batch
    occurs: 1
    fields:
      records: {start: 5, width: 6, value: count(entry)}
      hash: {width: 10, value: sum(entry.bank) % 10000000000}
      debits: {type: decimal, width: 12, implied: 2, value: "sum(entry, .code % 10 >= 5 ? .amount : 0)"}
      credits: {type: decimal, width: 12, implied: 2, value: "sum(entry, .code % 10 < 5 ? .amount : 0)"}
      company_id: {width: 10, value: batch.company_id}
      bank: {start: 80, width: 8, value: batch.bank}
      number: {width: 7, value: batch.number}
  padding:
    starts_with: "99999999999999999999"
    skip: true
    block: 10
    fields:
      nines: {width: 94, value: 'repeat("9", 94)'}
  file_control:
    starts_with: "9"
    occurs: 1
    fields:
      batches: {start: 2, width: 6, value: count(batch)}
      blocks: {type: int, width: 6, value: ceil(position / 10)}
      records: {width: 8, value: count(entry)}
      hash: {width: 10, value: sum(entry.bank) % 10000000000}
      debits: {type: decimal, width: 12, implied: 2, value: "sum(entry, .code % 10 >= 5 ? .amount : 0)"}
      credits: {type: decimal, width: 12, implied: 2, value: "sum(entry, .code % 10 < 5 ? .amount : 0)"}
