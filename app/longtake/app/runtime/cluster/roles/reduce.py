"""The reduce role: runs a `ReduceTask` for each open stream of this worker's partitions."""

import asyncio

from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol import timers
from longtake.app.runtime.cluster.protocol.messages import (
    BadMessage,
    JobMessage,
    Message,
    WakeMessage,
)
from longtake.app.runtime.cluster.roles.audit import Audit
from longtake.app.runtime.cluster.roles.partitioner import CaptionPartitioner
from longtake.app.runtime.cluster.roles.reduce_task import ReduceTask
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext, in_thread
from longtake.app.runtime.common.failures import OutageRetry
from longtake.core.telemetry.metrics import stage_waiting

DRAIN_SECONDS = 10.0


class ReduceRole(Role):
    """Goes on through a rebalance: if a stream has moved, its journal refuses our next write."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._partitioner = CaptionPartitioner()
        self._tasks: dict[str, ReduceTask] = {}
        stage_waiting.labels("reduce").set_function(
            lambda: any(task.retry.error for task in self._tasks.copy().values())
        )

    async def prepare(self) -> None:
        self._context.spawn(self._keep_auditing())

    def receive(self, message: Message, received: ReceivedMessage) -> None:
        """Pass a message to its stream. It is done at once: a successor reissues every open job."""
        if isinstance(message, JobMessage):
            raise BadMessage("it is not an observation")
        if task := self._tasks.get(message.stream):
            task.receive(message)
        if task is None or isinstance(message, WakeMessage):
            self._context.sweep_now.set()
        received.done()

    async def sweep(self) -> None:
        context = self._context
        everything = await in_thread(context.orders.all)
        ours = {stream: orders for stream, orders in everything.items() if context.owns(stream)}
        for stream, task in list(self._tasks.items()):
            if task.future.done():
                del self._tasks[stream]
            elif stream not in ours or ours[stream].latest != task.order:
                task.stop()
        for stream in ours.keys() - self._tasks.keys():
            self._tasks[stream] = task = ReduceTask(context, ours[stream], self._partitioner)
            task.future.add_done_callback(lambda _: context.sweep_now.set())

    def on_assigned(self) -> None:
        for stream, task in self._tasks.items():
            if self._context.owns(stream):
                task.reissue()  # Another worker may have taken its observations meanwhile.
            else:
                task.stop()

    async def drain(self) -> None:
        self.on_assigned()
        if futures := [task.future for task in self._tasks.values()]:
            await asyncio.wait(futures, timeout=DRAIN_SECONDS)

    async def _keep_auditing(self) -> None:
        audit, retry = Audit(self._context.worker), OutageRetry()

        def is_idle(stream: str) -> bool:
            task = self._tasks.get(stream)
            return self._context.owns(stream) and (task is None or task.is_quiet)

        while True:
            await asyncio.sleep(timers.SWEEP_SECONDS)
            if self._context.assigned:
                with retry.attempt():
                    await in_thread(audit.step, is_idle)
