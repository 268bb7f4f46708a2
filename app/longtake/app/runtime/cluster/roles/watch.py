"""The watch role: checks the streams of this worker's partitions, and delivers their alerts."""

import time
from collections import deque

from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol.messages import BadMessage, Message, WakeMessage
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext, in_thread
from longtake.core.schema.streams import Stream
from longtake.core.storage.catalog import Catalog
from longtake.query.watches.storage.store import WatchStore
from longtake.query.watches.watcher import WatchRunner

# The worker that had a stream before may have added to its outbox after the handover.
_OUTBOX_SECONDS = 60.0


class WatchRole(Role):
    """Runs the watches on each stream that may have new journal entries.

    It goes on through a rebalance: two workers raise the same alerts, and each is stored once.
    """

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        worker = context.worker
        self._catalog = Catalog(worker.archive)
        self._store = WatchStore(worker.archive, shared=True)
        self._watcher = WatchRunner(
            worker.archive, worker.clips, worker.index, worker.models, self._store, context.owns
        )
        self._woken: set[str] = set()
        self._round: deque[Stream] = deque()
        self._assignments = self._resumed = 0
        self._outbox_at = 0.0

    def receive(self, message: Message, received: ReceivedMessage) -> None:
        if not isinstance(message, WakeMessage):
            raise BadMessage("it is not a wake-up")
        self._woken.add(message.stream)
        self._context.sweep_now.set()
        received.done()

    async def sweep(self) -> None:
        woken, self._woken = self._woken, set()
        try:
            await in_thread(self._look, woken)
        except BaseException:
            self._woken |= woken
            raise

    def on_assigned(self) -> None:
        self._assignments += 1

    async def drain(self) -> None:
        await in_thread(self._watcher.close)

    def _look(self, woken: set[str]) -> None:
        """Run the watches on the open streams, those in `woken`, and one more in rotation."""
        if (assignments := self._assignments) != self._resumed:
            self._watcher.resume()
            self._resumed = assignments
        if not self._store.all():
            return
        if time.monotonic() >= self._outbox_at:
            self._watcher.dispatcher.resume()
            self._outbox_at = time.monotonic() + _OUTBOX_SECONDS
        streams = [orders.latest.stream for orders in self._context.orders.all().values()]
        if at_rest := woken - {stream.id for stream in streams}:
            streams += (stream for stream in self._catalog.streams() if stream.id in at_rest)
        # Check one more stream each time, in case the message that it had finished was lost.
        self._round = self._round or deque(
            stream for stream in self._catalog.streams() if self._context.owns(stream.id)
        )
        for stream in [*streams, *([self._round.popleft()] if self._round else [])]:
            self._watcher.wake(stream)
