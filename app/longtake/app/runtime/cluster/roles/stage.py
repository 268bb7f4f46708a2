"""The role of each stage: runs a job, reports it to the reducer, and then commits its offset."""

import asyncio
import threading
import time
from dataclasses import dataclass, field
from functools import partial

from structlog.contextvars import bound_contextvars

from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol.messages import (
    BadMessage,
    HeldUpMessage,
    JobMessage,
    Message,
    ObservationMessage,
)
from longtake.app.runtime.cluster.roles.attempts import ArchiveDeathCounter
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext, in_thread
from longtake.app.runtime.common.failures import retry_outages
from longtake.app.runtime.common.pool import JobOwner, JobPool, threads_for
from longtake.core.errors import Stopped
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.logs import log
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


@dataclass(eq=False)
class _Task:
    """A job that this worker has received, with every duplicate of its Kafka message."""

    message: JobMessage
    copies: list[ReceivedMessage]
    stop: threading.Event = field(default_factory=threading.Event)
    running: bool = False
    order: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.message.stream, self.message.job.key


class StageRole(Role):
    def __init__(self, context: WorkerContext) -> None:
        self._stage = stage = context.role
        self._context = context
        self._loop = asyncio.get_running_loop()
        self._pool = JobPool({stage: threads_for(stage, context.worker)})
        self._deaths = ArchiveDeathCounter(context.worker)
        self._tasks: dict[tuple[str, str], _Task] = {}
        self._reporting: set[asyncio.Task[None]] = set()

    async def prepare(self) -> None:
        """Load the stage's models first, so that a crash while loading is not blamed on a job."""
        has_endpoint = bool(self._context.settings.vlm)
        for model in self._context.worker.models_for(self._stage, has_endpoint=has_endpoint):
            await asyncio.to_thread(model.load)

    def receive(self, message: Message, received: ReceivedMessage) -> None:
        if not (isinstance(message, JobMessage) and message.job.stage == self._stage):
            raise BadMessage(f"it is not a job for {self._stage}")
        if self._context.leaving:
            return
        task = _Task(message, [received])
        if known := self._tasks.get(task.key):
            known.copies.append(received)
            return
        self._tasks[task.key] = task
        owner = JobOwner(
            message.name, task.stop, partial(self._perform, task), partial(self._finish, task)
        )
        self._pool.submit(message.job, owner, urgent=message.live)

    async def sweep(self) -> None:
        """If an outage is delaying this worker's jobs, tell each affected stream's reducer."""
        for holdup in self._pool.holdups(PATIENCE_SECONDS):
            for stream in {stream for stream, _ in self._tasks}:
                held_up = HeldUpMessage(
                    stream=stream, stage=self._stage, cause=holdup.cause, patience=holdup.patience
                )
                self._context.producer.post("observations", held_up)

    async def on_revoked(self) -> None:
        await self._settle(REVOKE_SECONDS)
        self._context.spawn(in_thread(self._deaths.withdraw))

    async def drain(self) -> None:
        await self._settle(DRAIN_SECONDS)
        for task in self._tasks.values():
            task.stop.set()
        await in_thread(self._deaths.withdraw)

    async def close(self) -> None:
        self._pool.close()

    async def _settle(self, seconds: float) -> None:
        """Wait for the running jobs, and drop the others, which Kafka will deliver again."""
        deadline = time.monotonic() + seconds
        while True:
            for task in [task for task in self._tasks.values() if not task.running]:
                task.stop.set()
                del self._tasks[task.key]
            if not (self._tasks or self._reporting) or time.monotonic() >= deadline:
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _perform(self, task: _Task, job: Job) -> JobFinished:
        """Run a job if its stream's latest order includes it. The pool retries after an outage."""
        task.running = True
        try:
            orders = self._context.orders.of(job.stream)
            if orders and orders.latest.plan.includes(job.recipe):
                task.order = orders.latest.id
                if self._context.worker.can_do(job):
                    return self._deaths.perform(job, task.order)
                self._refuse(job, _OTHER_MODELS)
            elif not (orders or self._is_in_archive(job.stream)):
                self._refuse(job, _OTHER_ARCHIVE)
        except BaseException:
            task.running = False
            raise
        self._finish(task, None)
        raise Stopped("the job is not wanted here")

    def _finish(self, task: _Task, finished: JobFinished | None) -> None:
        def begin() -> None:
            # From here on, a repeat of the job gets a report of its own.
            if self._tasks.get(task.key) is task:
                del self._tasks[task.key]
            with bound_contextvars(stream=task.message.name):
                self._reporting.add(report := self._context.spawn(self._report(task, finished)))
            report.add_done_callback(self._reporting.discard)

        self._loop.call_soon_threadsafe(begin)

    async def _report(self, task: _Task, finished: JobFinished | None) -> None:
        """Tell the reducer that a job has finished, and only then let its offsets be committed."""
        producer = self._context.producer
        if finished:
            if finished.problem:
                await producer.dead_letter(self._stage, task.copies[0], finished.problem)
            observed = ObservationMessage(order=task.order, observation=finished)
            await retry_outages(lambda: producer.send("observations", observed))
        for received in task.copies:
            received.done()

    def _is_in_archive(self, stream: str) -> bool:
        worker = self._context.worker
        return bool(worker.clips.open(stream).count()) or Catalog(worker.archive).is_removed(stream)

    def _refuse(self, job: Job, cause: str) -> None:
        log.warning("job_refused", job=job.key, cause=cause)
        held_up = HeldUpMessage(
            stream=job.stream, stage=self._stage, cause=cause, patience=0, dropped=True
        )
        self._context.producer.post("observations", held_up)
