"""Runs the watches on background threads, in either runtime. The runtime only has to wake it."""

import threading
import time
from collections.abc import Callable
from functools import partial

from structlog.contextvars import bound_contextvars

from longtake.core.errors import LongtakeError, Stopped
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.core.retry import Backoff, Retry
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ClipSource
from longtake.core.telemetry.heartbeat import monitored
from longtake.core.telemetry.logs import get_logger
from longtake.core.telemetry.metrics import stage_waiting
from longtake.query.schemas.watches import Alert
from longtake.query.watches.follower import JournalFollower
from longtake.query.watches.storage.records import WatchLane
from longtake.query.watches.storage.store import WatchStore
from longtake.query.watches.webhooks import WebhookDispatcher

BACKOFF = Backoff(first=1, longest=30, longest_asked=600)
# The fast lane's threads mostly wait for the archive.
_FAST_THREADS = 4
_STOP_SECONDS = 2.0

log = get_logger()


class LaneWorkers:
    """Threads that take woken streams in turn, and retry with backoff any that fails.

    `advance` does a little for one stream, and says whether there is more. If `eager`, a wake-up
    cuts a retry's delay short, so that one watch's fault does not delay the others.
    """

    def __init__(self, advance: Callable[[Stream], bool], threads: int, *, eager: bool) -> None:
        self.faults: dict[str, Retry] = {}
        self._advance = advance
        self._eager = eager
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._queue: dict[str, tuple[Stream, float]] = {}
        self._running: set[str] = set()
        self._threads = [
            threading.Thread(target=self._work, name="watch", daemon=True) for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    def wake(self, stream: Stream) -> None:
        with self._changed:
            if self._eager or stream.id not in self._queue:
                self._queue[stream.id] = (stream, 0)
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stop.set()
            self._changed.notify_all()

    def wait_stopped(self, deadline: float) -> None:
        """Join the threads until the deadline. One that is in a call to an endpoint is left."""
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _work(self) -> None:
        while stream := self._take():
            with bound_contextvars(stream=stream.name, stage="watch"):
                again_at = self._visit(stream)
            with self._changed:
                self._running.remove(stream.id)
                if again_at is not None and not (self._eager and stream.id in self._queue):
                    self._queue[stream.id] = (stream, again_at)
                self._changed.notify()

    def _visit(self, stream: Stream) -> float | None:
        """Advance a stream once. Return when to visit it again, or None to wait for a wake-up."""
        priority = Priority.LIVE_WATCH if stream.live else Priority.FILE_WATCH
        try:
            with model_priority(priority, self._stop), monitored():
                more = self._advance(stream)
        except Stopped as error:
            log.debug("stage_stopped", cause=str(error))
            return time.monotonic() + BACKOFF.first
        except LongtakeError as error:
            return self._retry_at(stream, error)
        except Exception as error:
            log.exception("job_died")
            cause = f"a watch failed ({type(error).__name__}); see the log"
            return self._retry_at(stream, LongtakeError(cause))
        if self.faults.pop(stream.id, None):
            log.info("stage_resumed")
        return 0 if more else None

    def _retry_at(self, stream: Stream, error: LongtakeError) -> float:
        if (retry := self.faults.get(stream.id)) is None:
            log.warning("stage_waiting", cause=str(error))
            retry = Retry(BACKOFF)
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


class WatchRunner:
    """Checks the watches of the streams for which `is_mine` is true, and sends their alerts."""

    def __init__(
        self,
        archive: Archive,
        clips: ClipSource,
        index: Index,
        models: Models,
        store: WatchStore,
        is_mine: Callable[[str], bool] = lambda _: True,
    ) -> None:
        self.listeners: list[Callable[[Alert], None]] = []
        """Each is called with every alert that this process raises."""
        self.dispatcher = WebhookDispatcher(archive, store, is_mine)
        self._catalog = Catalog(archive)
        self._store = store
        self._is_mine = is_mine
        self._follower = JournalFollower(
            archive, clips, index, models, store, self.dispatcher, self.listeners
        )
        self._lanes = [
            LaneWorkers(partial(self._advance, "fast"), _FAST_THREADS, eager=True),
            LaneWorkers(partial(self._advance, "question"), models.vlm.concurrency, eager=False),
        ]
        stage_waiting.labels("watch").set_function(lambda: any(lane.faults for lane in self._lanes))

    def wake(self, stream: Stream) -> None:
        """Have every lane check a stream, whose journal may have grown."""
        for lane in self._lanes:
            lane.wake(stream)

    def resume(self) -> None:
        """Pick up the deliveries and the checks that are outstanding in any stream."""
        self.dispatcher.resume()
        for stream in self._catalog.streams() if self._store.all() else ():
            self.wake(stream)

    def fault(self, stream: Stream) -> Retry | None:
        """Return the current run of failures of a stream's checks, if they are failing."""
        return next(filter(None, (lane.faults.get(stream.id) for lane in self._lanes)), None)

    def close(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for lane in self._lanes:
            lane.stop()
        for lane in self._lanes:
            lane.wait_stopped(deadline)
        self.dispatcher.close()

    def _advance(self, lane: WatchLane, stream: Stream) -> bool:
        return self._is_mine(stream.id) and self._follower.advance(stream, lane)
