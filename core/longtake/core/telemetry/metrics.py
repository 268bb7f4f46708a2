"""Prometheus metrics. Dashboards and alert rules depend on these names, so they never change."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)

STREAM_GAUGES = {
    "longtake_seconds_behind": ("Footage not yet through a stage", ("stream", "live", "stage")),
    "longtake_backlog_seconds": ("Footage that waits for a stage", ("stream", "stage")),
    "longtake_unwatched_seconds": (
        "Indexed footage that a watch has yet to see",
        ("stream", "lane"),
    ),
    "longtake_lost_seconds": ("Footage with no result", ("stream", "reason")),
    "longtake_kept_bytes": ("What retention counts of a stream", ("stream", "kind")),
    "longtake_stream_state": ("1 for an open stream's state", ("stream", "state")),
}
"""The help text and labels of the gauges that are computed from the library at each scrape."""

request_seconds = Histogram(
    "longtake_request_seconds", "Time to answer a request", ["route", "status"], buckets=_SECONDS
)
dependency_up = Gauge(
    "longtake_dependency_up", "Whether the last call to a server worked", ["dependency"]
)
model_seconds = Histogram(
    "longtake_model_seconds", "Time for one call to a model", ["model"], buckets=_SECONDS
)
model_tokens = Counter(
    "longtake_model_tokens_total", "Tokens read and written", ["model", "direction"]
)
questions = Counter("longtake_questions_total", "Questions that ended", ["strategy", "outcome"])
question_replies = Counter(
    "longtake_question_replies_total", "Models' replies that questions needed", ["source"]
)
alerts = Counter("longtake_alerts_total", "Alerts that watches raised", ["kind"])
webhooks = Counter("longtake_webhooks_total", "Attempts to deliver an alert", ["outcome"])
webhooks_waiting = Gauge("longtake_webhooks_waiting", "Alerts that have yet to be delivered")
worker_ready = Gauge("longtake_worker_ready", "Whether this worker can take work", ["role"])
job_seconds = Histogram("longtake_job_seconds", "Time for one job", ["stage"], buckets=_SECONDS)
failures = Counter("longtake_failures_total", "Jobs and sources that failed for good", ["stage"])
dead_letters = Counter("longtake_dead_letters_total", "Messages set aside", ["stage"])
expired_bytes = Counter("longtake_expired_bytes_total", "Deleted by retention", ["kind"])
stage_waiting = Gauge("longtake_stage_waiting", "1 while an outage holds a stage up", ["stage"])
spool_bytes = Gauge("longtake_spool_bytes", "Live clips on this disk, not yet in the archive")
spool_limit_bytes = Gauge("longtake_spool_limit_bytes", "The most that the spool may hold")
