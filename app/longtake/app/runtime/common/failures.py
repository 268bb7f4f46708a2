"""Retries work through an outage, and reports the failure of a stream."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from longtake.core.errors import LongtakeError
from longtake.core.retry import Backoff, Retry
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import failures
from longtake.indexer.worker import OUTAGE_ERRORS

OUTAGE_PAUSE_SECONDS = 2.0


class OutageRetry(Retry):
    """Catches outage errors for a retry loop, and logs when each outage starts and ends."""

    def __init__(self) -> None:
        super().__init__(Backoff(OUTAGE_PAUSE_SECONDS, OUTAGE_PAUSE_SECONDS))
        self.delay = 0.0
        """How long to wait after the latest failure."""

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Run the block once. If it raises an outage error, store that in `self.error` instead."""
        try:
            yield
        except OUTAGE_ERRORS as error:
            if not self.error:
                log.warning("stage_waiting", cause=str(error))
            self.delay = self.record_failure(error)
        else:
            if self.error:
                log.info("stage_resumed")
            self.reset()


async def retry_outages(work: Callable[[], Awaitable[None]]) -> None:
    """Call `work` until it succeeds, pausing after each outage error, with no time limit."""
    retry = OutageRetry()
    while True:
        with retry.attempt():
            await work()
        if not retry.error:
            return
        await asyncio.sleep(retry.delay)


def report_failure(stage: str, error: Exception) -> str:
    """Log and count the error that has failed a stream, and return its cause for the user."""
    known = isinstance(error, LongtakeError)
    cause = str(error) if known else f"{stage} failed with {error!r}; see the log"
    log.error("stream_failed", stage=stage, cause=cause, exc_info=None if known else error)
    failures.labels(stage).inc()
    return cause
