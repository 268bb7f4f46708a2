"""One stream's reducer in a cluster: it takes observations, sends jobs, and closes the order."""

import asyncio
import math
import threading
import time
from contextlib import suppress

from structlog.contextvars import bind_contextvars

from longtake.app.runtime.cluster.protocol.messages import (
    HeldUpMessage,
    JobMessage,
    ObservationMessage,
    WakeMessage,
)
from longtake.app.runtime.cluster.protocol.orders import OpenOrders, StatusNote
from longtake.app.runtime.cluster.roles.partitioner import CaptionPartitioner
from longtake.app.runtime.cluster.roles.role import SWEEP_SECONDS, WorkerContext, in_thread
from longtake.app.runtime.common.failures import report_failure
from longtake.app.runtime.common.outages import PAUSE_SECONDS, OutageRetry
from longtake.app.runtime.common.planning import updated_plan
from longtake.core.stages import StageName
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import stream_prefix
from longtake.core.telemetry.logs import get_logger
from longtake.indexer.jobs.messages import Job, JobFinished
from longtake.indexer.reducer.reducer import Reducer, Supply
from longtake.indexer.stages.registry import plan_for, plan_matches
from longtake.indexer.worker import OUTAGE_ERRORS

# By then a rollout may have put the workers right.
REFUSED_JOB_SECONDS = 10.0

log = get_logger()


class ReduceTask:
    """Lasts as long as one order is the stream's latest, and this worker has its partition."""

    def __init__(
        self, station: WorkerContext, wanted: OpenOrders, spread: CaptionPartitioner
    ) -> None:
        self.wanted = wanted
        self.patience = OutageRetry()
        self._station = station
        self._spread = spread
        self._order = wanted.order
        self._stream = wanted.order.stream
        self._inbox: list[ObservationMessage | HeldUpMessage] = []
        self._woken = asyncio.Event()
        self._stop = threading.Event()
        self._reducer: Reducer | None = None
        self._leases_are_stale = False
        self._reissue_at = math.inf
        self._retry_wanted = bool(wanted.retry_keys)
        self._held_up: dict[StageName, tuple[float, HeldUpMessage]] = {}
        self._noted: list[StatusNote | None] = []
        self._wrote_at = time.monotonic()
        self.task = station.spawn(self._run())

    @property
    def is_quiet(self) -> bool:
        """It has written nothing for a while, so it would not notice a wiped index."""
        return time.monotonic() - self._wrote_at > 2 * SWEEP_SECONDS and self._reducer is not None

    def hear(self, message: WakeMessage | ObservationMessage | HeldUpMessage) -> None:
        if not isinstance(message, WakeMessage):
            self._inbox.append(message)
        self._woken.set()

    def reissue(self) -> None:
        self._leases_are_stale = True
        self._woken.set()

    def stop(self) -> None:
        self._stop.set()
        self._woken.set()

    async def _run(self) -> None:
        bind_contextvars(stream=self._stream.name)
        while not self._stop.is_set():
            self._woken.clear()
            inbox, self._inbox = self._inbox, []
            with self.patience.trying():
                await self._send(await in_thread(self._step, inbox))
            if self.patience.cause:
                self._leases_are_stale = True
                await asyncio.sleep(PAUSE_SECONDS)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), SWEEP_SECONDS)
        self._spread.keep(self._stream.id, lambda _: False)
        worker = self._station.worker
        with suppress(*OUTAGE_ERRORS):  # The audit looks again.
            await in_thread(Catalog(worker.archive).erase_if_removed, self._stream.id, worker.index)

    def _step(self, inbox: list[ObservationMessage | HeldUpMessage]) -> list[Job]:
        try:
            return self._advance(inbox)
        except OUTAGE_ERRORS:
            self._reducer = None
            raise
        except Exception as error:  # noqa: BLE001  One stream's fault must not stop the others.
            self._reducer = None
            if not Catalog(self._station.worker.archive).is_removed(self._stream.id):
                cause = report_failure("reduce", error)
                self._set_note(StatusNote(order=self._order.id, state="failed", cause=cause))
            self._close()
            return []

    def _advance(self, inbox: list[ObservationMessage | HeldUpMessage]) -> list[Job]:
        worker, orders, now = self._station.worker, self._station.orders, time.monotonic()
        if self._reducer is None:
            # An order that was replaced meanwhile must not put its plan back.
            if not (current := orders.of(self._stream.id)) or current.order != self._order:
                self._stop.set()
                return []
            if self._is_from_an_earlier_version():
                plan = updated_plan(worker, self._order.plan)
                orders.place(self._stream, plan, stopped=self._order.stopped)
                self._station.bus.post("streams", WakeMessage(stream=self._stream.id))
                self._stop.set()
                return []
            self._reducer = Reducer(
                worker.archive,
                worker.clips,
                worker.index,
                self._stream,
                self._order.plan,
                1,
                worker.retention,
                worker.caption_calls_per_hour,
            )
        reducer = self._reducer
        if self._retry_wanted:
            reducer.retry()
            orders.mark_retried(self.wanted)
            self._retry_wanted = False
        if self._leases_are_stale or now >= self._reissue_at:
            self._leases_are_stale, self._reissue_at = False, math.inf
            reducer.expire_leases()
        for message in inbox:
            self._take(message, reducer, now)
        # Asked first: by then ingest had stored all that it ever will.
        source_failed = not inbox and self._has_source_failed()
        at_once = worker.models.vlm.concurrency
        # With a few jobs in reserve, a worker does not idle while its report goes round.
        each = at_once + math.ceil(at_once / 2)
        reducer.set_caption_workers(len(self._caption_workers()) * each)
        supply: Supply = "stopped" if self._order.stopped else "lost" if source_failed else "coming"
        position = reducer.progress.position
        jobs = reducer.advance(now, self._stop, supply)
        if (progress := reducer.progress).position != position:
            self._wrote_at = time.monotonic()
        if progress.finished:
            Catalog(worker.archive).discard_upload(self._stream.source)
            worker.archive.delete_under(
                f"{stream_prefix(self._stream.id)}/attempts/{self._order.id}"
            )
            orders.clear_notes(self._stream.id)
            self._close()
            log.info("stream_done")
        elif source_failed and reducer.is_idle and not self._stop.is_set():
            self._close()
        elif self._order.stopped and self.is_quiet and reducer.has_caught_up:
            self._close()  # By now ingest has stored its last clip.
        else:
            self._set_note(self._delay(reducer, now))
        return jobs

    def _is_from_an_earlier_version(self) -> bool:
        plan, models = self._order.plan, self._station.worker.models
        current = plan_for(models)
        is_current = all(current.includes(each.key) for each in plan.recipes().values())
        return not is_current and plan_matches(plan, models)

    def _take(
        self, message: ObservationMessage | HeldUpMessage, reducer: Reducer, now: float
    ) -> None:
        if isinstance(message, HeldUpMessage):
            since, _ = self._held_up.get(message.stage, (now, message))
            self._held_up[message.stage] = (since, message)
            if message.dropped:
                self._reissue_at = min(self._reissue_at, now + REFUSED_JOB_SECONDS)
            return
        observation = message.observation
        if not self._order.plan.includes(observation.job.recipe):
            return
        if isinstance(observation, JobFinished):
            self._held_up.pop(observation.job.stage, None)
            # It failed before the user asked for it to be tried again.
            if observation.problem and message.order < self._order.id:
                reducer.expire_leases()
                return
        reducer.observe(observation, now)

    def _has_source_failed(self) -> bool:
        note = self._station.orders.note(self._stream.id, "ingest")
        return note is not None and (note.order, note.state) == (self._order.id, "failed")

    def _delay(self, reducer: Reducer, now: float) -> StatusNote | None:
        """A stream is waiting when a lasting outage leaves nothing else to do."""
        stuck = dict.fromkeys(self._held_up, reducer.only_waits_for(self._held_up))
        stuck["scan"] = not self._stream.live
        notes = [
            StatusNote(
                order=self._order.id,
                state="waiting" if stuck[stage] and now - since >= held.patience else "indexing",
                cause=held.cause,
            )
            for stage, (since, held) in self._held_up.items()
        ]
        return max(notes, key=lambda note: note.state == "waiting", default=None)

    def _set_note(self, note: StatusNote | None) -> None:
        if self._noted != [note]:
            self._station.orders.set_note(self._stream.id, "reduce", note)
            self._noted = [note]

    def _close(self) -> None:
        self._station.orders.close(self.wanted)
        # Its last entries have yet to be watched, and it is no longer among the open streams.
        self._station.bus.post("streams", WakeMessage(stream=self._stream.id))
        self._stop.set()

    def _caption_workers(self) -> list[list[int]]:
        """With none in the group, jobs wait in the topic for one worker."""
        members = self._station.members.get("caption", [])
        everything = list(range(self._station.partitions["caption"]))
        return [each.partitions for each in members if each.partitions] or [everything]

    async def _send(self, jobs: list[Job]) -> None:
        if not (reducer := self._reducer):
            return
        self._spread.keep(self._stream.id, reducer.is_out)
        stream, workers = self._stream, self._caption_workers()
        sends = [
            self._station.bus.send(
                job.stage,
                JobMessage(name=stream.name, live=reducer.is_urgent(job), job=job),
                self._spread.place(job, workers) if job.stage == "caption" else None,
            )
            for job in jobs
        ]
        for outcome in await asyncio.gather(*sends, return_exceptions=True):
            if outcome:
                raise outcome
