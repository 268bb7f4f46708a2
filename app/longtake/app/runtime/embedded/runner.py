"""One stream at work: a thread that ingests it, and a thread that reduces it."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from queue import Empty, SimpleQueue

from structlog.contextvars import bound_contextvars

from longtake.app.runtime.common.deaths import IngestGuard
from longtake.app.runtime.common.failures import report_failure
from longtake.app.runtime.common.pool import JobOwner, JobPool, job_priority
from longtake.app.runtime.embedded.deaths import Deaths
from longtake.core.errors import LongtakeError, Stopped, Unavailable
from longtake.core.schema.clips import Clip
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Stream
from longtake.core.stages import StageName
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from longtake.core.telemetry.logs import get_logger
from longtake.indexer.jobs.messages import Job, JobIssued, Observation, ScanJob
from longtake.indexer.reducer.reducer import Reducer, Supply
from longtake.indexer.stages.scan.reduction import SCANS_AHEAD
from longtake.indexer.worker import Worker
from longtake.ingest.recording.file_recorder import record_file
from longtake.ingest.recording.live_recorder import LiveRecorder
from longtake.ingest.recording.store import NotifyingRecording, RecordOptions
from longtake.ingest.sources.probing import locate
from longtake.query.schemas.streams import State

# How long an endpoint may be down, with nothing else left to do, before a stream counts as waiting.
PATIENCE_SECONDS = 10.0
_STORAGE_PAUSE_SECONDS = 5.0
_IDLE_SECONDS = 5.0
_ROOM_POLL_SECONDS = 0.05
_SLOT_POLL_SECONDS = 0.5
# With more clips than this still to scan, nobody waits for a stopped stream's last words.
_NEAR_CLIPS = 8

log = get_logger()


class StreamRunner:
    def __init__(
        self,
        stream: Stream,
        plan: Plan,
        worker: Worker,
        deaths: Deaths,
        lanes: Mapping[StageName, JobPool],
        open_files: threading.Semaphore,
        stall_seconds: float,
        on_journalled: Callable[[Stream], None],
    ) -> None:
        self.stream = stream
        self.plan = plan
        self._worker = worker
        self._lanes = lanes
        self._open_files = open_files
        self._on_journalled = on_journalled
        self._stop = threading.Event()
        self._off_air = threading.Event()
        """Ends the recording, and all work but that which makes the last of it searchable."""
        self._deaths = deaths
        marks = deaths.marks(stream.id, "ingest")
        self._trial = IngestGuard(marks, deaths.gate, self._off_air, live=stream.live)
        self._terms = RecordOptions(self._off_air, self._admit, self._report_source, stall_seconds)
        self._source_trouble: str | None = None
        self._inbox: SimpleQueue[Observation | None] = SimpleQueue()
        self._sender = JobOwner(stream.name, self._stop, deaths.perform, self._inbox.put)
        self._other_sender = JobOwner(stream.name, self._off_air, deaths.perform, self._inbox.put)
        self._reducer: Reducer | None = None
        self._retry_wanted = True
        self._failure: str | None = None
        self._storage_outages: dict[str, str] = {}
        self._ingesting = self._thread("ingest", self._ingest, self._off_air)
        self._reducing = self._thread("reduce", self._reduce, self._stop)
        self._ingesting.start()
        self._reducing.start()

    @property
    def is_healthy(self) -> bool:
        return self._reducing.is_alive() and not (self._off_air.is_set() or self._failure)

    @property
    def is_winding_down(self) -> bool:
        return self._reducing.is_alive() and self._off_air.is_set() and not self._stop.is_set()

    def retry(self) -> None:
        self._retry_wanted = True
        self._inbox.put(None)

    def stop(self) -> None:
        self._stop.set()
        self.wind_down()

    def wind_down(self) -> None:
        """Stop recording, and stop altogether once what is recorded is scanned, heard and read."""
        self._off_air.set()
        self._inbox.put(None)

    def wait_off_air(self) -> None:
        self._ingesting.join()

    def wait_wound_down(self, deadline: float) -> None:
        """Wait only while the end is near, and no stage is held up."""
        with suppress(LongtakeError):  # The reducer reports it.
            recording = Recording(self._worker.archive, self.stream.id)
            while self.is_winding_down and time.monotonic() < deadline:
                is_far = self._reducer and recording.clip(self._reducer.clips_cut + _NEAR_CLIPS)
                outages = (e.outage for stage, e in self._lanes.items() if stage != "caption")
                if is_far or self._storage_outages or any(outages):
                    return
                self._reducing.join(_ROOM_POLL_SECONDS)

    def wait_stopped(self, deadline: float, *, leaving: bool) -> None:
        """A call to an endpoint cannot be interrupted, and is left behind at the deadline.

        The writers are not, unless the process is leaving: the caller may be about to delete.
        """
        for writer in (self._ingesting, self._reducing):
            writer.join(max(0, deadline - time.monotonic()) if leaving else None)
        for lane in self._lanes.values():
            lane.wait_idle(self._sender, deadline)
            lane.wait_idle(self._other_sender, deadline)

    def activity(self) -> tuple[State, str | None] | None:
        if self._stop.is_set() or not self._reducing.is_alive():
            return ("failed", self._failure) if self._failure else None
        if self._off_air.is_set():
            return "stopped", None
        if cause := next(iter(self._storage_outages.copy().values()), None):
            return "waiting", cause
        if cause := self._source_trouble:
            return "indexing", cause
        if outage := self._lanes["scan"].outage:
            on_air = self.stream.live and self._ingesting.is_alive()
            return "indexing" if on_air else "waiting", outage.cause
        lanes = ((stage, lane) for stage, lane in self._lanes.items() if self.plan.recipe(stage))
        outages = {stage: outage for stage, lane in lanes if (outage := lane.outage)}
        if outage := next(iter(outages.values()), None):
            idle = self._failure or (self._reducer and self._reducer.only_waits_for(outages))
            lasting = time.monotonic() - outage.since >= outage.patience(PATIENCE_SECONDS)
            return "waiting" if idle and lasting else "indexing", outage.cause
        return "indexing", None

    def _thread(
        self, role: str, work: Callable[[], None], stop: threading.Event
    ) -> threading.Thread:
        def supervised() -> None:
            with bound_contextvars(stream=self.stream.name):
                while not stop.is_set() and not self._attempt(role, work):
                    stop.wait(_STORAGE_PAUSE_SECONDS)

        return threading.Thread(target=supervised, name=role, daemon=True)

    def _attempt(self, role: str, work: Callable[[], None]) -> bool:
        """Say whether the work is over, as opposed to held up by the archive or the index."""
        try:
            work()
        except Stopped:
            log.debug("stage_stopped", stage=role)
        except Unavailable as error:
            if role not in self._storage_outages:
                log.warning("stage_waiting", stage=role, cause=str(error))
            self._storage_outages[role] = str(error)
            return False
        except Exception as error:  # noqa: BLE001
            self._failure = report_failure(role, error)
            # What a failed ingest had stored is still worth indexing.
            if role == "reduce":
                self.stop()
            self._inbox.put(None)
        self._storage_outages.pop(role, None)
        return True

    def _ingest(self) -> None:
        archive = self._worker.archive
        recording = NotifyingRecording(archive, self.stream.id, self._stored)
        if recording.ending() is None:
            with nullcontext() if self.stream.live else self._file_slot(), self._trial:
                if self.stream.source.kind == "file":
                    source = locate(self.stream.source, archive)
                    record_file(
                        self.stream, source, recording, stop=self._off_air, admit=self._admit
                    )
                else:
                    LiveRecorder(self.stream, recording, self._terms).record()
        self._inbox.put(None)

    def _report_source(self, cause: str | None) -> None:
        was_lost, self._source_trouble = self._source_trouble is not None, cause
        self._trial.waits(cause is not None)
        if cause and not was_lost:
            self._inbox.put(None)

    @contextmanager
    def _file_slot(self) -> Iterator[None]:
        while not self._open_files.acquire(timeout=_SLOT_POLL_SECONDS):
            if self._stop.is_set():
                raise Stopped("the stream was stopped")
        try:
            yield
        finally:
            self._open_files.release()

    def _admit(self, clip: Clip) -> None:
        """Read a file only a little ahead of SCAN. A live source waits for nothing."""
        self._trial.progressed()
        while not self.stream.live:
            if self._reducer and clip.number < self._reducer.next_clip + SCANS_AHEAD:
                return
            if self._stop.wait(_ROOM_POLL_SECONDS):
                raise Stopped("the stream was stopped")

    def _stored(self, clip: Clip) -> None:
        self._storage_outages.pop("ingest", None)
        self._trial.progressed()
        job = ScanJob(stream=self.stream.id, recipe=self.plan.scan.key, clip=clip.number)
        self._inbox.put(JobIssued(job=job))
        self._send(job, urgent=self.stream.live)

    def _reduce(self) -> None:
        worker = self._worker
        reducer = self._reducer = Reducer(
            worker.archive,
            worker.clips,
            worker.index,
            self.stream,
            self.plan,
            worker.models.vlm.concurrency,
            worker.retention,
            worker.caption_calls_per_hour,
        )
        while not self._stop.is_set():
            if self._retry_wanted:
                self._retry_wanted = False
                reducer.retry()
            source_failed = self._failure is not None
            is_off_air = self._off_air.is_set() and not self._ingesting.is_alive()
            for job in reducer.advance(time.monotonic(), self._stop, self._supply()):
                self._send(job, urgent=reducer.is_urgent(job))
            self._storage_outages.pop("reduce", None)
            self._on_journalled(self.stream)
            if reducer.progress.finished and not self._retry_wanted:
                Catalog(worker.archive).discard_upload(self.stream.source)
                if not reducer.progress.done.failed():
                    self._deaths.forget(self.stream.id)
                log.debug("stream_done")
                return
            if (source_failed and reducer.is_idle) or (is_off_air and reducer.has_caught_up):
                return
            try:
                is_ending = self._off_air.is_set() and not is_off_air
                pause = _ROOM_POLL_SECONDS if is_ending else _IDLE_SECONDS
                observation = self._inbox.get(timeout=pause)
            except Empty:
                continue
            if observation:
                reducer.observe(observation, time.monotonic())

    def _supply(self) -> Supply:
        if self._off_air.is_set():
            return "stopped"
        return "lost" if self._failure or (self._source_trouble and self.stream.live) else "coming"

    def _send(self, job: Job, *, urgent: bool) -> None:
        sender = self._sender if urgent and job.stage != "caption" else self._other_sender
        self._lanes[job.stage].submit(job, job_priority(job, live=urgent), sender)
