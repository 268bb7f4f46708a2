"""One stream being recorded by an ingest worker, in a thread of its own."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from structlog.contextvars import bound_contextvars

from longtake.app.runtime.cluster.protocol.messages import (
    JobMessage,
    ObservationMessage,
    WakeMessage,
)
from longtake.app.runtime.cluster.protocol.orders import OpenOrders, StatusNote
from longtake.app.runtime.cluster.roles.attempts import ArchiveMarks
from longtake.app.runtime.cluster.roles.role import WorkerContext
from longtake.app.runtime.common.deaths import IngestGuard, IsolationLock
from longtake.app.runtime.common.failures import report_failure
from longtake.app.runtime.common.outages import PAUSE_SECONDS, OutageRetry
from longtake.core.errors import AccessDenied, Stopped, Unavailable
from longtake.core.schema.clips import Clip
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.core.subtitles.sidecars import sibling_file
from longtake.core.telemetry.heartbeat import beat, monitored
from longtake.core.telemetry.logs import get_logger
from longtake.core.text.stream_names import read_failure
from longtake.indexer.jobs.messages import JobIssued, ScanJob
from longtake.indexer.stages.scan.reduction import SCANS_AHEAD
from longtake.indexer.worker import OUTAGE_ERRORS
from longtake.ingest.recording.file_recorder import record_file
from longtake.ingest.recording.live_recorder import LiveRecorder
from longtake.ingest.recording.spool import Spool, SpoolSpace
from longtake.ingest.recording.store import ClipStore, NotifyingRecording, RecordOptions
from longtake.ingest.sources.container import MediaFile, open_file
from longtake.ingest.sources.probing import locate

_ROOM_POLL_SECONDS = 0.25
# With two clips' length, the longest that a predecessor on the same feed goes between clips.
_RIVAL_SLACK_SECONDS = 6.0

log = get_logger()


class IngestTask:
    def __init__(
        self,
        station: WorkerContext,
        wanted: OpenOrders,
        space: SpoolSpace,
        gate: IsolationLock,
        on_over: Callable[[], object],
    ) -> None:
        self.wanted = wanted
        """Kept up to date by the role, since a new order must not interrupt a live source."""
        self.stream = wanted.order.stream
        self.stop = threading.Event()
        """Ends the reading. What is spooled is still sent."""
        self.abandon = threading.Event()
        self.ended_under: str | None = None
        """The order under which the source ended or failed."""
        self._station = station
        self._space = space
        self._archive = station.worker.archive
        self._recording = NotifyingRecording(self._archive, self.stream.id, self._announce)
        marks = ArchiveMarks(self._archive, self.stream.id, wanted.order.id)
        self.trial = IngestGuard(marks, gate, self.stop, live=self.stream.live)
        self._spool: Spool | None = None
        self._patience = OutageRetry()
        self._reduced_until = 0.0
        self._noted: list[StatusNote | None] = []
        self.is_over = False
        threading.Thread(target=self._run, args=(on_over,), name="ingest", daemon=True).start()

    @property
    def is_waiting(self) -> bool:
        return bool(self._patience.cause or (self._spool and self._spool.outage))

    def _run(self, on_over: Callable[[], object]) -> None:
        try:
            self._keep_trying()
        finally:
            self.is_over = True
            on_over()

    def _keep_trying(self) -> None:
        with bound_contextvars(stream=self.stream.name, stage="ingest"), monitored():
            while not self.stop.is_set():
                with self._patience.trying():
                    self._attempt()
                if self._patience.cause is None:
                    break
                self.stop.wait(PAUSE_SECONDS)
            with suppress(*OUTAGE_ERRORS):  # The reducers' audit looks again.
                Catalog(self._archive).erase_if_removed(self.stream.id, self._station.worker.index)

    def _attempt(self) -> None:
        order = self.wanted.order.id
        try:
            if self._recording.ending() is None:
                log.info("ingest_started", live=self.stream.live)
                with self.trial:
                    self._record()
                log.info("ingest_ended")
        except Stopped:
            log.info("ingest_stopped")
            return
        except (Unavailable, AccessDenied):
            raise
        except Exception as error:  # noqa: BLE001  One source's fault must not stop the others.
            note = StatusNote(order=order, state="failed", cause=report_failure("ingest", error))
            self._station.orders.set_note(self.stream.id, "ingest", note)
        self.ended_under = order
        self._station.bus.post("observations", WakeMessage(stream=self.stream.id))

    def _record(self) -> None:
        if self.stream.source.kind == "file":
            self._record_file()
            return
        rival_seconds = 2 * self.stream.clip_seconds + _RIVAL_SLACK_SECONDS
        stall_seconds = self._station.settings.stall_seconds
        terms = RecordOptions(
            self.stop, self._admit, self._report_source, stall_seconds, rival_seconds
        )
        with self._store() as store:
            LiveRecorder(self.stream, store, terms).record()

    def _report_source(self, cause: str | None) -> None:
        self.trial.waits(cause is not None)
        order = self.wanted.order.id
        note = StatusNote(order=order, state="indexing", cause=cause) if cause else None
        if self._noted != [note]:
            with suppress(*OUTAGE_ERRORS):  # Reading goes on without S3.
                self._station.orders.set_note(self.stream.id, "ingest", note)
                self._noted = [note]

    def _record_file(self) -> None:
        source = locate(self.stream.source, self._archive)
        with self._store() as store:
            record_file(
                self.stream,
                self._on_disk(source) if self.stream.live else source,
                store,
                stop=self.stop,
                admit=self._admit,
                on_air_since=self.wanted.since,
            )

    @contextmanager
    def _store(self) -> Iterator[ClipStore]:
        """A file can wait for the archive. A live source cannot."""
        if not self.stream.live:
            yield self._recording
            return
        self._spool = Spool(self._space, self.stream.id, self._recording, self.abandon)
        with self._spool.draining():
            yield self._spool

    def _on_disk(self, source: MediaFile) -> Path:
        """A file that stands in for a live source must play on while S3 is down."""
        if isinstance(source, Path):
            return source
        copy = self._space.folder / self.stream.id / "source"
        if not copy.exists():
            _download(source, copy)
        if sidecar := self.stream.source.sidecar:
            _download(sibling_file(source, sidecar.name), copy.with_name(sidecar.name))
        return copy

    def _admit(self, clip: Clip) -> None:
        """Read a file only a little ahead of the reducer. A live source waits for nothing."""
        self.trial.progressed()
        if self.stream.live or clip.number < SCANS_AHEAD:
            return
        earlier = self._recording.clip(clip.number - SCANS_AHEAD)
        while earlier and earlier.end > self._reduced_until:
            beat()
            # Waited out here, since a new attempt would read the file from its start.
            with self._patience.trying():
                reduced = read_progress(self._station.worker.index, self.stream.id).done.recorded
                self._reduced_until = reduced[-1][1] if reduced else 0
            if earlier.end > self._reduced_until and self.stop.wait(_ROOM_POLL_SECONDS):
                raise Stopped("the stream was stopped")

    def _announce(self, clip: Clip) -> None:
        """If these are lost, the reducer finds the clip in the archive."""
        self.trial.progressed()
        order, stream = self.wanted.order, self.stream
        job = ScanJob(stream=stream.id, recipe=order.plan.scan.key, clip=clip.number)
        self._station.bus.post_in_turn(
            ("scan", JobMessage(name=stream.name, live=stream.live, job=job)),
            ("observations", ObservationMessage(order=order.id, observation=JobIssued(job=job))),
        )


def _download(source: MediaFile, copy: Path) -> None:
    try:
        copy.parent.mkdir(exist_ok=True)
        with open_file(source) as original, copy.with_suffix(".part").open("wb") as file:
            shutil.copyfileobj(original, file)
        copy.with_suffix(".part").replace(copy)
    except OSError as error:
        raise read_failure(source, error) from error
