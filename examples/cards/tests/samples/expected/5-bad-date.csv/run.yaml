version: 1
flow: cards
state: failed
errors:
  - '5-bad-date.csv, line 3, field txn_date: "02/30/2026" is not a day of the calendar, read as %m/%d/%Y; correct it, or the field''s `format`'
