"""The reduce role: runs a `ReduceTask` for each open stream of this worker's partitions."""

import asyncio
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count

from structlog.contextvars import bind_contextvars

from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol import timers
from longtake.app.runtime.cluster.protocol.messages import (
    BadMessage,
    HeldUpMessage,
    JobMessage,
    Message,
    ObservationMessage,
    WakeMessage,
)
from longtake.app.runtime.cluster.protocol.orders import NoteWriter, OpenOrders
from longtake.app.runtime.cluster.roles.attempts import attempts_prefix
from longtake.app.runtime.cluster.roles.audit import Audit
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext, in_thread
from longtake.app.runtime.common.driver import DriverStatus, Holdup, ReadyJob, StreamDriver
from longtake.app.runtime.common.failures import OutageRetry, report_failure
from longtake.app.runtime.common.planning import people_plan, updated_plan
from longtake.core.stages import CAPTION, OPT_IN
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import stage_waiting
from longtake.indexer.jobs.messages import Job, JobFinished, Observation
from longtake.indexer.reducer.reducer import Supply
from longtake.indexer.stages.registry import plan_matches
from longtake.indexer.worker import OUTAGE_ERRORS

# How long a stream may lack a FACE or VOICE worker before it is `waiting`: time to scale from zero.
NO_WORKER_SECONDS = 120.0


class CaptionPartitioner:
    """Chooses each caption job's partition, so that every worker gets an even share."""

    def __init__(self) -> None:
        self._out: dict[str, dict[str, tuple[Job, int]]] = {}
        self._last_used: dict[int, int] = {}
        self._turns = count(1)

    def place(self, job: Job, workers: list[list[int]]) -> int:
        """Pick a partition of the least busy of `workers`. A repeated job keeps its partition."""
        out = self._out.setdefault(job.stream, {})
        if job.key not in out:
            load = Counter(place for jobs in self._out.values() for _, place in jobs.values())

            def busyness(partitions: list[int]) -> tuple[int, int]:
                return sum(load[number] for number in partitions), max(map(self._used, partitions))

            partition = min(min(workers, key=busyness), key=self._used)
            self._last_used[partition] = next(self._turns)
            out[job.key] = (job, partition)
        return out[job.key][1]

    def prune(self, stream: str, is_out: Callable[[Job], bool]) -> None:
        """Forget the partitions of a stream's jobs for which `is_out` is now False."""
        jobs = self._out.pop(stream, {})
        if still_out := {key: placed for key, placed in jobs.items() if is_out(placed[0])}:
            self._out[stream] = still_out

    def _used(self, partition: int) -> int:
        return self._last_used.get(partition, 0)


class ReduceTask:
    """Runs one stream's driver: feeds it messages, sends its jobs, and closes its order.

    It lasts while that order is the stream's latest, and this worker has its partition.
    """

    def __init__(
        self, context: WorkerContext, orders: OpenOrders, partitioner: CaptionPartitioner
    ) -> None:
        self.order = orders.latest
        self.retry = OutageRetry()
        self._context = context
        self._orders = orders
        self._partitioner = partitioner
        self._stream = self.order.stream
        self._inbox: list[Observation | Holdup] = []
        self._woken = asyncio.Event()
        self._stop = threading.Event()
        self._driver = StreamDriver(context.worker, self._stream, self.order.plan, self._stop)
        self._has_retry_keys = bool(orders.retry_keys)
        if self._has_retry_keys:
            self._driver.request_retry()
        self._note = NoteWriter(context.orders, self._stream.id, "reduce")
        self._no_worker_since: dict[str, float] = {}
        self._position = 0
        self._wrote_at = time.monotonic()
        self.future = context.spawn(self._run())

    @property
    def is_quiet(self) -> bool:
        """Whether the reducer has journalled nothing lately, and so would miss a wiped index."""
        is_long = time.monotonic() - self._wrote_at > 2 * timers.SWEEP_SECONDS
        return is_long and self._driver.is_loaded

    def receive(self, message: WakeMessage | ObservationMessage | HeldUpMessage) -> None:
        match message:
            case HeldUpMessage(stage=stage, cause=cause, patience=patience, dropped=dropped):
                self._inbox.append(Holdup(stage, cause, time.monotonic(), patience, dropped))
            case ObservationMessage(observation=JobFinished(problem=str())) if (
                message.order < self.order.id
            ):
                self._driver.request_reissue()  # It failed before the user asked for a retry.
            case ObservationMessage():
                self._inbox.append(message.observation)
            case WakeMessage():
                self._driver.note_corrections()
        self._woken.set()

    def reissue(self) -> None:
        self._driver.request_reissue()
        self._woken.set()

    def stop(self) -> None:
        self._stop.set()
        self._woken.set()

    async def _run(self) -> None:
        bind_contextvars(stream=self._stream.name)
        while not self._stop.is_set():
            self._woken.clear()
            events, self._inbox = self._inbox, []
            with self.retry.attempt():
                await self._send(await in_thread(self._step_or_fail, events))
            if self.retry.error:
                self._driver.request_reissue()
                await asyncio.sleep(self.retry.delay)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), timers.SWEEP_SECONDS)
        self._partitioner.prune(self._stream.id, lambda _: False)
        worker = self._context.worker
        with suppress(*OUTAGE_ERRORS):  # The audit will erase it later.
            await in_thread(Catalog(worker.archive).erase_if_removed, self._stream.id, worker.index)

    def _step_or_fail(self, events: list[Observation | Holdup]) -> list[ReadyJob]:
        try:
            return self._step(events)
        except OUTAGE_ERRORS:
            raise
        except Exception as error:  # noqa: BLE001  One stream's fault must not stop the others.
            if not Catalog(self._context.worker.archive).is_removed(self._stream.id):
                self._note.write(self.order.id, ("failed", report_failure("reduce", error)))
            self._close()
            return []

    def _step(self, events: list[Observation | Holdup]) -> list[ReadyJob]:
        driver, context, now = self._driver, self._context, time.monotonic()
        if not driver.is_loaded and self._supersede():
            self._stop.set()
            return []
        # Read before the step: once ingest has failed, it stores no more clips.
        failed = not events and context.orders.says(self.order, "ingest", "failed")
        at_once = context.worker.models.vlm.concurrency
        # With a few jobs in reserve, a worker does not idle while its report is on the way.
        driver.caption_slots = len(self._caption_workers()) * (at_once + math.ceil(at_once / 2))
        supply: Supply = "stopped" if self.order.stopped else "coming"
        supply = "unread" if self.order.only_people else supply
        jobs, status = driver.step(events, now, supply, source_failed=failed)
        if self._has_retry_keys:
            context.orders.mark_retried(self._orders)
            self._has_retry_keys = False
        if driver.reducer and (position := driver.reducer.progress.position) != self._position:
            self._position, self._wrote_at = position, time.monotonic()
        self._report(status, now)
        return jobs

    def _report(self, status: DriverStatus, now: float) -> None:
        """Close the order if the stream has ended, or else store what is holding it up."""
        if status == "done":
            archive = self._context.worker.archive
            archive.delete_under(attempts_prefix(self._stream.id, self.order.id))
            self._context.orders.clear_notes(self._stream.id)
            self._close()
            log.info("stream_done")
        # Once a stopped stream is quiet, ingest has stored its last clip.
        elif status == "source_failed" or (
            status == "caught_up" and (self.is_quiet or self.order.only_people)
        ):
            self._close()
        else:
            holdups = [*self._driver.holdups.values(), *self._missing_workers(now)]
            delay = self._driver.delay(
                holdups, now, on_air=self._stream.live, source_failed=self.order.only_people
            )
            self._note.write(self.order.id, delay)

    def _missing_workers(self, now: float) -> Iterator[Holdup]:
        """Yield a holdup for each opt-in stage that has jobs out, and no worker to do them."""
        out = self._driver.reducer.leases.stages_out if self._driver.reducer else set()
        for name in (stage.name for stage in OPT_IN):
            if name in out and self._context.members.get(name) == []:
                cause = f"no {name} worker is running; start one with `longtake worker {name}`"
                since = self._no_worker_since.setdefault(name, now)
                yield Holdup(name, cause, since, NO_WORKER_SECONDS)
            else:
                self._no_worker_since.pop(name, None)

    def _supersede(self) -> bool:
        """Say whether this task's order is outdated. If it predates an upgrade, place a new one.

        Loading a reducer journals its plan, which must not be an outdated one.
        """
        context, plan = self._context, self.order.plan
        if not (current := context.orders.of(self._stream.id)) or current.latest != self.order:
            return True
        only_people = self.order.only_people
        if only_people:
            updated = people_plan(context.worker, plan, on=plan.people)
        else:
            updated = updated_plan(context.worker, plan)
        is_current = all(updated.includes(recipe.key) for recipe in plan.recipes().values())
        if is_current or not plan_matches(plan, context.worker.models):
            return False
        context.orders.place(
            self._stream, updated, stopped=self.order.stopped, only_people=only_people
        )
        context.producer.post("streams", WakeMessage(stream=self._stream.id))
        return True

    def _close(self) -> None:
        self._context.orders.close(self._orders)
        # Wakes the watch worker: the last entries are unwatched, and the stream is no longer open.
        self._context.producer.post("streams", WakeMessage(stream=self._stream.id))
        self._stop.set()

    def _caption_workers(self) -> list[list[int]]:
        """List each caption worker's partitions. With no workers, return one list of them all."""
        members = self._context.members.get(CAPTION.name, [])
        everything = list(range(self._context.partitions[CAPTION.name]))
        return [member.partitions for member in members if member.partitions] or [everything]

    async def _send(self, jobs: list[ReadyJob]) -> None:
        if reducer := self._driver.reducer:
            self._partitioner.prune(self._stream.id, reducer.leases.is_out)
        workers = self._caption_workers()
        sends = [
            self._context.producer.send(
                job.stage,
                JobMessage(name=self._stream.name, live=urgent, job=job),
                self._partitioner.place(job, workers) if job.stage == CAPTION.name else None,
            )
            for job, urgent in jobs
        ]
        for error in await asyncio.gather(*sends, return_exceptions=True):
            if error:
                raise error


DRAIN_SECONDS = 10.0


class ReduceRole(Role):
    """Starts and stops `ReduceTask`s, and runs the audit of idle streams.

    Tasks go on through a rebalance: if a stream has moved, its journal refuses our next write.
    """

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._partitioner = CaptionPartitioner()
        self._tasks: dict[str, ReduceTask] = {}
        stage_waiting.labels("reduce").set_function(
            lambda: any(task.retry.error for task in self._tasks.copy().values())
        )

    async def prepare(self) -> None:
        self._context.spawn(self._keep_auditing())

    def groups_to_list(self) -> list[str]:
        has_people = any(task.order.plan.people for task in self._tasks.values())
        return [CAPTION.name, *(stage.name for stage in OPT_IN if has_people)]

    def receive(self, message: Message, received: ReceivedMessage) -> None:
        """Pass a message to its stream's task. Commit at once: a successor resends open jobs."""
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
