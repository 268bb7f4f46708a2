"""The watch role: follows the journals of this worker's streams, for watches and for people."""

import time
from collections import deque

from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol.messages import BadMessage, Message, WakeMessage
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext, in_thread
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Stream
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import progress_bodies
from longtake.query.people.runner import PeopleRunner
from longtake.query.people.store.database import people_database
from longtake.query.watches.storage.store import WatchStore
from longtake.query.watches.watcher import WatchRunner

# The worker that had a stream before may have added to its outbox after the handover.
_OUTBOX_SECONDS = 60.0
# While no stream has people, the orders are read this seldom, in case a wake-up was lost.
_IDLE_SECONDS = 60.0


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
        self._people = PeopleLookout(context)
        self._people.runner.listeners.append(self._watcher.wake)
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
            await in_thread(self._people.look, woken, self._assignments)
        except BaseException:
            self._woken |= woken
            raise

    def on_assigned(self) -> None:
        self._assignments += 1

    async def drain(self) -> None:
        await in_thread(self._watcher.close)
        await in_thread(self._people.runner.close)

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


class PeopleLookout:
    """Wakes the follower of people for this worker's streams, once any stream has people."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        worker = context.worker
        self.runner = PeopleRunner(worker.archive, worker.index, worker.models)
        self._catalog = Catalog(worker.archive)
        self._round: deque[Stream] = deque()
        self._resumed = 0
        self._look_at = 0.0

    def look(self, woken: set[str], assignments: int) -> None:
        """Wake it for the open streams, those in `woken`, and one more in rotation."""
        context, runner = self._context, self.runner
        if assignments != self._resumed:
            self._expect_any_of(self._owned())
            runner.resume(context.owns)
            self._resumed, self._look_at = assignments, 0
        if not (runner.is_started or woken or time.monotonic() >= self._look_at):
            return
        self._look_at = time.monotonic() + _IDLE_SECONDS
        orders = [each.latest for key, each in context.orders.all().items() if context.owns(key)]
        for order in orders:
            runner.expect(order.plan)
        streams = [order.stream for order in orders]
        if at_rest := woken - {stream.id for stream in streams}:
            streams += (ended := [stream for stream in self._owned() if stream.id in at_rest])
            self._expect_any_of(ended)
        if runner.is_started:
            people_database(context.worker.archive).refresh()
            self._round = self._round or deque(self._owned())
            for stream in [*streams, *([self._round.popleft()] if self._round else [])]:
                runner.wake(stream)

    def _owned(self) -> list[Stream]:
        return [stream for stream in self._catalog.streams() if self._context.owns(stream.id)]

    def _expect_any_of(self, streams: list[Stream]) -> None:
        if streams and not self.runner.is_started:
            bodies = progress_bodies(self._context.worker.index, [each.id for each in streams])
            for plan in filter(None, (Progress(**body).plan for body in bodies.values())):
                self.runner.expect(plan)
