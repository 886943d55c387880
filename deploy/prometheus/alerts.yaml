# Alert rules for chute. docs/runbook.md says what to do about each.
# Give each project a job of its own, and name it in the first two rules.
# Figures from the ledger are the same in all of a project's daemons, hence max by (job).
groups:
  - name: chute
    rules:
      - alert: ChuteDown
        expr: up{job="chute"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus can't reach the chute daemon {{ $labels.instance }}"
      - alert: ChuteAbsent
        expr: absent(up{job="chute"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus knows of no chute daemon"
      - alert: ChuteNotReady
        expr: chute_ready == 0 unless on (job, instance) (chute_database_up == 0 or chute_nats_up == 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The chute daemon {{ $labels.instance }} can't work"
      - alert: ChuteDatabaseDown
        expr: chute_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The chute daemon {{ $labels.instance }} can't write to its database"
      - alert: ChuteCannotDeliver
        expr: max by (job, kind) (chute_alerts{kind=~"nats|destination|stalled"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Files are waiting out an outage of kind {{ $labels.kind }}"
      - alert: ChuteSourceDown
        expr: chute_trigger_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The flow {{ $labels.flow }} can't take files from {{ $labels.trigger }}"
      - alert: ChuteFilesFailed
        expr: max by (job) (chute_runs{state="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} failed runs wait to be retried or dismissed"
      - alert: ChuteFilesHeld
        expr: max by (job) (chute_runs{state="held"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} runs are held"
      - alert: ChuteFileLate
        expr: max by (job, flow) (chute_late_files) > 0
        labels: {severity: critical}
        annotations:
          summary: "A file of the flow {{ $labels.flow }} is late"
      - alert: ChuteRunStuck
        expr: max by (job) (chute_oldest_working_run_age_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A file that was taken over an hour ago is still not delivered"
      - alert: ChuteQueueUnread
        expr: max by (job) (chute_alerts{kind="unread"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Nobody reads {{ $value }} queues"
      - alert: ChuteLowSpace
        expr: max by (job) (chute_alerts{kind="space"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "A disk or a stream of chute is nearly full"
      - alert: ChuteDiskFillingUp
        expr: predict_linear(chute_disk_free_bytes[6h], 86400) < on (job, instance) group_left chute_disk_reserve_bytes
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "At this rate, the {{ $labels.store }} disk of {{ $labels.instance }} reaches its reserve within a day"
      - alert: ChuteCannotAnnounce
        expr: max by (job, kind) (chute_alerts{kind=~"receipts|webhook"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Announcements are piling up, with an alert of kind {{ $labels.kind }}"
      - alert: ChuteReloadRefused
        expr: chute_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The chute daemon {{ $labels.instance }} refused its new definitions"
