"""Checks idle streams in turn: refills the index, applies retention, and finishes removals."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from structlog.contextvars import bound_contextvars

from longtake.app.runtime.cluster.protocol.orders import OrderStore
from longtake.core.errors import NotFound
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import stream_prefix
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry.logs import log
from longtake.indexer.journal.writer import publish_corrections, update_index
from longtake.indexer.retention.expiry import expire_idle_stream
from longtake.indexer.state.integrity import IntegrityChecker
from longtake.indexer.worker import Worker


class Audit:
    """Checks idle streams a few at a time. A step ends at the first whose index is up to date.

    So an idle library of any size costs the same, and after a wipe one step refills every stream.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._archive, self._index = worker.archive, worker.index
        self._orders = OrderStore(worker.archive)
        self._catalog = Catalog(worker.archive)
        self._streams: deque[Stream] = deque()
        self._removed: deque[str] = deque()
        self._unreadable: set[str] = set()

    def step(self, is_mine: Callable[[str], bool]) -> None:
        self._streams = self._streams or deque(self._catalog.streams())
        while self._streams:
            stream = self._streams.popleft()
            with bound_contextvars(stream=stream.name):
                if is_mine(stream.id) and not self._check(stream):
                    break
        self._removed = self._removed or deque(self._catalog.removed_ids())
        while self._removed:
            if is_mine(removed := self._removed.popleft()) and not self._erase(removed):
                break

    def _check(self, stream: Stream) -> bool:
        """Update a stream's index and apply its retention. Say whether the index was behind."""
        try:
            refilled_from = update_index(self._archive, self._index, stream.id)
            if behind := refilled_from is not None:
                if refilled_from == 0 and not self._orders.of(stream.id):
                    IntegrityChecker(self._archive, self._worker.clips, self._index).check_fully(
                        stream.id
                    )
                log.info("index_refilled")
                if stream.id in self._unreadable:
                    self._unreadable.remove(stream.id)
                    self._orders.set_note(stream.id, "reduce", None)
            publish_corrections(self._archive, self._index, stream.id)
            self._expire(stream)
        except UnreadableRecord as error:
            if stream.id not in self._unreadable:
                log.warning("stream_unreadable", cause=str(error))
                self._orders.fail(stream.id, str(error))
            self._unreadable.add(stream.id)
            return False
        return behind

    def _expire(self, listed: Stream) -> None:
        if self._orders.of(listed.id):
            return
        with suppress(NotFound):
            # Read afresh, since the user may have raised its `keep` during this round.
            stream = self._catalog.named(listed.name)
            if stream.id == listed.id and expire_idle_stream(
                self._archive, self._worker.clips, self._index, stream, self._worker.retention
            ):
                self._streams.appendleft(stream)

    def _erase(self, stream: str) -> bool:
        """Erase what is left of a removed stream, and say whether there was any.

        A worker may have written after the removal, and died before it saw the tombstone.
        """
        left = any(self._archive.keys(stream_prefix(stream)))
        if left := left or read_progress(self._index, stream).position > 0:
            self._catalog.erase(stream, self._index)
        return left
