"""Runs one stream's driver on Kafka: feeds it messages, sends its jobs, and closes its order."""

import asyncio
import math
import threading
import time
from contextlib import suppress

from structlog.contextvars import bind_contextvars

from longtake.app.runtime.cluster.protocol import timers
from longtake.app.runtime.cluster.protocol.messages import (
    HeldUpMessage,
    JobMessage,
    ObservationMessage,
    WakeMessage,
)
from longtake.app.runtime.cluster.protocol.orders import NoteWriter, OpenOrders
from longtake.app.runtime.cluster.roles.attempts import attempts_prefix
from longtake.app.runtime.cluster.roles.partitioner import CaptionPartitioner
from longtake.app.runtime.cluster.roles.role import WorkerContext, in_thread
from longtake.app.runtime.common.driver import DriverStatus, Holdup, ReadyJob, StreamDriver
from longtake.app.runtime.common.failures import OutageRetry, report_failure
from longtake.app.runtime.common.planning import updated_plan
from longtake.core.stages import CAPTION
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.logs import get_logger
from longtake.indexer.jobs.messages import JobFinished, Observation
from longtake.indexer.reducer.reducer import Supply
from longtake.indexer.stages.registry import plan_for, plan_matches
from longtake.indexer.worker import OUTAGE_ERRORS

log = get_logger()


class ReduceTask:
    """Reduces a stream while one order is its latest, and this worker has its partition."""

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
        self._position = 0
        self._wrote_at = time.monotonic()
        self.future = context.spawn(self._run())

    @property
    def is_quiet(self) -> bool:
        """Whether it has written nothing for a while, and so would not notice a wiped index."""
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
        with suppress(*OUTAGE_ERRORS):  # The audit looks again.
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
        # Asked before the step: by the time that ingest fails, it has stored all that it will.
        failed = not events and context.orders.says(self.order, "ingest", "failed")
        at_once = context.worker.models.vlm.concurrency
        # With a few jobs in reserve, a worker does not idle while its report is on the way.
        driver.caption_slots = len(self._caption_workers()) * (at_once + math.ceil(at_once / 2))
        supply: Supply = "stopped" if self.order.stopped else "coming"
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
        elif status == "source_failed" or (status == "caught_up" and self.is_quiet):
            self._close()
        else:
            delay = self._driver.delay(self._driver.holdups.values(), now, on_air=self._stream.live)
            self._note.write(self.order.id, delay)

    def _supersede(self) -> bool:
        """Say whether another order has replaced this one. One from before an upgrade is replaced.

        Loading a reducer journals its plan, which must not be an outdated one.
        """
        context, plan = self._context, self.order.plan
        if not (current := context.orders.of(self._stream.id)) or current.latest != self.order:
            return True
        ours = plan_for(context.worker.models)
        is_current = all(ours.includes(recipe.key) for recipe in plan.recipes().values())
        if is_current or not plan_matches(plan, context.worker.models):
            return False
        updated = updated_plan(context.worker, plan)
        context.orders.place(self._stream, updated, stopped=self.order.stopped)
        context.producer.post("streams", WakeMessage(stream=self._stream.id))
        return True

    def _close(self) -> None:
        self._context.orders.close(self._orders)
        # Wakes the watch worker: the last entries are unwatched, and the stream is no longer open.
        self._context.producer.post("streams", WakeMessage(stream=self._stream.id))
        self._stop.set()

    def _caption_workers(self) -> list[list[int]]:
        """List each caption worker's partitions. With no worker, jobs are queued as for one."""
        members = self._context.members.get(CAPTION.name, [])
        everything = list(range(self._context.partitions[CAPTION.name]))
        return [member.partitions for member in members if member.partitions] or [everything]

    async def _send(self, jobs: list[ReadyJob]) -> None:
        if reducer := self._driver.reducer:
            self._partitioner.prune(self._stream.id, reducer.is_out)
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
