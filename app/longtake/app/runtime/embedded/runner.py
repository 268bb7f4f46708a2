"""Runs one stream in the embedded runtime: one thread records it, and another runs its reducer."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue

from structlog.contextvars import bind_contextvars

from longtake.app.runtime.common.deaths import IngestGuard
from longtake.app.runtime.common.driver import StreamDriver
from longtake.app.runtime.common.failures import report_failure
from longtake.app.runtime.common.pool import JobOwner, JobPool
from longtake.app.runtime.common.recording import record_source
from longtake.app.runtime.embedded.deaths import FileDeathCounter
from longtake.core.errors import LongtakeError, Stopped, Unavailable
from longtake.core.retry import Backoff, Retry
from longtake.core.schema.clips import Clip
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Stream
from longtake.core.stages import CAPTION, SCAN
from longtake.core.telemetry.logs import log
from longtake.indexer.jobs.messages import Job, JobFinished, JobIssued, Observation, ScanJob
from longtake.indexer.reducer.reducer import Supply
from longtake.indexer.stages.scan.reduction import SCANS_AHEAD
from longtake.indexer.worker import Worker
from longtake.ingest.recording.store import NotifyingRecording, RecordOptions
from longtake.query.schemas.streams import NOT_RECORDING, State

# How long an endpoint may be down, with nothing else left to do, before a stream counts as waiting.
PATIENCE_SECONDS = 10.0
_STORAGE_PAUSE_SECONDS = 5.0
_IDLE_SECONDS = 5.0
_POLL_SECONDS = 0.05
_SLOT_POLL_SECONDS = 0.5
# With more clips than this still to scan, nobody waits for a stopped stream to catch up.
_NEAR_CLIPS = 8


@dataclass(frozen=True)
class RunnerContext:
    """What all the streams of one library share."""

    worker: Worker
    deaths: FileDeathCounter
    pool: JobPool
    file_slots: threading.Semaphore
    stall_seconds: float
    on_journalled: Callable[[Stream], None]


class StreamRunner:
    """Records one stream and runs its reducer, in two threads, until it is done or stopped."""

    def __init__(
        self, stream: Stream, plan: Plan, context: RunnerContext, *, only_people: bool = False
    ) -> None:
        self.only_people = only_people
        """Whether only FACE and VOICE run, and the source is not read."""
        self.stream = stream
        self.plan = plan
        self._context = context
        self._stop = threading.Event()
        self._off_air = threading.Event()
        """Stops the recording, and all jobs but SCAN, HEAR and READ of new live footage."""
        deaths = context.deaths
        marks = deaths.marks(stream.id, "ingest")
        self._guard = IngestGuard(marks, deaths.lock, self._off_air, live=stream.live)
        self._driver = StreamDriver(context.worker, stream, plan, self._stop)
        self._driver.request_retry()
        self._next_driver = self._driver
        """The driver for `plan`. The reduce thread takes it up between two steps."""
        self._inbox: SimpleQueue[Observation | None] = SimpleQueue()
        """Job events for the reduce thread. A None only wakes the thread."""
        self._urgent_owner = JobOwner(stream.name, self._stop, self._perform, self._inbox.put)
        self._other_owner = replace(self._urgent_owner, stop=self._off_air)
        self._source_trouble: str | None = None
        self._failure: str | None = None
        backoff = Backoff(_STORAGE_PAUSE_SECONDS, _STORAGE_PAUSE_SECONDS)
        self._retries = {"ingest": Retry(backoff), "reduce": Retry(backoff)}
        thread = partial(threading.Thread, target=self._keep_trying, daemon=True)
        self._ingest_thread = thread(name="ingest", args=("ingest", self._ingest, self._off_air))
        self._reduce_thread = thread(name="reduce", args=("reduce", self._reduce, self._stop))
        self._ingest_thread.start()
        self._reduce_thread.start()

    @property
    def is_healthy(self) -> bool:
        return self.is_indexing and not self._failure

    @property
    def is_indexing(self) -> bool:
        """Whether every stage goes on, as they do over what a source gave before it failed."""
        return self._reduce_thread.is_alive() and not self._off_air.is_set()

    @property
    def records_live(self) -> bool:
        return self.stream.live and not self.only_people

    @property
    def is_winding_down(self) -> bool:
        return self._reduce_thread.is_alive() and self._off_air.is_set() and not self._stop.is_set()

    def retry(self) -> None:
        self._next_driver.request_retry()
        self._inbox.put(None)

    def note_corrections(self) -> bool:
        """Have the reducer look for new corrections. Return False if it is no longer running."""
        self._next_driver.note_corrections()
        self._inbox.put(None)
        return self._reduce_thread.is_alive()

    def change_plan(self, worker: Worker, plan: Plan) -> None:
        """Go on with another vision model or other stages, without interrupting the recording."""
        if plan == self.plan:
            self._next_driver.caption_slots = worker.models.vlm.concurrency
        else:
            self.plan = plan
            self._next_driver = StreamDriver(worker, self.stream, plan, self._stop)
        self._inbox.put(None)

    def stop(self) -> None:
        self._stop.set()
        self.wind_down()

    def wind_down(self) -> None:
        """Stop recording, and stop altogether once what is recorded is scanned, heard and read."""
        self._off_air.set()
        self._inbox.put(None)

    def wait_planned(self) -> bool:
        """Wait until `plan` is in the journal, and return False if this runner ends before."""
        while True:
            is_running, reducer = self._reduce_thread.is_alive(), self._driver.reducer
            if reducer and reducer.state.plan == self.plan:
                return True
            if outage := self._retries["reduce"].error:
                raise outage
            if not is_running:
                return False
            self._reduce_thread.join(_POLL_SECONDS)

    def wait_off_air(self) -> None:
        self._ingest_thread.join()

    def wait_wound_down(self, deadline: float) -> None:
        """Wait for `wind_down`, unless many clips are left, or more than CAPTION is held up."""
        with suppress(LongtakeError):  # The reduce thread reports it.
            recording = self._context.worker.clips.open(self.stream.id)
            while self.is_winding_down and time.monotonic() < deadline:
                reducer = self._driver.reducer
                is_far = reducer and recording.clip(reducer.state.clips_cut + _NEAR_CLIPS)
                held_up = {holdup.stage for holdup in self._context.pool.holdups(0)}
                if is_far or self._storage_outage() or held_up - {CAPTION.name}:
                    return
                self._reduce_thread.join(_POLL_SECONDS)

    def wait_stopped(self, deadline: float, *, leaving: bool) -> None:
        """Wait for the threads and the running jobs to end, after `stop`.

        Jobs are waited for only until `deadline`, as a call to an endpoint cannot be interrupted.
        So are the threads if `leaving` (exiting). Otherwise they must end: a deletion may follow.
        """
        for thread in (self._ingest_thread, self._reduce_thread):
            thread.join(max(0, deadline - time.monotonic()) if leaving else None)
        for owner in (self._urgent_owner, self._other_owner):
            self._context.pool.wait_idle(owner, deadline)

    def activity(self) -> tuple[State, str | None] | None:
        """Return the stream's state and any problem, or None if it has ended without failing."""
        if self._stop.is_set() or not self._reduce_thread.is_alive():
            return ("failed", self._failure) if self._failure else None
        if self._off_air.is_set():
            return "stopped", None
        if outage := self._storage_outage():
            return "waiting", str(outage)
        if cause := self._source_trouble:
            return "indexing", cause
        holdups = [
            replace(holdup, patience=0) if holdup.stage == SCAN.name else holdup
            for holdup in self._context.pool.holdups(PATIENCE_SECONDS)
            if self.plan.recipe(holdup.stage)
        ]
        on_air, failed = self.stream.live and self._ingest_thread.is_alive(), bool(self._failure)
        delay = self._driver.delay(
            holdups, time.monotonic(), on_air=on_air, source_failed=failed or self.only_people
        )
        is_off_air = self.stream.live and self.only_people
        return delay or ("indexing", NOT_RECORDING if is_off_air else None)

    def _storage_outage(self) -> Exception | None:
        return self._retries["ingest"].error or self._retries["reduce"].error

    def _keep_trying(self, role: str, work: Callable[[], None], stop: threading.Event) -> None:
        """Run a thread's `work`, retrying after a pause while the archive or the index is down."""
        bind_contextvars(stream=self.stream.name)
        retry = self._retries[role]
        while not stop.is_set():
            try:
                work()
            except Stopped:
                log.debug("stage_stopped", stage=role)
            except Unavailable as error:
                if not retry.error:
                    log.warning("stage_waiting", stage=role, cause=str(error))
                stop.wait(retry.record_failure(error))
                continue
            except Exception as error:  # noqa: BLE001
                self._failure = report_failure(role, error)
                if role == "reduce":  # What a failed ingest had stored is still worth indexing.
                    self.stop()
                self._inbox.put(None)
            retry.reset()
            return

    def _ingest(self) -> None:
        archive, stall_seconds = self._context.worker.archive, self._context.stall_seconds
        recording = NotifyingRecording(archive, self.stream.id, self._announce)
        if recording.ending() is None and not self.only_people:
            options = RecordOptions(self._off_air, self._admit, self._report_source, stall_seconds)
            with nullcontext() if self.stream.live else self._file_slot(), self._guard:
                record_source(self.stream, archive, recording, options)
        self._inbox.put(None)

    def _report_source(self, cause: str | None) -> None:
        was_lost, self._source_trouble = self._source_trouble is not None, cause
        self._guard.set_source_lost(cause is not None)
        if cause and not was_lost:
            self._inbox.put(None)

    @contextmanager
    def _file_slot(self) -> Iterator[None]:
        while not self._context.file_slots.acquire(timeout=_SLOT_POLL_SECONDS):
            if self._stop.is_set():
                raise Stopped("the stream was stopped")
        try:
            yield
        finally:
            self._context.file_slots.release()

    def _admit(self, clip: Clip) -> None:
        """Block while a file is read too far ahead of SCAN. A live source never waits."""
        self._guard.record_progress()
        while not self.stream.live:
            reducer = self._driver.reducer
            if reducer and clip.number < reducer.state.next_clip + SCANS_AHEAD:
                return
            if self._stop.wait(_POLL_SECONDS):
                raise Stopped("the stream was stopped")

    def _announce(self, clip: Clip) -> None:
        """Send a clip that was just stored to SCAN, and tell the reducer."""
        self._retries["ingest"].reset()
        self._guard.record_progress()
        job = ScanJob(stream=self.stream.id, recipe=self.plan.scan.key, clip=clip.number)
        self._inbox.put(JobIssued(job=job))
        self._submit(job, urgent=self.stream.live)

    def _reduce(self) -> None:
        observations: list[Observation] = []
        while not self._stop.is_set():
            self._driver = self._next_driver
            is_off_air = self._off_air.is_set() and not self._ingest_thread.is_alive()
            jobs, status = self._driver.step(
                observations, time.monotonic(), self._supply(), source_failed=bool(self._failure)
            )
            for job, urgent in jobs:
                self._submit(job, urgent=urgent)
            self._retries["reduce"].reset()
            self._context.on_journalled(self.stream)
            if status == "done":
                if (reducer := self._driver.reducer) and not reducer.progress.done.failed():
                    self._context.deaths.forget(self.stream.id)
                log.debug("stream_done")
            is_over = status == "caught_up" and (is_off_air or self.only_people)
            if is_over or status in ("done", "source_failed"):
                return
            is_ending = self._off_air.is_set() and not is_off_air
            observations = self._receive(_POLL_SECONDS if is_ending else _IDLE_SECONDS)

    def _receive(self, timeout: float) -> list[Observation]:
        """Wait up to `timeout` for a job event, and return all the events that are queued."""
        received = []
        with suppress(Empty):
            received.append(self._inbox.get(timeout=timeout))
            received += [self._inbox.get() for _ in range(self._inbox.qsize())]
        return [observation for observation in received if observation]

    def _supply(self) -> Supply:
        if self.only_people:
            return "unread"
        if self._off_air.is_set():
            return "stopped"
        return "lost" if self._source_trouble and self.stream.live else "coming"

    def _perform(self, job: Job) -> JobFinished:
        if not self.plan.includes(job.recipe):
            raise Stopped("the job's stage was switched off, or its model was changed")
        return self._context.deaths.perform(job)

    def _submit(self, job: Job, *, urgent: bool) -> None:
        outlasts_recording = urgent and job.stage != CAPTION.name
        owner = self._urgent_owner if outlasts_recording else self._other_owner
        self._context.pool.submit(job, owner, urgent=urgent)
