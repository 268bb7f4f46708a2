"""Records one stream on an ingest worker, in a thread of its own."""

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
from longtake.app.runtime.cluster.protocol.orders import NoteWriter, OpenOrders
from longtake.app.runtime.cluster.roles.attempts import source_marks
from longtake.app.runtime.cluster.roles.role import WorkerContext
from longtake.app.runtime.common.deaths import IngestGuard, IsolationLock
from longtake.app.runtime.common.failures import OutageRetry, report_failure
from longtake.app.runtime.common.recording import record_source
from longtake.core.errors import AccessDenied, Stopped, Unavailable
from longtake.core.schema.clips import Clip
from longtake.core.stages import SCAN
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.core.subtitles.sidecars import sibling_file
from longtake.core.telemetry.heartbeat import beat, monitored
from longtake.core.telemetry.logs import get_logger
from longtake.core.text.stream_names import read_failure
from longtake.indexer.jobs.messages import JobIssued, ScanJob
from longtake.indexer.stages.scan.reduction import SCANS_AHEAD
from longtake.indexer.worker import OUTAGE_ERRORS
from longtake.ingest.recording.spool import Spool, SpoolSpace
from longtake.ingest.recording.store import ClipStore, NotifyingRecording, RecordOptions
from longtake.ingest.sources.container import MediaFile, open_file

_ROOM_POLL_SECONDS = 0.25
# Another worker on the same feed goes at most this long, plus two clips, between clips.
_RIVAL_SLACK_SECONDS = 6.0

log = get_logger()


class IngestTask:
    """Starts its thread when it is made, and calls `on_over` when that ends."""

    def __init__(
        self,
        context: WorkerContext,
        orders: OpenOrders,
        space: SpoolSpace,
        lock: IsolationLock,
        on_over: Callable[[], object],
    ) -> None:
        self.orders = orders
        """The role keeps these up to date, since a new order must not interrupt a live source."""
        self.stream = orders.latest.stream
        self.stop = threading.Event()
        """Ends the reading. What is spooled is still sent."""
        self.abandon = threading.Event()
        """Ends the sending too."""
        self.ended_under: str | None = None
        """The order under which the source ended or failed."""
        self._context = context
        self._space = space
        self._archive = context.worker.archive
        self._recording = NotifyingRecording(self._archive, self.stream.id, self._announce)
        marks = source_marks(self._archive, self.stream.id, orders.latest.id)
        self.guard = IngestGuard(marks, lock, self.stop, live=self.stream.live)
        self._spool: Spool | None = None
        self._retry = OutageRetry()
        self._reduced_until = 0.0
        self._note = NoteWriter(context.orders, self.stream.id, "ingest")
        self.is_over = False
        threading.Thread(target=self._run, args=(on_over,), name="ingest", daemon=True).start()

    @property
    def is_waiting(self) -> bool:
        return bool(self._retry.error or (self._spool and self._spool.outage))

    def _run(self, on_over: Callable[[], object]) -> None:
        try:
            self._keep_trying()
        finally:
            self.is_over = True
            on_over()

    def _keep_trying(self) -> None:
        with bound_contextvars(stream=self.stream.name, stage="ingest"), monitored():
            while not self.stop.is_set():
                with self._retry.attempt():
                    self._attempt()
                if not self._retry.error:
                    break
                self.stop.wait(self._retry.delay)
            with suppress(*OUTAGE_ERRORS):  # The reducers' audit looks again.
                Catalog(self._archive).erase_if_removed(self.stream.id, self._context.worker.index)

    def _attempt(self) -> None:
        order = self.orders.latest.id
        try:
            if self._recording.ending() is None:
                log.info("ingest_started", live=self.stream.live)
                with self.guard:
                    self._record()
                log.info("ingest_ended")
        except Stopped:
            log.info("ingest_stopped")
            return
        except (Unavailable, AccessDenied):
            raise
        except Exception as error:  # noqa: BLE001  One source's fault must not stop the others.
            self._note.write(order, ("failed", report_failure("ingest", error)))
        self.ended_under = order
        self._context.producer.post("observations", WakeMessage(stream=self.stream.id))

    def _record(self) -> None:
        rival_seconds = 2 * self.stream.clip_seconds + _RIVAL_SLACK_SECONDS
        limits = self._context.settings.stall_seconds, rival_seconds
        options = RecordOptions(self.stop, self._admit, self._report_source, *limits)
        with self._store() as store:
            since = self.orders.since
            record_source(self.stream, self._archive, store, options, self._local_copy, since)

    def _report_source(self, cause: str | None) -> None:
        self.guard.set_source_lost(cause is not None)
        with suppress(*OUTAGE_ERRORS):  # Reading goes on without S3.
            self._note.write(self.orders.latest.id, ("indexing", cause) if cause else None)

    @contextmanager
    def _store(self) -> Iterator[ClipStore]:
        """Yield where clips go. A live source cannot wait for the archive, so it gets a spool."""
        if not self.stream.live:
            yield self._recording
            return
        self._spool = Spool(self._space, self.stream.id, self._recording, self.abandon)
        with self._spool.draining():
            yield self._spool

    def _local_copy(self, source: MediaFile) -> MediaFile:
        """Download a file that is played as a live source, so that it plays on while S3 is down."""
        if isinstance(source, Path) or not self.stream.live:
            return source
        copy = self._space.folder / self.stream.id / "source"
        if not copy.exists():
            _download(source, copy)
        if sidecar := self.stream.source.sidecar:
            _download(sibling_file(source, sidecar.name), copy.with_name(sidecar.name))
        return copy

    def _admit(self, clip: Clip) -> None:
        """Block while a file is read too far ahead of the reducer. A live source never waits."""
        self.guard.record_progress()
        if self.stream.live or clip.number < SCANS_AHEAD:
            return
        earlier = self._recording.clip(clip.number - SCANS_AHEAD)
        while earlier and earlier.end > self._reduced_until:
            beat()
            # Waited out here, since a new attempt would read the file from its start.
            with self._retry.attempt():
                reduced = read_progress(self._context.worker.index, self.stream.id).done.recorded
                self._reduced_until = reduced[-1][1] if reduced else 0
            if earlier.end > self._reduced_until and self.stop.wait(_ROOM_POLL_SECONDS):
                raise Stopped("the stream was stopped")

    def _announce(self, clip: Clip) -> None:
        """Send a new clip to SCAN, and tell the reducer. If that fails, the reducer finds it."""
        self.guard.record_progress()
        order, stream = self.orders.latest, self.stream
        job = ScanJob(stream=stream.id, recipe=order.plan.scan.key, clip=clip.number)
        self._context.producer.post_in_order(
            (SCAN.name, JobMessage(name=stream.name, live=stream.live, job=job)),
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
