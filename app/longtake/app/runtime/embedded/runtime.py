"""Starts and stops the streams of an embedded library."""

import threading
import time
from collections.abc import Iterable
from typing import get_args

from longtake.app.runtime.common.planning import check_models, requested_plan, updated_plan
from longtake.app.runtime.common.pool import JobPool, threads_for
from longtake.app.runtime.embedded.deaths import Deaths
from longtake.app.runtime.embedded.retention import RetentionThread
from longtake.app.runtime.embedded.runner import StreamRunner
from longtake.core.config.settings import Settings
from longtake.core.errors import Stopped
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Source, Stream
from longtake.core.stages import StageName
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import stream_prefix
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry.logs import get_logger
from longtake.indexer.journal.writer import update_index
from longtake.indexer.retention.expiry import expire_idle_stream
from longtake.indexer.stages.registry import plan_matches
from longtake.indexer.state.integrity import IntegrityChecker
from longtake.indexer.worker import Worker
from longtake.query.schemas.streams import IndexOptions, State
from longtake.query.watches.watcher import WatchRunner

_STOP_SECONDS = 2.0
# How long `stop`, and then leaving, wait for the last words of a live stream to be heard.
WIND_DOWN_SECONDS, LEAVING_SECONDS = 20.0, 15.0
# Enough to keep SCAN fed. Each one holds a descriptor and a few clips of video.
FILES_READ_AT_ONCE = 4

log = get_logger()


class EmbeddedRuntime:
    def __init__(self, worker: Worker, settings: Settings, watcher: WatchRunner) -> None:
        self._worker = worker
        self._watcher = watcher
        self._clip_seconds = settings.clip_seconds
        self._stall_seconds = settings.stall_seconds
        self._catalog = Catalog(worker.archive)
        self._lanes = {
            stage: JobPool(stage, threads_for(stage, worker)) for stage in get_args(StageName)
        }
        self._deaths = Deaths(settings, worker)
        self._runs: dict[str, StreamRunner] = {}
        self._integrity = IntegrityChecker(worker.archive, worker.clips, worker.index)
        self._unreadable: set[str] = set()
        self._open_files = threading.Semaphore(FILES_READ_AT_ONCE)
        self._lock = threading.Lock()
        self._closed = False
        self._janitor = RetentionThread(self._catalog, self._expire)

    def recover(self) -> None:
        """Finish what the last owner was in the middle of."""
        self._worker.archive.discard_unfinished()
        self._catalog.purge(self._worker.index)
        for stream in self._catalog.streams():
            self._bring_up_to_date(stream)
        self._watcher.resume()
        self._janitor.start()

    def add(self, source: Source, request: IndexOptions) -> Stream:
        plan = requested_plan(self._worker, request)
        known = self._catalog.find_by_fingerprint(source.fingerprint, request.name)
        live = request.realtime or source.is_live
        check_models(self._worker, known, plan, load_frames=not live)
        with self._lock:
            stream = self._catalog.admit(
                source, request.name, live=live, clip_seconds=self._clip_seconds
            )
            stream = self._catalog.set_keep(stream, request.keep)
            self._start(stream, plan)
        return stream

    def retry(self, stream: Stream) -> None:
        plan = updated_plan(self._worker, read_progress(self._worker.index, stream.id).plan)
        check_models(self._worker, stream, plan, load_frames=not stream.live)
        with self._lock:
            self._deaths.allow(stream.id, 1)
            self._start(stream, plan)

    def resume_unfinished(self) -> None:
        """Go on with every stream that was begun with these models, by any version."""
        for stream in self._catalog.streams():
            progress = read_progress(self._worker.index, stream.id)
            plan = updated_plan(self._worker, progress.plan)
            if progress.finished or self._worker.archive.exists(_stopped_key(stream)):
                continue
            if progress.plan is None or plan_matches(progress.plan, self._worker.models):
                with self._lock:
                    self._start(stream, plan)
            else:
                cause = "it was begun with other models; `longtake retry` redoes it with these"
                log.warning("stream_not_resumed", stream=stream.name, cause=cause)

    def stop(self, stream: Stream) -> None:
        with self._lock:
            if (run := self._runs.get(stream.id)) and run.is_healthy and run.stream.live:
                run.wind_down()
                run.wait_off_air()
            else:
                self._halt([stream.id])
            self._worker.archive.replace(_stopped_key(stream), b"")
        if run:
            run.wait_wound_down(time.monotonic() + WIND_DOWN_SECONDS)

    def remove(self, stream: Stream) -> None:
        with self._lock:
            self._catalog.mark_removed(stream)
            self._halt([stream.id])
            self._deaths.forget(stream.id)
            self._catalog.purge(self._worker.index)

    def reindex(self) -> None:
        with self._lock:
            for stream in self._catalog.streams():
                run = self._runs.get(stream.id)
                was_running = run is not None and run.is_healthy
                self._halt([stream.id])
                self._worker.index.drop(stream.id)
                self._integrity.forget(stream.id)
                self._bring_up_to_date(stream)
                if run and was_running:
                    self._start(stream, run.plan)
        self._watcher.resume()

    def activity(self, stream: Stream) -> tuple[State, str | None] | None:
        # Waits for a restart to finish, so that nobody takes the stream for stopped meanwhile.
        with self._lock:
            run = self._runs.get(stream.id)
            if run and (activity := run.activity()):
                return activity
        damage = self._integrity.damage(stream.id)
        return ("failed", damage) if damage else None

    def open_streams(self) -> list[Stream]:
        return [run.stream for run in self._runs.copy().values() if run.is_healthy]

    def close(self) -> None:
        self._closed = True
        self._janitor.close()
        try:
            self._wind_down(list(self._runs.values()))
        except KeyboardInterrupt:  # A second Ctrl-C ends only this wait.
            log.debug("wind_down_interrupted")
        self._halt(list(self._runs))
        self._deaths.withdraw()
        self._watcher.close()
        for lane in self._lanes.values():
            lane.close()

    def _wind_down(self, runs: list[StreamRunner]) -> None:
        for run in runs:
            (run.wind_down if run.stream.live else run.stop)()
        deadline = time.monotonic() + LEAVING_SECONDS
        for run in runs:
            run.wait_wound_down(deadline)

    def _expire(self, name: str) -> bool:
        worker = self._worker
        with self._lock:
            stream = self._catalog.named(name)
            run = self._runs.get(stream.id)
            if (run and (run.is_healthy or run.is_winding_down)) or stream.id in self._unreadable:
                return False
            return expire_idle_stream(
                worker.archive, worker.clips, worker.index, stream, worker.retention
            )

    def _bring_up_to_date(self, stream: Stream) -> None:
        """One damaged stream must not lock the user out of the others, or out of removing it."""
        self._unreadable.discard(stream.id)
        try:
            is_refilled = update_index(self._worker.archive, self._worker.index, stream.id) == 0
            if is_refilled or self._integrity.is_marked(stream.id):
                self._integrity.check_fully(stream.id)
        except UnreadableRecord as error:
            log.warning("stream_unreadable", stream=stream.name, cause=str(error))
            self._unreadable.add(stream.id)
            self._integrity.note(stream.id, str(error))

    def _start(self, stream: Stream, plan: Plan) -> None:
        if self._closed:
            raise Stopped("the library is closing")
        self._worker.archive.delete(_stopped_key(stream))
        self._integrity.forget(stream.id)
        self._unreadable.discard(stream.id)
        for lane in self._lanes.values():
            lane.try_again_now()
        run = self._runs.get(stream.id)
        if run and run.is_healthy and (run.stream, run.plan) == (stream, plan):
            run.retry()
            return
        self._halt([stream.id])
        self._runs[stream.id] = StreamRunner(
            stream,
            plan,
            self._worker,
            self._deaths,
            self._lanes,
            self._open_files,
            self._stall_seconds,
            self._watcher.wake,
        )

    def _halt(self, stream_ids: Iterable[str]) -> None:
        runs = [run for each in stream_ids if (run := self._runs.pop(each, None))]
        for run in runs:
            run.stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for run in runs:
            run.wait_stopped(deadline, leaving=self._closed)


def _stopped_key(stream: Stream) -> str:
    return f"{stream_prefix(stream.id)}/stopped"
