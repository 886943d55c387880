# Both are below their volumes' roots, which belong to root.
data_dir: /var/lib/chute/data
archive:
  dir: /mnt/archive/chute
  key_file: keys/archive.key
database: ${DATABASE_URL}
nats:
  url: ${NATS_URL}
  token: ${NATS_TOKEN}
  replicas: 3
console:
  listen: 0.0.0.0:8420
  token: ${CONSOLE_TOKEN}
  metrics_token: ${METRICS_TOKEN}
flows:
  files:
    trigger:
      from: /var/spool/chute/inbox
      match: "*.csv"
      # A shared volume tells neither of new files nor of their writers.
      every: 5s
      marker: "{name}.done"
    schema: csv
    queue: files
