"""The background threads on which watches and people follow the streams' journals."""

import threading
import time
from collections.abc import Callable

from structlog.contextvars import bound_contextvars

from longtake.core.errors import LongtakeError, Stopped
from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.core.retry import Backoff, Retry
from longtake.core.schema.streams import Stream
from longtake.core.telemetry.heartbeat import monitored
from longtake.core.telemetry.logs import log


class LaneWorkers:
    """A thread pool that runs `advance` on each woken stream, and retries failures with backoff.

    `advance` does a little for one stream, and says whether there is more. If `eager`, a wake-up
    cuts a retry's delay short, so that one watch's fault does not delay the others.
    """

    def __init__(
        self,
        name: str,
        advance: Callable[[Stream], bool],
        threads: int,
        backoff: Backoff,
        *,
        eager: bool,
    ) -> None:
        self._name = name
        self._backoff = backoff
        self.faults: dict[str, Retry] = {}
        self._advance = advance
        self._eager = eager
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._queue: dict[str, tuple[Stream, float]] = {}
        self._running: set[str] = set()
        self._threads: list[threading.Thread] = []
        self.grow(threads)

    def grow(self, threads: int) -> None:
        """Start threads until there are this many."""
        while len(self._threads) < threads:
            (thread := threading.Thread(target=self._work, name=self._name, daemon=True)).start()
            self._threads.append(thread)

    def wake(self, stream: Stream) -> None:
        with self._changed:
            if self._eager or stream.id not in self._queue:
                self._queue[stream.id] = (stream, 0)
                self._changed.notify_all()

    def wait_idle(self, seconds: float) -> None:
        """Wait up to this long for the streams that are woken, but not for those that fail."""
        with self._changed:
            self._changed.wait_for(
                lambda: {*self._queue, *self._running} <= {*self.faults}, seconds
            )

    def stop(self) -> None:
        with self._changed:
            self._stop.set()
            self._changed.notify_all()

    def wait_stopped(self, deadline: float) -> None:
        """Wait for the threads until the deadline, abandoning any still in a model call."""
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _work(self) -> None:
        while stream := self._take():
            with bound_contextvars(stream=stream.name, stage=self._name):
                again_at = self._visit(stream)
            with self._changed:
                self._running.remove(stream.id)
                if again_at is not None and not (self._eager and stream.id in self._queue):
                    self._queue[stream.id] = (stream, again_at)
                self._changed.notify_all()

    def _visit(self, stream: Stream) -> float | None:
        """Call `advance` on a stream. Return when to call again, or None to await a wake-up."""
        priority = Priority.LIVE_WATCH if stream.live else Priority.FILE_WATCH
        try:
            with model_priority(priority, self._stop), monitored():
                more = self._advance(stream)
        except Stopped as error:
            log.debug("stage_stopped", cause=str(error))
            return time.monotonic() + self._backoff.first
        except LongtakeError as error:
            return self._retry_at(stream, error)
        except Exception as error:
            log.exception("job_died")
            cause = f"a {self._name} job failed ({type(error).__name__}); see the log"
            return self._retry_at(stream, LongtakeError(cause))
        if self.faults.pop(stream.id, None):
            log.info("stage_resumed")
        return 0 if more else None

    def _retry_at(self, stream: Stream, error: LongtakeError) -> float:
        if (retry := self.faults.get(stream.id)) is None:
            log.warning("stage_waiting", cause=str(error))
            retry = Retry(self._backoff)
        delay = retry.record_failure(error)
        self.faults[stream.id] = retry
        return time.monotonic() + delay

    def _take(self) -> Stream | None:
        with self._changed:
            while not self._stop.is_set():
                free = [job for key, job in self._queue.items() if key not in self._running]
                now = time.monotonic()
                if stream := next((stream for stream, due in free if due <= now), None):
                    del self._queue[stream.id]
                    self._running.add(stream.id)
                    return stream
                self._changed.wait(min((due - now for _, due in free), default=None))
            return None
