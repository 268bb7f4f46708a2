"""How a stream's failure is logged and worded, under either runtime."""

from longtake.core.errors import LongtakeError
from longtake.core.telemetry.logs import get_logger
from longtake.core.telemetry.metrics import failures

log = get_logger()


def report_failure(stage: str, error: Exception) -> str:
    known = isinstance(error, LongtakeError)
    cause = str(error) if known else f"{stage} failed with {error!r}; see the log"
    log.error("stream_failed", stage=stage, cause=cause, exc_info=None if known else error)
    failures.labels(stage).inc()
    return cause
