"""The ingest role: runs an `IngestTask` for each open stream of this worker's partitions."""

import asyncio
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from structlog.contextvars import bound_contextvars

from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol import timers
from longtake.app.runtime.cluster.protocol.messages import (
    BadMessage,
    JobMessage,
    Message,
    ObservationMessage,
    WakeMessage,
)
from longtake.app.runtime.cluster.protocol.orders import NoteWriter, OpenOrders
from longtake.app.runtime.cluster.roles.attempts import source_marks
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext, in_thread
from longtake.app.runtime.common.deaths import IngestGuard, IsolationLock
from longtake.app.runtime.common.failures import OutageRetry, report_failure
from longtake.app.runtime.common.recording import FILES_READ_AT_ONCE, record_source
from longtake.core.errors import AccessDenied, Stopped, Unavailable
from longtake.core.schema.clips import Clip
from longtake.core.stages import SCAN
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.core.subtitles.sidecars import sibling_file
from longtake.core.telemetry.heartbeat import beat, monitored
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import stage_waiting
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


class IngestTask:
    """Records one stream in a thread that starts at once, and calls `on_over` at the end."""

    def __init__(
        self,
        context: WorkerContext,
        orders: OpenOrders,
        space: SpoolSpace,
        lock: IsolationLock,
        on_over: Callable[[], object],
    ) -> None:
        self.orders = orders
        """The stream's open orders, which the role updates so that a live source is not cut off."""
        self.stream = orders.latest.stream
        self.stop = threading.Event()
        """Set to stop reading the source. Clips in the spool are still sent to the archive."""
        self.abandon = threading.Event()
        """Set to stop sending the spool's clips to the archive."""
        self.ended_under: str | None = None
        """The id of the order that was current when the source ended or failed."""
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
            with suppress(*OUTAGE_ERRORS):  # A reduce worker's audit will erase it later.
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
        """Yield the store for new clips: a spool for a live source, or else the archive itself."""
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
            # Wait out an outage here, since a new attempt would read the file from its start.
            with self._retry.attempt():
                reduced = read_progress(self._context.worker.index, self.stream.id).done.recorded
                self._reduced_until = reduced[-1][1] if reduced else 0
            if earlier.end > self._reduced_until and self.stop.wait(_ROOM_POLL_SECONDS):
                raise Stopped("the stream was stopped")

    def _announce(self, clip: Clip) -> None:
        """Post a new clip's SCAN job, and tell the reducer, which finds the clip if this fails."""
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


_FLUSH_SECONDS = 10.0
_POLL_SECONDS = 0.1


class IngestRole(Role):
    """Starts and stops `IngestTask`s. In a handover, two workers briefly read a live stream."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        folder, self._lock = _free_folder(context.settings.home / "spool")
        self._space = SpoolSpace(folder, round(context.settings.spool_gigabytes * 1e9))
        self._tasks: dict[str, IngestTask] = {}
        self._ended: dict[str, str] = {}
        """For each stream whose source ended or failed, the id of its order at that time."""
        self._handovers: dict[str, asyncio.TimerHandle] = {}
        self._isolation = IsolationLock()
        stage_waiting.labels("ingest").set_function(
            lambda: any(task.is_waiting for task in self._tasks.copy().values())
        )

    def receive(self, message: Message, received: ReceivedMessage) -> None:
        if not isinstance(message, WakeMessage):
            raise BadMessage("it is not a wake-up")
        self._context.sweep_now.set()
        received.done()

    async def sweep(self) -> None:
        everything = await in_thread(self._context.orders.all)
        wanted = {key: orders for key, orders in everything.items() if orders.latest.records}
        for stream, task in list(self._tasks.items()):
            orders = wanted.get(stream)
            if task.is_over:
                self._retire(stream)
            elif (
                orders and orders.latest.stream == task.stream and not await self._is_stuck(orders)
            ):
                task.orders = orders
            else:
                task.stop.set()
        self._ended = {stream: self._ended[stream] for stream in self._ended.keys() & wanted.keys()}
        for orders in sorted(wanted.values(), key=lambda orders: orders.since):
            is_ready = self._should_start(orders) and not await self._is_stuck(orders)
            if is_ready and self._should_start(orders):  # The partition may have moved meanwhile.
                self._start(orders)
        for stream in self._space.streams():
            # What a killed worker spooled is kept until its successor knows its partitions.
            may_resume = stream in wanted and not self._context.assigned
            if stream not in self._tasks and not may_resume:
                self._space.forget(stream)

    def on_assigned(self) -> None:
        for stream, task in self._tasks.items():
            if self._context.owns(stream):
                if handover := self._handovers.pop(stream, None):
                    handover.cancel()
            elif stream not in self._handovers:
                overlap = timers.HANDOVER_SECONDS if task.stream.live else 0
                self._handovers[stream] = asyncio.get_running_loop().call_later(
                    overlap, task.stop.set
                )

    async def drain(self) -> None:
        self.on_assigned()

    async def close(self) -> None:
        """Wait, up to a limit, for streams to be handed over and their spooled clips stored."""
        deadline = time.monotonic() + timers.HANDOVER_SECONDS + _FLUSH_SECONDS
        while not all(task.is_over for task in self._tasks.values()):
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)
        for task in self._tasks.values():
            task.abandon.set()
            await in_thread(task.guard.withdraw)

    async def _is_stuck(self, orders: OpenOrders) -> bool:
        """Say whether a file's stream is `waiting` for SCAN, and should let another be read."""
        order, store = orders.latest, self._context.orders
        return not order.stream.live and await in_thread(store.says, order, "reduce", "waiting")

    def _should_start(self, orders: OpenOrders) -> bool:
        stream = orders.latest.stream
        if stream.id in self._tasks or self._ended.get(stream.id) == orders.latest.id:
            return False
        files = sum(not task.stream.live for task in self._tasks.values())
        return self._context.owns(stream.id) and (stream.live or files < FILES_READ_AT_ONCE)

    def _start(self, orders: OpenOrders) -> None:
        wake, sweep_now = asyncio.get_running_loop().call_soon_threadsafe, self._context.sweep_now
        task = IngestTask(
            self._context, orders, self._space, self._isolation, lambda: wake(sweep_now.set)
        )
        self._tasks[task.stream.id] = task

    def _retire(self, stream: str) -> None:
        task = self._tasks.pop(stream)
        if task.ended_under:
            self._ended[stream] = task.ended_under
        if handover := self._handovers.pop(stream, None):
            handover.cancel()


def _free_folder(root: Path) -> tuple[Path, BaseFileLock]:
    """Lock the first free spool folder, so that a restarted worker finds what it spooled."""
    folders = (root / str(number) for number in count())
    while True:
        (folder := next(folders)).mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "lock", thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return folder, lock
