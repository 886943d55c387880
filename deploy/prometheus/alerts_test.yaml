# Run with: promtool test rules alerts_test.yaml
# Each rule is quiet at first, and fires once its trouble has lasted.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: ChuteDown
    interval: 1m
    input_series:
      - {series: 'up{job="chute",instance="a"}', values: 1 0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteDown}
      - eval_time: 8m
        alertname: ChuteDown
        exp_alerts:
          - exp_labels: {severity: critical, job: chute, instance: a}
            exp_annotations: {summary: "Prometheus can't reach the chute daemon a"}
  - name: ChuteAbsent
    interval: 1m
    input_series:
      - {series: 'up{job="chute",instance="a"}', values: 1 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteAbsent}
      - eval_time: 8m
        alertname: ChuteAbsent
        exp_alerts:
          - exp_labels: {severity: critical, job: chute}
            exp_annotations: {summary: "Prometheus knows of no chute daemon"}
  - name: ChuteNotReady
    interval: 1m
    input_series:
      - {series: 'chute_ready{job="chute",instance="a"}', values: 1 0x10}
      - {series: 'chute_ready{job="chute",instance="b"}', values: 0x10}
      - {series: 'chute_database_up{job="chute",instance="b"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteNotReady}
      - eval_time: 8m
        alertname: ChuteNotReady
        exp_alerts:
          - exp_labels: {severity: critical, job: chute, instance: a}
            exp_annotations: {summary: "The chute daemon a can't work"}
  - name: ChuteDatabaseDown
    interval: 1m
    input_series:
      - {series: 'chute_database_up{job="chute",instance="a"}', values: 1 0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteDatabaseDown}
      - eval_time: 8m
        alertname: ChuteDatabaseDown
        exp_alerts:
          - exp_labels: {severity: critical, job: chute, instance: a}
            exp_annotations: {summary: "The chute daemon a can't write to its database"}
  - name: ChuteCannotDeliver
    interval: 1m
    input_series:
      - {series: 'chute_alerts{job="chute",instance="a",kind="nats"}', values: 0 1x10}
      - {series: 'chute_alerts{job="chute",instance="b",kind="nats"}', values: 0 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteCannotDeliver}
      - eval_time: 8m
        alertname: ChuteCannotDeliver
        exp_alerts:
          - exp_labels: {severity: critical, job: chute, kind: nats}
            exp_annotations: {summary: "Files are waiting out an outage of kind nats"}
  - name: ChuteSourceDown
    interval: 1m
    input_series:
      - {series: 'chute_trigger_up{job="chute",instance="a",flow="pay",trigger="inbox"}', values: 1 0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteSourceDown}
      - eval_time: 8m
        alertname: ChuteSourceDown
        exp_alerts:
          - exp_labels: {severity: warning, job: chute, instance: a, flow: pay, trigger: inbox}
            exp_annotations: {summary: "The flow pay can't take files from inbox"}
  - name: ChuteFilesFailed
    interval: 1m
    input_series:
      - {series: 'chute_runs{job="chute",instance="a",state="failed"}', values: 0 0 2x10}
      - {series: 'chute_runs{job="chute",instance="b",state="failed"}', values: 0 0 2x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteFilesFailed}
      - eval_time: 8m
        alertname: ChuteFilesFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: chute}
            exp_annotations: {summary: "2 failed runs wait to be retried or dismissed"}
  - name: ChuteFilesHeld
    interval: 1m
    input_series:
      - {series: 'chute_runs{job="chute",instance="a",state="held"}', values: 0 2x10}
      - {series: 'chute_runs{job="chute",instance="b",state="held"}', values: 0 2x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteFilesHeld}
      - eval_time: 8m
        alertname: ChuteFilesHeld
        exp_alerts:
          - exp_labels: {severity: warning, job: chute}
            exp_annotations: {summary: "2 runs are held"}
  - name: ChuteFileLate
    interval: 1m
    input_series:
      - {series: 'chute_late_files{job="chute",instance="a",flow="pay"}', values: 0 0 1x10}
      - {series: 'chute_late_files{job="chute",instance="b",flow="pay"}', values: 0 0 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteFileLate}
      - eval_time: 8m
        alertname: ChuteFileLate
        exp_alerts:
          - exp_labels: {severity: critical, job: chute, flow: pay}
            exp_annotations: {summary: "A file of the flow pay is late"}
  - name: ChuteRunStuck
    interval: 1m
    input_series:
      - {series: 'chute_oldest_working_run_age_seconds{job="chute",instance="a"}', values: 3590+60x10}
      - {series: 'chute_oldest_working_run_age_seconds{job="chute",instance="b"}', values: 3590+60x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteRunStuck}
      - eval_time: 8m
        alertname: ChuteRunStuck
        exp_alerts:
          - exp_labels: {severity: warning, job: chute}
            exp_annotations: {summary: "A file that was taken over an hour ago is still not delivered"}
  - name: ChuteQueueUnread
    interval: 1m
    input_series:
      - {series: 'chute_alerts{job="chute",instance="a",kind="unread"}', values: 0 0 2x10}
      - {series: 'chute_alerts{job="chute",instance="b",kind="unread"}', values: 0 0 2x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteQueueUnread}
      - eval_time: 8m
        alertname: ChuteQueueUnread
        exp_alerts:
          - exp_labels: {severity: warning, job: chute}
            exp_annotations: {summary: "Nobody reads 2 queues"}
  - name: ChuteLowSpace
    interval: 1m
    input_series:
      - {series: 'chute_alerts{job="chute",instance="a",kind="space"}', values: 0 0 1x10}
      - {series: 'chute_alerts{job="chute",instance="b",kind="space"}', values: 0 0 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteLowSpace}
      - eval_time: 8m
        alertname: ChuteLowSpace
        exp_alerts:
          - exp_labels: {severity: warning, job: chute}
            exp_annotations: {summary: "A disk or a stream of chute is nearly full"}
  - name: ChuteDiskFillingUp
    interval: 1m
    input_series:
      - {series: 'chute_disk_free_bytes{job="chute",instance="a",store="archive"}', values: 100000-100x80}
      - {series: 'chute_disk_free_bytes{job="chute",instance="a",store="data"}', values: 100000-1x80}
      - {series: 'chute_disk_reserve_bytes{job="chute",instance="a"}', values: 1000x80}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteDiskFillingUp}
      - eval_time: 70m
        alertname: ChuteDiskFillingUp
        exp_alerts:
          - exp_labels: {severity: warning, job: chute, instance: a, store: archive}
            exp_annotations: {summary: "At this rate, the archive disk of a reaches its reserve within a day"}
  - name: ChuteCannotAnnounce
    interval: 1m
    input_series:
      - {series: 'chute_alerts{job="chute",instance="a",kind="webhook"}', values: 0 1x10}
      - {series: 'chute_alerts{job="chute",instance="b",kind="webhook"}', values: 0 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteCannotAnnounce}
      - eval_time: 8m
        alertname: ChuteCannotAnnounce
        exp_alerts:
          - exp_labels: {severity: warning, job: chute, kind: webhook}
            exp_annotations: {summary: "Announcements are piling up, with an alert of kind webhook"}
  - name: ChuteReloadRefused
    interval: 1m
    input_series:
      - {series: 'chute_last_reload_successful{job="chute",instance="a"}', values: 1 0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChuteReloadRefused}
      - eval_time: 8m
        alertname: ChuteReloadRefused
        exp_alerts:
          - exp_labels: {severity: warning, job: chute, instance: a}
            exp_annotations: {summary: "The chute daemon a refused its new definitions"}
