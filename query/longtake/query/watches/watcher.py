"""The watch role, under either runtime. It is woken for a stream, and does the rest itself."""

import time
from collections.abc import Callable
from functools import partial

from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.metrics import stage_waiting
from longtake.query.schemas.watches import Alert
from longtake.query.watches.dispatcher import Courier
from longtake.query.watches.follower import Following
from longtake.query.watches.lanes import Trouble, WatchLane
from longtake.query.watches.storage.records import Lane
from longtake.query.watches.storage.store import WatchStore

# They mostly wait for the archive.
_FAST_THREADS = 4
_STOP_SECONDS = 2.0


class Watcher:
    def __init__(
        self,
        archive: Archive,
        index: Index,
        models: Models,
        store: WatchStore,
        is_mine: Callable[[str], bool] = lambda _: True,
    ) -> None:
        self.listeners: list[Callable[[Alert], None]] = []
        """Each is called with every alert that this process raises."""
        self.courier = Courier(archive, store, is_mine)
        self._catalog = Catalog(archive)
        self._store = store
        self._is_mine = is_mine
        self._following = Following(archive, index, models, store, self.courier, self._announce)
        self._lanes = [
            WatchLane(partial(self._advance, "fast"), _FAST_THREADS, eager=True),
            WatchLane(partial(self._advance, "question"), models.vlm.concurrency, eager=False),
        ]
        stage_waiting.labels("watch").set_function(lambda: any(e.troubles for e in self._lanes))

    def wake(self, stream: Stream) -> None:
        """Its journal may have grown."""
        for lane in self._lanes:
            lane.wake(stream)

    def resume(self) -> None:
        """Take up whatever was left, in any stream."""
        self.courier.resume()
        for stream in self._catalog.streams() if self._store.all() else ():
            self.wake(stream)

    def trouble(self, stream: Stream) -> Trouble | None:
        return next(filter(None, (lane.troubles.get(stream.id) for lane in self._lanes)), None)

    def close(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for lane in self._lanes:
            lane.stop()
        for lane in self._lanes:
            lane.wait_stopped(deadline)
        self.courier.close()

    def _advance(self, lane: Lane, stream: Stream) -> bool:
        return self._is_mine(stream.id) and self._following.advance(stream, lane)

    def _announce(self, alert: Alert) -> None:
        for listener in self.listeners:
            listener(alert)
