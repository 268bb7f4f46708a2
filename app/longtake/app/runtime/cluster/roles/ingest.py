"""The ingest role: runs an `IngestTask` for each ordered stream of this worker's partitions."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol import timers
from longtake.app.runtime.cluster.protocol.messages import BadMessage, Message, WakeMessage
from longtake.app.runtime.cluster.protocol.orders import OpenOrders
from longtake.app.runtime.cluster.roles.ingest_task import IngestTask
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext, in_thread
from longtake.app.runtime.common.deaths import IsolationLock
from longtake.app.runtime.common.recording import FILES_READ_AT_ONCE
from longtake.core.telemetry.metrics import stage_waiting
from longtake.ingest.recording.spool import SpoolSpace

_FLUSH_SECONDS = 10.0
_POLL_SECONDS = 0.1


class IngestRole(Role):
    """Reads on through a rebalance, and overlaps with the worker that a live stream moves to."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        folder, self._lock = _free_folder(context.settings.home / "spool")
        self._space = SpoolSpace(folder, round(context.settings.spool_gigabytes * 1e9))
        self._tasks: dict[str, IngestTask] = {}
        self._ended: dict[str, str] = {}
        """The order under which each stream's source ended or failed."""
        self._handovers: dict[str, asyncio.TimerHandle] = {}
        self._isolation = IsolationLock()
        stage_waiting.labels("ingest").set_function(
            lambda: any(task.is_waiting for task in self._tasks.copy().values())
        )

    def receive(self, message: Message, received: ReceivedMessage) -> None:
        if not isinstance(message, WakeMessage):
            raise BadMessage("it is not a wake-up")
        self._context.sweep_now.set()
        received.done()

    async def sweep(self) -> None:
        everything = await in_thread(self._context.orders.all)
        wanted = {key: orders for key, orders in everything.items() if not orders.latest.stopped}
        for stream, task in list(self._tasks.items()):
            orders = wanted.get(stream)
            if task.is_over:
                self._retire(stream)
            elif (
                orders and orders.latest.stream == task.stream and not await self._is_stuck(orders)
            ):
                task.orders = orders
            else:
                task.stop.set()
        self._ended = {stream: self._ended[stream] for stream in self._ended.keys() & wanted.keys()}
        for orders in sorted(wanted.values(), key=lambda orders: orders.since):
            is_ready = self._should_start(orders) and not await self._is_stuck(orders)
            if is_ready and self._should_start(orders):  # The partition may have moved meanwhile.
                self._start(orders)
        for stream in self._space.streams():
            # What a killed worker spooled is kept until its successor knows its partitions.
            may_resume = stream in wanted and not self._context.assigned
            if stream not in self._tasks and not may_resume:
                self._space.forget(stream)

    def on_assigned(self) -> None:
        for stream, task in self._tasks.items():
            if self._context.owns(stream):
                if handover := self._handovers.pop(stream, None):
                    handover.cancel()
            elif stream not in self._handovers:
                overlap = timers.HANDOVER_SECONDS if task.stream.live else 0
                self._handovers[stream] = asyncio.get_running_loop().call_later(
                    overlap, task.stop.set
                )

    async def drain(self) -> None:
        self.on_assigned()

    async def close(self) -> None:
        """Wait for the handovers to end, and for the spool to empty."""
        deadline = time.monotonic() + timers.HANDOVER_SECONDS + _FLUSH_SECONDS
        while not all(task.is_over for task in self._tasks.values()):
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)
        for task in self._tasks.values():
            task.abandon.set()
            await in_thread(task.guard.withdraw)

    async def _is_stuck(self, orders: OpenOrders) -> bool:
        """Say whether this is a file that cannot be scanned, which gives its place to another."""
        order, store = orders.latest, self._context.orders
        return not order.stream.live and await in_thread(store.says, order, "reduce", "waiting")

    def _should_start(self, orders: OpenOrders) -> bool:
        stream = orders.latest.stream
        if stream.id in self._tasks or self._ended.get(stream.id) == orders.latest.id:
            return False
        files = sum(not task.stream.live for task in self._tasks.values())
        return self._context.owns(stream.id) and (stream.live or files < FILES_READ_AT_ONCE)

    def _start(self, orders: OpenOrders) -> None:
        wake, sweep_now = asyncio.get_running_loop().call_soon_threadsafe, self._context.sweep_now
        task = IngestTask(
            self._context, orders, self._space, self._isolation, lambda: wake(sweep_now.set)
        )
        self._tasks[task.stream.id] = task

    def _retire(self, stream: str) -> None:
        task = self._tasks.pop(stream)
        if task.ended_under:
            self._ended[stream] = task.ended_under
        if handover := self._handovers.pop(stream, None):
            handover.cancel()


def _free_folder(root: Path) -> tuple[Path, BaseFileLock]:
    """Lock the first free spool folder, so that a restarted worker finds what it spooled."""
    folders = (root / str(number) for number in count())
    while True:
        (folder := next(folders)).mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "lock", thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return folder, lock
