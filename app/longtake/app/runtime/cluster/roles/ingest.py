"""The ingest role: records the wanted streams that fall to this worker's partitions."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from longtake.app.runtime.cluster.kafka.delivery import ReceivedMessage
from longtake.app.runtime.cluster.protocol.messages import BadMessage, Message, WakeMessage
from longtake.app.runtime.cluster.protocol.orders import OpenOrders
from longtake.app.runtime.cluster.roles.ingest_task import IngestTask
from longtake.app.runtime.cluster.roles.role import WorkerContext, in_thread
from longtake.app.runtime.common.deaths import IsolationLock
from longtake.app.runtime.embedded.runtime import FILES_READ_AT_ONCE
from longtake.core.telemetry.metrics import stage_waiting
from longtake.ingest.recording.spool import SpoolSpace

# Long enough for a successor to join the group and the broadcast. Both read meanwhile.
HANDOVER_SECONDS = 20.0
_FLUSH_SECONDS = 10.0
_POLL_SECONDS = 0.1


class IngestRole:
    def __init__(self, station: WorkerContext) -> None:
        self._station = station
        folder, self._lock = _free_folder(station.settings.home / "spool")
        self._space = SpoolSpace(folder, round(station.settings.spool_gigabytes * 1e9))
        self._takes: dict[str, IngestTask] = {}
        self._ended: dict[str, str] = {}
        self._handovers: dict[str, asyncio.TimerHandle] = {}
        self._leaving = False
        self._gate = IsolationLock()
        stage_waiting.labels("ingest").set_function(
            lambda: any(take.is_waiting for take in self._takes.copy().values())
        )

    async def prepare(self) -> None:
        """Ingest has no model."""

    def receive(self, message: Message, delivery: ReceivedMessage) -> None:
        if not isinstance(message, WakeMessage):
            raise BadMessage("it is not a wake-up")
        self._station.sweep_now.set()
        delivery.done()

    async def sweep(self) -> None:
        ordered = await in_thread(self._station.orders.all)
        wanted = {stream: each for stream, each in ordered.items() if not each.order.stopped}
        for stream, take in list(self._takes.items()):
            current = wanted.get(stream)
            if take.is_over:
                self._retire(stream)
            elif current and current.order.stream == take.stream and not await self._waits(current):
                take.wanted = current
            else:
                take.stop.set()
        self._ended = {stream: self._ended[stream] for stream in self._ended.keys() & wanted.keys()}
        for each in sorted(wanted.values(), key=lambda each: each.since):
            # Asked again, since the partition may move while the archive answers.
            if (
                self._should_start(each)
                and not await self._waits(each)
                and self._should_start(each)
            ):
                self._start(each)
        for stream in self._space.streams():
            if stream not in self._takes and not self._may_resume(wanted.get(stream)):
                self._space.forget(stream)

    async def revoked(self) -> None:
        """Reading goes on through a rebalance."""

    def assigned(self) -> None:
        for stream, take in self._takes.items():
            if self._is_mine(stream):
                if handover := self._handovers.pop(stream, None):
                    handover.cancel()
            elif stream not in self._handovers:
                overlap = HANDOVER_SECONDS if take.stream.live else 0
                self._handovers[stream] = asyncio.get_running_loop().call_later(
                    overlap, take.stop.set
                )

    async def drain(self) -> None:
        self._leaving = True
        self.assigned()

    async def linger(self) -> None:
        deadline = time.monotonic() + HANDOVER_SECONDS + _FLUSH_SECONDS
        while not all(take.is_over for take in self._takes.values()):
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)
        for take in self._takes.values():
            take.abandon.set()
            await in_thread(take.trial.withdraw)

    def _is_mine(self, stream: str) -> bool:
        return not self._leaving and self._station.owns(stream)

    async def _waits(self, wanted: OpenOrders) -> bool:
        """A file that cannot be scanned gives up its place to one that can."""
        stream = wanted.order.stream
        if stream.live:
            return False
        note = await in_thread(self._station.orders.note, stream.id, "reduce")
        return note is not None and (note.order, note.state) == (wanted.order.id, "waiting")

    def _may_resume(self, wanted: OpenOrders | None) -> bool:
        """What a killed worker spooled is kept until its successor knows its partitions."""
        return bool(wanted) and not self._station.assigned

    def _should_start(self, wanted: OpenOrders) -> bool:
        stream = wanted.order.stream
        if stream.id in self._takes or self._ended.get(stream.id) == wanted.order.id:
            return False
        files = sum(not take.stream.live for take in self._takes.values())
        return self._is_mine(stream.id) and (stream.live or files < FILES_READ_AT_ONCE)

    def _start(self, wanted: OpenOrders) -> None:
        loop, sweep_now = asyncio.get_running_loop(), self._station.sweep_now
        take = IngestTask(
            self._station,
            wanted,
            self._space,
            self._gate,
            lambda: loop.call_soon_threadsafe(sweep_now.set),
        )
        self._takes[take.stream.id] = take

    def _retire(self, stream: str) -> None:
        take = self._takes.pop(stream)
        if take.ended_under:
            self._ended[stream] = take.ended_under
        if handover := self._handovers.pop(stream, None):
            handover.cancel()


def _free_folder(root: Path) -> tuple[Path, BaseFileLock]:
    """Workers on one machine get a folder each, and a restarted one gets a dead one's."""
    folders = (root / str(number) for number in count())
    while True:
        (folder := next(folders)).mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "lock", thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return folder, lock
