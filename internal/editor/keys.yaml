# What editors show for each key, by the struct that has it.
project.settings:
  data_dir: "Where the ledger, the archive and the embedded NATS store are. Default: .chute"
  archive: Where the files that were taken are kept.
  retain: "How long finished runs, their files and acknowledged messages stay. Default: for ever"
  notify: Webhooks that are told of failed, held and late files, outages and the like.
  alerts: When trouble becomes an alert.
  receipts: "Whether each finished run puts a receipt on chute.runs.FLOW. Default: true"
  console: The web console, which also serves metrics and health checks.
  database: "sqlite:FILE or a postgres:// URL, for the ledger and the partner table. Default: chute.db in data_dir"
  nats: "The NATS server. Default: an embedded one"
  flows: The flows, by name. Each takes files from its triggers to queues or destinations.
  destinations: Folders and tables that flows and routes can deliver to, by name.
project.ArchiveSettings:
  dir: "The archive's folder. Default: archive in data_dir"
  key_file: The key that encrypts the archive, the spools and the error reports.
  reserve: "Work pauses rather than leave less than this free on the disk. Default: 256MiB"
notify.Webhook:
  webhook: The URL that gets a POST with JSON. Write it as "${NAME}" to read the environment.
  headers: Headers of that request, such as Authorization.
  only: "The kinds of alert that it is told of. Default: all"
expect.Rule:
  partner: "Whose file is expected. Default: anyone's"
  match: A pattern for the file's name.
  by: The deadlines, as in cron, like "0 6 * * 1-5".
  zone: "The deadlines' time zone, like America/New_York. Default: UTC"
  except: Days without a deadline, like 2027-01-18, or 12-25 for every year.
  within: "How early a file may come. Default: any time after the deadline before"
project.Alerts:
  name: "The project's name in notifications. Default: its folder's"
  after: "How long an outage lasts before it is an alert. Default: 30s"
  unread: "How long a message may wait for a consumer; 0s is for ever. Default: 15m"
project.Console:
  listen: "A host and port, or off. Default: 127.0.0.1:8420"
  token: What people sign in with. An address that other machines can reach needs one.
  metrics_token: A token that opens only the metrics.
  hosts: Further host names by which the console is reached.
  tls: The console's certificate.
project.ConsoleTLS:
  cert_file: The certificate, in PEM form.
  key_file: Its private key.
queue.Settings:
  url: "Servers like nats://host:4222, with commas between. Default: the embedded server"
  listen: "The embedded server's host and port, or off. Default: 127.0.0.1:4222"
  stream: "The stream that chute creates. Default: CHUTE"
  max_bytes: "That stream's size. Default: no limit"
  replicas: The copies of that stream that a cluster keeps.
  creds: The path of a .creds file to sign in with.
  token: "A token to sign in with. Default, for the embedded server: one that chute makes, and chute nats prints"
  user: A user to sign in as, with password.
  password: That user's password.
  tls: true, or the files of a private authority and of a certificate.
queue.TLS:
  ca_file: The certificate of a private authority, in PEM form.
  cert_file: A client's certificate, or the embedded server's.
  key_file: The private key of cert_file.
project.flowSettings:
  trigger: Where the flow's files arrive. One, or a list; a folder alone stands for its trigger.
  expect: The files that must arrive by certain times, or else are late.
flow.Spec:
  schema: The schema that reads each file.
  lookup: How a record finds its partner's routes.
  on_error: "fail sends nothing of a file with a bad record; skip sends the good ones. Default: fail"
  max_partners: "A file with more partners fails. Default: 10000"
  duplicates: "How long the same bytes count as already received, or allow. Default: 90d"
  grown: "What is sent of a delivered file that comes back longer. Default: hold"
  order: "strict makes a partner's later files wait behind its held or failed one. Default: taken"
  totals: Fields that are summed for each delivery.
flow.LookupSpec:
  key: A formula for the partner, such as a field's name or file.folder.
  query: Your own query for the routes, with :key, instead of the partner table.
  database: "Where the query runs. Default: the project's database"
runctx.Placeholders:
  mapping: The mapping, unless a route names another. With none, records keep their fields.
  target_schema: "The schema that writes the output, unless a route names another. Default: json, or by a file's extension"
  queue: The NATS subject, unless a route names another. It can use {partner}, {flow} and the like.
  destination: One of the project's destinations, instead of a queue.
trigger.Settings:
  from: A folder, or an sftp://, ftp://, ftpes://, ftps:// or smb:// URL.
  match: 'One pattern or a list, ignoring letter case; ** goes into subfolders. Default: "*"'
  settle: "How long a file must hold still before it is taken. Default: 5s, and 30s on a server"
  marker: Wait for this file instead, like "{name}.done".
  every: "The time between listings. Default: 30s"
  after: "What becomes of the original. Default: remove, and keep on a server"
  move_to: "The folder for `after: move`."
  existing: "ignore leaves what is there at the very first listing. Default: take"
  partner: Whose files these are. It can use {folder}, {name} and {stem}.
  name: Tells apart the triggers that one flow has on one folder.
folder.Server:
  password: The account's password. Write it as "${NAME}" to read the environment.
  key_file: A private key for SFTP.
  passphrase: Unlocks key_file.
  host_key: The SFTP server's SHA256 fingerprint, or a list of them.
  known_hosts: A file of host keys in OpenSSH's format.
  ca_file: The certificate of a private authority, for FTP over TLS.
  old_ciphers: Also allow ciphers that are no longer safe.
  timeout: "The longest that a login may take, and that the server may be silent. Default: 30s"
  connections: "The most connections at once to this server. Default: 4"
unwrap.Settings:
  decrypt: The OpenPGP keys that files are encrypted to and signed with.
  unpack: Which members of a zip to take, like "*.csv". gzip needs no setting.
  unpack_limits: What one file may unpack to.
unwrap.Decrypt:
  key_file: Your secret key.
  passphrase: Unlocks that key or, without one, the files themselves.
  signed_by: Files of public keys. Each file that arrives must be signed by one of them.
unwrap.Limits:
  size: "All of a file's plain files together. Default: 16GiB"
  members: "The members of all its zips. Default: 10000"
  depth: "Wrappings inside each other. Default: 4"
project.Destination:
  to: A folder, a folder's URL, or a table as "sqlite:FILE#TABLE" or "postgres://...#TABLE".
  key: "The columns that find a table's row. Default: its primary key"
  errors: The destination, or a table in the same database, for records that are stamped as errors.
file.Settings:
  name: Each file's name. It can use {stem}, {partner}, {run}, {date} and the like.
  if_taken: "What happens when another file has the name. Default: rename"

schemas.Definition:
  format: The format of the files.
  fields: The fields, in order. A type alone stands for its field.
  records: Instead of fields, the kinds of record that a file has, by name.
  encoding: "Default: UTF-8, and cp037 for a copybook"
  separator: "csv: one character, or tab. Default: found in the header"
  quote: 'csv: one character, or none. Default: "'
  header: "csv, xlsx: false, or the number of the header's line. Default: searched for"
  decimal_mark: '"." or ",". Without it, a number that can be read two ways is an error.'
  nulls: Texts that stand for null.
  path: "json, xml: where the records are, like /Document/Stmt/Ntry or /items/*."
  width: "fixed, copybook: a record's length."
  short_rows: Lets a record leave out its empty last values.
  max_record: "The size at which a record fails the file. Default: 4MiB"
  line_end: "The line end that is written. Default: lf"
  per_message: "The records in a queue's message, or file for all of them. Default: 1"
  spreadsheet: "csv: whether text that a spreadsheet would run is written with a ' before it."
  sheet: "xlsx: the sheet's name or number. Default: the first with a value"
  merged: "xlsx: what the records under a merged cell get."
  total_rows: "xlsx: what becomes of a row that adds up those above it."
  max_unpacked: "xlsx: the size of the parts that are read. Default: 2GiB"
  max_memory: "What is held of an open workbook, or while a total is written. Default: 256MiB"
  allow_empty: "json, xml: accept a file that has nothing at path."
  look_ahead: "json, xml: without fields, how much of the file they are learnt from. Default: 4MiB"
  max_depth: "json, xml: how deep values may be nested. Default: 100"
  max_values: "json, xml: the values in one record's lists. Default: 1000000"
  namespace: "xml: the default namespace that is written."
  namespaces: "xml: namespaces, by prefix."
  copybook: The path of the COBOL copybook.
  framing: "copybook: where a record ends. Default: fixed"
  length: "copybook: with `framing: field`, a formula for a record's bytes."
  rdw: "copybook: the form of the record descriptors."
  occurs: "copybook: whether a table with DEPENDING ON takes the bytes of its most items, or of its actual ones."
  redefines: "copybook: for each item that redefines another, the formula that says when it applies."
  floats: "copybook: the form of COMP-1 and COMP-2."
  native: "copybook: the byte order of COMP-5 and IEEE floats."
  overpunch: "copybook: how a signed digit is written outside EBCDIC. Default: ibm"
  invalid: "copybook: null reads a damaged number as null. Default: error"
  skip_start: "copybook: bytes at the file's start that are no records."
  skip_end: "copybook: bytes at the file's end that are no records."
schemas.Descriptors:
  endian: "The byte order of a length. Default: big"
  includes_self: "Whether a length counts the descriptor. Default: true"
  blocks: "Whether records are in blocks with descriptors of their own. Default: false"
schemas.Kind:
  starts_with: The text that its records begin with.
  when: A formula that is true of its records.
  fields: Its fields, in order.
  group: "copybook: the group that has its fields."
  parent: "The kind that it belongs to. Default: the file"
  occurs: "How many one parent has: a number, or a range like 0..1 or 1.. Default: any"
  emit: Its records are the file's records.
  skip: Its records are passed over.
  checks: Formulas that must be true of each record, or the file fails.
  block: With skip, it is written at the end until the count of records is a multiple of this.
schemas.Field:
  type: "Default: string"
  fields: The fields of a group, or of each item of a list.
  required: Refuse an empty value.
  check: A formula that must be true.
  optional: Let the column, key or element be absent from the whole file.
  scale: A decimal's places. More is an error, never a rounding.
  format: For a date or time, one strftime format or a list. For a bool, its two words.
  zone: The zone of a timestamp, like America/New_York.
  nulls: Texts that stand for null, instead of the schema's.
  value: A formula that computes the field.
  sensitive: Mask the value wherever chute shows or logs it.
  header: "csv, xlsx: the column's title, or several. Default: the field's name"
  path: "json, xml: where the value is, like payer.name or Amt/@Ccy."
  total: "json, xml: count or sum(FIELD), which is checked or written."
  start: "fixed: the position, from 1. Default: after the field above"
  width: "fixed: the count of characters."
  implied: "fixed: decimal places that are written without a point."
  sign: "fixed: where the sign is. Default: a - before negative numbers"
  pad: "fixed: one character. Default: 0 for numbers, otherwise a space"
  align: "fixed: the side that the value is on. Default: right for numbers, otherwise left"
  skip: The field takes up its place, but is not read.

mapping.Definition:
  vars: The values that each route must give, with their types.
  steps: What is done to the records, in order.
  max_state: "What distinct and aggregate may remember. Default: 1GiB"
mapping.Subflow:
  input: The fields that the subflow sees, with their types.
  source: A file of its own to read, instead of input.
  output: The fields that it gives back, with their types.
  vars: The values that each route must give, with their types.
  steps: What is done to the records, in order.
mapping.OwnSource:
  from: The file's path.
  schema: The schema that reads it.
mapping.Declared:
  type: The field's type.
  sensitive: Mask the value wherever chute shows or logs it.
mapping.Var:
  type: The var's type.
  default: Its value for a route that gives none.
mapping.Step:
  map: Makes exactly these fields, each from a formula.
  set: Adds or changes these fields, and keeps the rest.
  filter: Keeps the records for which the formula is true.
  distinct: Keeps the first record for each key. An empty list compares whole records.
  sort: Orders the records by these formulas, like [date, amount desc].
  each: Makes one record for each item of a list.
  aggregate: Makes one record for each group, with counts, sums and the like.
  lookup: Adds the columns of a database query.
  call: Runs a subflow.
  with: Beside call, a formula for each input of the subflow.
  automap: Fills the target's fields without formulas.
  write_strategy: Stamps each record with what a table is to do with it.
mapping.SortKey:
  by: A formula.
  order: "Default: asc"
mapping.Each:
  of: A formula for the list.
  as: The name of the item's field.
mapping.Aggregate:
  by: The fields that a group has in common. With none, all records are one group.
  fields: Formulas with count, sum, avg, min, max, first and last.
mapping.Lookup:
  query: A SELECT with :parameters.
  with: A formula for each parameter.
  missing: "What a record gets that has no row. Default: error"
  database: "Where the query runs. Default: the project's database"
mapping.Automap:
  method: How fields are paired.
  synonyms: Lines of names that mean the same, with commas between.
mapping.WriteStrategy:
  rules: The first rule whose condition holds stamps the record.
  otherwise: "The action where no rule holds. Default: insert"
  drop: Fields that only the rules need.
mapping.Rule:
  when: A formula.
  action: What is done with the record.
  message: Why the record is an error.

suite.Settings:
  now: "run.started and file.modified, like 2026-03-14T09:30:00Z. Default: 2026-01-01T12:00:00Z"
  partner: As if the trigger named this partner.
