"""Runs the follower on a background thread, which starts only once a stream has people."""

import threading
import time
from collections.abc import Callable

from longtake.core.errors import LongtakeError
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.retry import Backoff, Retry
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import stage_waiting
from longtake.query.people import removal
from longtake.query.people.follower import PeopleFollower
from longtake.query.people.photos import erase_abandoned_photos, renew_photos
from longtake.query.people.store.database import people_database
from longtake.query.reading.lanes import LaneWorkers

BACKOFF = Backoff(first=1, longest=30)
REFRESH_SECONDS = 30.0
_STOP_SECONDS = 2.0


class PeopleRunner:
    """It is the same in either runtime, which only has to wake it when a journal has grown."""

    def __init__(self, archive: Archive, index: Index, models: Models) -> None:
        self.listeners: list[Callable[[Stream], None]] = []
        """Callbacks that are given a stream after each step with it."""
        self._db = people_database(archive)
        self._models = models
        self._follower = PeopleFollower(self._db, index, models)
        self._lane = LaneWorkers("people", self._advance, 0, BACKOFF, eager=True)
        self._lock = threading.Lock()
        self._is_tidy = False
        self.is_started = False

    def start(self) -> None:
        with self._lock:
            self.is_started = True
            self._lane.grow(1)
            stage_waiting.labels("people").set_function(lambda: bool(self._lane.faults))

    def expect(self, plan: Plan) -> None:
        """Start, if a stream is about to be indexed with people."""
        if plan.people and not self.is_started:
            self.start()

    def wake(self, stream: Stream) -> None:
        """Schedule a look at a stream's journal. Before `start`, this does nothing."""
        if self.is_started:
            self._lane.wake(stream)

    def resume(self, is_mine: Callable[[str], bool] = lambda _: True) -> None:
        """Pick up what is outstanding in any of our streams, if the library has people."""
        if self.is_started or self._db.is_used():
            self.start()
            self._is_tidy = False
            streams = Catalog(self._db.archive).streams()
            for stream in (mine := [stream for stream in streams if is_mine(stream.id)]):
                self.wake(stream)
            if not mine:
                try:
                    self._tidy()
                except LongtakeError as error:  # The library still opens, and says so when asked.
                    log.warning("people_not_refreshed", cause=str(error))

    def fault(self, stream: Stream) -> Retry | None:
        return self._lane.faults.get(stream.id)

    def close(self) -> None:
        """Follow what has just been journalled, as at the end of a live stream, and stop."""
        with self._lock:
            if self.is_started:
                self._lane.wait_idle(_STOP_SECONDS)
            self.is_started = False
        self._lane.stop()
        self._lane.wait_stopped(time.monotonic() + _STOP_SECONDS)

    def _advance(self, stream: Stream) -> bool:
        self._tidy()
        more = self._follower.advance(stream)
        for listener in self.listeners:
            listener(stream)
        return more

    def _tidy(self) -> None:
        """Finish, once, what another process left: removals, erasures and a change of model."""
        if not self._is_tidy and self._db.is_used():
            removal.drop_missing_streams(self._db)
            removal.erase_marked_prints(self._db)
            self._db.compact()
            erase_abandoned_photos(self._db)
            renew_photos(self._db, self._models.faces)
            self._is_tidy = True


def refresh_periodically(archive: Archive, stop: threading.Event) -> None:
    """Keep a cluster's idle process from holding prints that another process has erased."""

    def refresh() -> None:
        while not stop.wait(REFRESH_SECONDS):
            try:
                people_database(archive).refresh()
            except LongtakeError as error:
                log.warning("people_not_refreshed", cause=str(error))

    threading.Thread(target=refresh, name="people-refresh", daemon=True).start()
