# The service's project. Schemas, mappings and subflows go in folders beside this file.
# After a change: chutectl check, then systemctl reload chute.
data_dir: /var/lib/chute
flows:
  files:
    trigger:
      from: /var/spool/chute/inbox
      match: "*.csv"
    schema: csv
    queue: files
