# The service's project. Schemas, mappings and subflows go in folders beside this file.
# After a change: chutectl check, then systemctl reload chute.
data_dir: /var/lib/chute
nats:
  # What consumers sign in with. It is in /etc/default/chute.
  token: ${NATS_TOKEN}
flows:
  files:
    trigger:
      from: /var/spool/chute/inbox
      match: "*.csv"
    schema: csv
    queue: files
