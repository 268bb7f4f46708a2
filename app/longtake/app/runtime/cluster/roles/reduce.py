"""The reduce role: one reducer for each open stream of this worker's partitions."""

import asyncio

from longtake.app.runtime.cluster.kafka.delivery import ReceivedMessage
from longtake.app.runtime.cluster.protocol.messages import (
    BadMessage,
    JobMessage,
    Message,
    WakeMessage,
)
from longtake.app.runtime.cluster.roles.audit import Audit
from longtake.app.runtime.cluster.roles.partitioner import CaptionPartitioner
from longtake.app.runtime.cluster.roles.reduce_task import ReduceTask
from longtake.app.runtime.cluster.roles.role import SWEEP_SECONDS, WorkerContext, in_thread
from longtake.app.runtime.common.outages import OutageRetry
from longtake.core.telemetry.metrics import stage_waiting

DRAIN_SECONDS = 10.0


class ReduceRole:
    def __init__(self, station: WorkerContext) -> None:
        self._station = station
        self._spread = CaptionPartitioner()
        self._reductions: dict[str, ReduceTask] = {}
        self._leaving = False
        stage_waiting.labels("reduce").set_function(
            lambda: any(each.patience.cause for each in self._reductions.copy().values())
        )

    async def prepare(self) -> None:
        self._station.spawn(self._keep_auditing())

    def receive(self, message: Message, delivery: ReceivedMessage) -> None:
        """A successor reissues every open job, so an observation need not be kept for it."""
        if isinstance(message, JobMessage):
            raise BadMessage("it is not an observation")
        reduction = self._reductions.get(message.stream)
        if reduction:
            reduction.hear(message)
        if reduction is None or isinstance(message, WakeMessage):
            self._station.sweep_now.set()
        delivery.done()

    async def sweep(self) -> None:
        everything = await in_thread(self._station.orders.all)
        wanted = {stream: each for stream, each in everything.items() if self._is_mine(stream)}
        for stream, reduction in list(self._reductions.items()):
            if reduction.task.done():
                del self._reductions[stream]
            elif stream not in wanted or wanted[stream].order != reduction.wanted.order:
                reduction.stop()
        for stream in wanted.keys() - self._reductions.keys():
            self._reductions[stream] = reduction = ReduceTask(
                self._station, wanted[stream], self._spread
            )
            reduction.task.add_done_callback(lambda _: self._station.sweep_now.set())

    async def revoked(self) -> None:
        """Most partitions come back, and the journal fences a reducer whose does not."""

    def assigned(self) -> None:
        for stream, reduction in self._reductions.items():
            if self._is_mine(stream):
                reduction.reissue()  # Another worker may have taken its observations meanwhile.
            else:
                reduction.stop()

    async def drain(self) -> None:
        self._leaving = True
        self.assigned()
        if tasks := [reduction.task for reduction in self._reductions.values()]:
            await asyncio.wait(tasks, timeout=DRAIN_SECONDS)

    async def linger(self) -> None:
        """Nothing is held."""

    def _is_mine(self, stream: str) -> bool:
        return not self._leaving and self._station.owns(stream)

    async def _keep_auditing(self) -> None:
        worker = self._station.worker
        audit, patience = (
            Audit(worker.archive, worker.clips, worker.index, worker.retention),
            OutageRetry(),
        )

        def is_at_rest(stream: str) -> bool:
            reduction = self._reductions.get(stream)
            return self._is_mine(stream) and (reduction is None or reduction.is_quiet)

        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            if self._station.assigned:
                with patience.trying():
                    await in_thread(audit.step, is_at_rest)
