"""The watch role, under either runtime. It is woken for a stream, and does the rest itself."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from structlog.contextvars import bound_contextvars

from longtake.core.errors import LongtakeError, Stopped, Unavailable
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ClipSource
from longtake.core.telemetry.heartbeat import monitored
from longtake.core.telemetry.logs import get_logger
from longtake.core.telemetry.metrics import stage_waiting
from longtake.query.schemas.watches import Alert
from longtake.query.watches.dispatcher import WebhookDispatcher
from longtake.query.watches.follower import JournalFollower
from longtake.query.watches.storage.records import WatchLane
from longtake.query.watches.storage.store import WatchStore

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0
_LONGEST_ASKED_PAUSE_SECONDS = 600.0

log = get_logger()


@dataclass(frozen=True)
class WatchFault:
    cause: str
    since: float


class LaneWorkers:
    """`advance` does a little for one stream, and says whether there is more."""

    def __init__(self, advance: Callable[[Stream], bool], threads: int, *, eager: bool) -> None:
        self.troubles: dict[str, WatchFault] = {}
        self._advance = advance
        self._eager = eager
        """New footage cuts a pause short, since one watch's fault must not delay the others."""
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
        """A call to an endpoint cannot be interrupted, and is left behind."""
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
        """Return when to come back, if before the next wake-up."""
        urgency = Priority.LIVE_WATCH if stream.live else Priority.FILE_WATCH
        try:
            with model_priority(urgency, self._stop), monitored():
                more = self._advance(stream)
        except Stopped as error:
            log.debug("stage_stopped", cause=str(error))
            return time.monotonic() + FIRST_PAUSE_SECONDS
        except LongtakeError as error:
            asked = error.delay if isinstance(error, Unavailable) else None
            return self._put_off(stream, str(error), asked or 0)
        except Exception as error:
            log.exception("job_died")
            return self._put_off(stream, f"a watch failed ({type(error).__name__}); see the log", 0)
        if self.troubles.pop(stream.id, None):
            log.info("stage_resumed")
        return 0 if more else None

    def _put_off(self, stream: Stream, cause: str, asked: float) -> float:
        now, before = time.monotonic(), self.troubles.get(stream.id)
        if before is None:
            log.warning("stage_waiting", cause=cause)
        since = before.since if before else now
        self.troubles[stream.id] = WatchFault(cause, since)
        usual = min(max(now - since, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
        return now + max(usual, min(asked, _LONGEST_ASKED_PAUSE_SECONDS))

    def _take(self) -> Stream | None:
        with self._changed:
            while not self._stop.is_set():
                free = [each for key, each in self._queue.items() if key not in self._running]
                now = time.monotonic()
                if stream := next((stream for stream, due in free if due <= now), None):
                    del self._queue[stream.id]
                    self._running.add(stream.id)
                    return stream
                self._changed.wait(min((due - now for _, due in free), default=None))
            return None


# They mostly wait for the archive.
_FAST_THREADS = 4
_STOP_SECONDS = 2.0


class WatchRunner:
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
        self._following = JournalFollower(
            archive, clips, index, models, store, self.dispatcher, self._announce
        )
        self._lanes = [
            LaneWorkers(partial(self._advance, "fast"), _FAST_THREADS, eager=True),
            LaneWorkers(partial(self._advance, "question"), models.vlm.concurrency, eager=False),
        ]
        stage_waiting.labels("watch").set_function(lambda: any(e.troubles for e in self._lanes))

    def wake(self, stream: Stream) -> None:
        """Its journal may have grown."""
        for lane in self._lanes:
            lane.wake(stream)

    def resume(self) -> None:
        """Take up whatever was left, in any stream."""
        self.dispatcher.resume()
        for stream in self._catalog.streams() if self._store.all() else ():
            self.wake(stream)

    def trouble(self, stream: Stream) -> WatchFault | None:
        return next(filter(None, (lane.troubles.get(stream.id) for lane in self._lanes)), None)

    def close(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for lane in self._lanes:
            lane.stop()
        for lane in self._lanes:
            lane.wait_stopped(deadline)
        self.dispatcher.close()

    def _advance(self, lane: WatchLane, stream: Stream) -> bool:
        return self._is_mine(stream.id) and self._following.advance(stream, lane)

    def _announce(self, alert: Alert) -> None:
        for listener in self.listeners:
            listener(alert)
