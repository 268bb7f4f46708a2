# All that follows `spec:` is also a rule file for a plain Prometheus.
# Every API replica reports every open stream, so those metrics are taken by their maximum.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: longtake
spec:
  groups:
    - name: longtake
      rules:
        - alert: LongtakeApiDown
          expr: absent(up{job="longtake", component="api"} == 1)
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: No API replica answers, so the alerts about streams are blind too.

        - alert: LongtakeApiErrors
          expr: >-
            sum(rate(longtake_request_seconds_count{status=~"5.."}[10m]))
            / sum(rate(longtake_request_seconds_count[10m])) > 0.05
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of API requests fail."

        - alert: LongtakeNoWorker
          # The roles are listed, since one with no pod has no series to be 0.
          expr: >-
            (label_replace(vector(1), "role", "ingest", "", "")
            or label_replace(vector(1), "role", "scan", "", "")
            or label_replace(vector(1), "role", "hear", "", "")
            or label_replace(vector(1), "role", "read", "", "")
            or label_replace(vector(1), "role", "caption", "", "")
            or label_replace(vector(1), "role", "reduce", "", "")
            or label_replace(vector(1), "role", "watch", "", ""))
            unless on (role) longtake_worker_ready == 1
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: No {{ $labels.role }} worker is ready.

        - alert: LongtakeDependencyDown
          # Workers keep trying. A quiet API would show its last failure long after the outage.
          expr: min by (dependency) (longtake_dependency_up{component!="api"}) == 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: Calls to {{ $labels.dependency }} fail.

        - alert: LongtakeSpoolFilling
          expr: longtake_spool_bytes / (longtake_spool_limit_bytes > 0) > 0.5
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full.

        - alert: LongtakeStageWaiting
          expr: max by (stage) (longtake_stage_waiting) == 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: An outage holds up {{ $labels.stage }}.

        - alert: LongtakeStageStalled
          # While a live source is away, its last window of each windowed stage waits to be filled.
          expr: >-
            max by (stage) (longtake_backlog_seconds{stage!~"hear|read|face|voice"} > 0
            or longtake_backlog_seconds > 30)
            unless on (stage) sum by (stage) (rate(longtake_job_seconds_count[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Footage waits for {{ $labels.stage }}, and no job finishes.

        - alert: LongtakeLiveBehind
          expr: max by (stream, stage) (longtake_seconds_behind{live="true", stage=~"ingest|scan"}) > 60
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.stream }} is {{ $value | humanizeDuration }} behind at {{ $labels.stage }}."

        - alert: LongtakeWordsBehind
          # At 30 minutes, footage begins to be skipped.
          expr: max by (stream, stage) (longtake_seconds_behind{live="true", stage=~"hear|read"}) > 300
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.stream }} is {{ $value | humanizeDuration }} behind at {{ $labels.stage }}."

        - alert: LongtakeCaptionsBehind
          expr: max by (stream) (longtake_seconds_behind{live="true", stage="caption"}) > 600
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The captions of {{ $labels.stream }} are {{ $value | humanizeDuration }} behind.

        - alert: LongtakeWatchesBehind
          expr: >-
            max by (stream, lane) (longtake_unwatched_seconds{lane="fast"} > 60
            or longtake_unwatched_seconds > 600)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Watches have yet to see {{ $value | humanizeDuration }} of {{ $labels.stream }}."

        - alert: LongtakeWebhooksFailing
          expr: sum(longtake_webhooks_waiting) > 0 or sum(increase(longtake_webhooks_total{outcome="failed"}[30m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Alerts are not reaching a webhook.

        - alert: LongtakeStreamWaiting
          expr: max by (stream) (longtake_stream_state{state="waiting"}) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.stream }} waits, and `longtake streams` says why."

        - alert: LongtakeFootageLost
          expr: max by (stream, reason) (delta(longtake_lost_seconds[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.stream }} has new footage with no result ({{ $labels.reason }})."

        - alert: LongtakeJobsFailing
          expr: sum by (stage) (increase(longtake_failures_total[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Work has failed for good at {{ $labels.stage }}.

        - alert: LongtakeDeadLetters
          expr: sum by (stage) (increase(longtake_dead_letters_total[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Messages for {{ $labels.stage }} were set aside.
