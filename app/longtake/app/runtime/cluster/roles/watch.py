"""The watch role: checks the streams of this worker's partitions, and delivers their alerts."""

import time
from collections import deque

from longtake.app.runtime.cluster.kafka.delivery import ReceivedMessage
from longtake.app.runtime.cluster.protocol.messages import BadMessage, Message, WakeMessage
from longtake.app.runtime.cluster.roles.role import WorkerContext, in_thread
from longtake.core.schema.streams import Stream
from longtake.core.storage.catalog import Catalog
from longtake.query.watches.storage.store import WatchStore
from longtake.query.watches.watcher import WatchRunner

# The worker that had a stream before may have added to its outbox after the handover.
_OUTBOX_SECONDS = 60.0


class WatchRole:
    def __init__(self, station: WorkerContext) -> None:
        self._station = station
        worker = station.worker
        self._catalog = Catalog(worker.archive)
        self._store = WatchStore(worker.archive, shared=True)
        self._watcher = WatchRunner(
            worker.archive, worker.clips, worker.index, worker.models, self._store, self._is_mine
        )
        self._woken: set[str] = set()
        self._round: deque[Stream] = deque()
        self._assignments = self._resumed = 0
        self._outbox_at = 0.0

    async def prepare(self) -> None:
        """Only a question needs a model, which is loaded when one is first asked."""

    def receive(self, message: Message, delivery: ReceivedMessage) -> None:
        if not isinstance(message, WakeMessage):
            raise BadMessage("it is not a wake-up")
        self._woken.add(message.stream)
        self._station.sweep_now.set()
        delivery.done()

    async def sweep(self) -> None:
        woken, self._woken = self._woken, set()
        try:
            await in_thread(self._look, woken)
        except BaseException:
            self._woken |= woken
            raise

    async def revoked(self) -> None:
        """Two workers that check one stream raise the same alerts, and each is stored once."""

    def assigned(self) -> None:
        self._assignments += 1

    async def drain(self) -> None:
        await in_thread(self._watcher.close)

    async def linger(self) -> None:
        """Nothing is held."""

    def _is_mine(self, stream: str) -> bool:
        return self._station.owns(stream)

    def _look(self, woken: set[str]) -> None:
        if (assignments := self._assignments) != self._resumed:
            self._watcher.resume()
            self._resumed = assignments
        if not self._store.all():
            return
        if time.monotonic() >= self._outbox_at:
            self._watcher.dispatcher.resume()
            self._outbox_at = time.monotonic() + _OUTBOX_SECONDS
        streams = [wanted.order.stream for wanted in self._station.orders.all().values()]
        if at_rest := woken - {each.id for each in streams}:
            streams += (each for each in self._catalog.streams() if each.id in at_rest)
        # One more each time, in case the message that it had finished was lost.
        self._round = self._round or deque(
            e for e in self._catalog.streams() if self._is_mine(e.id)
        )
        for stream in [*streams, *([self._round.popleft()] if self._round else [])]:
            self._watcher.wake(stream)
