data_dir: /var/lib/chute
# The password is in PGPASSWORD. The network between the two containers reaches nothing else.
database: postgres://chute@postgres:5432/chute?sslmode=disable
nats:
  url: nats://nats:4222
  token: ${NATS_TOKEN}
console:
  listen: 0.0.0.0:8420
  token: ${CONSOLE_TOKEN}
flows:
  files:
    trigger:
      from: /var/spool/chute/inbox
      match: "*.csv"
      # In a container chute can't see that a file is still being written, so the sender says when it is whole.
      marker: "{name}.done"
    schema: csv
    queue: files
