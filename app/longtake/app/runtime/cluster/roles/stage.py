"""The map stages' roles: run a job, report it to the reducer, and only then let it go."""

import asyncio
import threading
import time
from dataclasses import dataclass, field
from functools import partial

from structlog.contextvars import bound_contextvars

from longtake.app.runtime.cluster.kafka.delivery import ReceivedMessage
from longtake.app.runtime.cluster.protocol.messages import (
    BadMessage,
    HeldUpMessage,
    JobMessage,
    Message,
    ObservationMessage,
)
from longtake.app.runtime.cluster.roles.attempts import Attempts
from longtake.app.runtime.cluster.roles.role import WorkerContext, in_thread
from longtake.app.runtime.common.outages import retry_outages
from longtake.app.runtime.common.pool import JobOwner, JobPool, job_priority, threads_for
from longtake.core.errors import Stopped
from longtake.core.stages import StageName
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from longtake.core.telemetry.logs import get_logger
from longtake.indexer.jobs.messages import Job, JobFinished

# A rebalance pauses the whole group, so it waits only for a job of usual length.
REVOKE_SECONDS = 15.0
DRAIN_SECONDS = 25.0
# An outage shorter than a pod's restart is not worth telling users of.
PATIENCE_SECONDS = 60.0
_POLL_SECONDS = 0.05
_OTHER_MODELS = (
    "the workers have other models than it was begun with; give all the same settings, and run "
    "`longtake retry`"
)
_OTHER_ARCHIVE = "a worker cannot find it in the archive; give all the same LONGTAKE_ARCHIVE_URL"

log = get_logger()


@dataclass(eq=False)
class _Task:
    work: JobMessage
    deliveries: list[ReceivedMessage]
    stop: threading.Event = field(default_factory=threading.Event)
    running: bool = False
    order: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.work.stream, self.work.job.key


class StageRole:
    def __init__(self, stage: StageName, station: WorkerContext) -> None:
        self._stage = stage
        self._station = station
        self._loop = asyncio.get_running_loop()
        self._lane = JobPool(stage, threads_for(stage, station.worker))
        self._attempts = Attempts(station.worker)
        self._tasks: dict[tuple[str, str], _Task] = {}
        self._reporting: set[asyncio.Task[None]] = set()
        self._leaving = False

    async def prepare(self) -> None:
        """A worker that dies while it loads a model must not take a job down with it."""
        station = self._station
        for model in station.worker.models_for(
            self._stage, has_endpoint=bool(station.settings.vlm)
        ):
            await asyncio.to_thread(model.load)

    def receive(self, message: Message, delivery: ReceivedMessage) -> None:
        if not (isinstance(message, JobMessage) and message.job.stage == self._stage):
            raise BadMessage(f"it is not a job for {self._stage}")
        if self._leaving:
            return
        task = _Task(message, [delivery])
        if known := self._tasks.get(task.key):
            known.deliveries.append(delivery)
            return
        self._tasks[task.key] = task
        sender = JobOwner(
            message.name, task.stop, partial(self._perform, task), partial(self._hand_in, task)
        )
        self._lane.submit(message.job, job_priority(message.job, live=message.live), sender)

    async def sweep(self) -> None:
        if outage := self._lane.outage:
            patience = outage.patience(PATIENCE_SECONDS)
            for stream in {stream for stream, _ in self._tasks}:
                held_up = HeldUpMessage(
                    stream=stream, stage=self._stage, cause=outage.cause, patience=patience
                )
                self._station.bus.post("observations", held_up)

    async def revoked(self) -> None:
        await self._settle(REVOKE_SECONDS)
        # A job's next owner must not take this worker for dead.
        self._station.spawn(in_thread(self._attempts.withdraw))

    def assigned(self) -> None:
        """What was handed back comes again, from the committed offsets."""

    async def drain(self) -> None:
        self._leaving = True
        await self._settle(DRAIN_SECONDS)
        for task in self._tasks.values():
            task.stop.set()
        await in_thread(self._attempts.withdraw)

    async def linger(self) -> None:
        self._lane.close()

    async def _settle(self, seconds: float) -> None:
        """Hand back the jobs that have not begun, and wait for those that have."""
        deadline = time.monotonic() + seconds
        while True:
            for task in [task for task in self._tasks.values() if not task.running]:
                task.stop.set()
                del self._tasks[task.key]
            if not (self._tasks or self._reporting) or time.monotonic() >= deadline:
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _perform(self, task: _Task, job: Job) -> JobFinished:
        """Runs in the lane's threads, and again after each outage."""
        task.running = True
        try:
            wanted = self._station.orders.of(job.stream)
            if wanted and wanted.order.plan.includes(job.recipe):
                task.order = wanted.order.id
                if self._station.worker.can_do(job):
                    return self._attempts.perform(job, task.order)
                self._refuse(job, _OTHER_MODELS)
            elif not (wanted or self._has_heard_of(job.stream)):
                self._refuse(job, _OTHER_ARCHIVE)
        except BaseException:
            task.running = False
            raise
        self._hand_in(task, None)
        raise Stopped("the job is not wanted here")

    def _hand_in(self, task: _Task, finished: JobFinished | None) -> None:
        def begin() -> None:
            # From here on, a repeat of the job gets a report of its own.
            if self._tasks.get(task.key) is task:
                del self._tasks[task.key]
            with bound_contextvars(stream=task.work.name):
                self._reporting.add(report := self._station.spawn(self._report(task, finished)))
            report.add_done_callback(self._reporting.discard)

        self._loop.call_soon_threadsafe(begin)

    async def _report(self, task: _Task, finished: JobFinished | None) -> None:
        """The result is durable by now. Then comes the report, and last the offset."""
        bus = self._station.bus
        if finished:
            if finished.problem:
                await bus.dead_letter(self._stage, task.deliveries[0], finished.problem)
            observed = ObservationMessage(order=task.order, observation=finished)
            await retry_outages(lambda: bus.send("observations", observed))
        for delivery in task.deliveries:
            delivery.done()

    def _has_heard_of(self, stream: str) -> bool:
        archive = self._station.worker.archive
        return bool(Recording(archive, stream).count()) or Catalog(archive).is_removed(stream)

    def _refuse(self, job: Job, cause: str) -> None:
        log.warning("job_refused", job=job.key, cause=cause)
        held_up = HeldUpMessage(
            stream=job.stream, stage=self._stage, cause=cause, patience=0, dropped=True
        )
        self._station.bus.post("observations", held_up)
