"""Starts and stops the streams of an embedded library, and applies retention to the idle ones."""

import threading
import time
from collections.abc import Iterable
from dataclasses import replace

from structlog.contextvars import bound_contextvars

from longtake.app.runtime.common.planning import (
    check_models,
    people_plan,
    plan_of_stream,
    requested_plan,
    switched_plan,
    updated_plan,
)
from longtake.app.runtime.common.pool import JobPool, threads_for
from longtake.app.runtime.common.recording import FILES_READ_AT_ONCE
from longtake.app.runtime.embedded.deaths import FileDeathCounter
from longtake.app.runtime.embedded.runner import RunnerContext, StreamRunner
from longtake.core.config.settings import Settings
from longtake.core.errors import LongtakeError, NotFound, Stopped
from longtake.core.models.protocols import Models
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Source, Stream
from longtake.core.stages import BY_NAME, CAPTION
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import stream_prefix
from longtake.core.storage.prints import PrintStore
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry.logs import log
from longtake.indexer.journal.writer import publish_corrections, update_index
from longtake.indexer.retention.expiry import expire_idle_stream
from longtake.indexer.stages.registry import plan_matches
from longtake.indexer.state.integrity import IntegrityChecker
from longtake.indexer.worker import Worker
from longtake.query.people.runner import PeopleRunner
from longtake.query.schemas.streams import IndexOptions, State
from longtake.query.watches.watcher import WatchRunner

_STOP_SECONDS = 2.0
# How long `stop`, and then `close`, wait for the end of a live stream to be indexed.
WIND_DOWN_SECONDS, LEAVING_SECONDS = 20.0, 15.0
RETENTION_ROUND_SECONDS = 60.0


class EmbeddedRuntime:
    """Runs a library's streams in this process: a `StreamRunner` for each, sharing one job pool."""

    def __init__(
        self, worker: Worker, settings: Settings, watcher: WatchRunner, people: PeopleRunner
    ) -> None:
        self._worker = worker
        self._watcher = watcher
        self._people = people
        self._clip_seconds = settings.clip_seconds
        self._vocabulary = settings.vocabulary
        self._catalog = Catalog(worker.archive)
        self._pool = JobPool({stage: threads_for(stage, worker) for stage in BY_NAME})
        self._deaths = FileDeathCounter(settings, worker)
        file_slots = threading.Semaphore(FILES_READ_AT_ONCE)
        self._context = RunnerContext(
            worker,
            self._deaths,
            self._pool,
            file_slots,
            settings.stall_seconds,
            self._on_journalled,
        )
        self._runners: dict[str, StreamRunner] = {}
        self._integrity = IntegrityChecker(worker.archive, worker.clips, worker.index)
        self._unreadable: set[str] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._retention = threading.Thread(target=self._run_retention, name="expiry", daemon=True)

    def recover(self) -> None:
        """Finish the writes and removals that the last process left, and refill the index."""
        self._worker.archive.discard_unfinished()
        self._catalog.purge(self._worker.index)
        for stream in self._catalog.streams():
            self._update_index(stream)
        self._watcher.resume()
        self._people.resume()
        self._retention.start()

    def use_models(self, settings: Settings, models: Models) -> None:
        """Change the vision and language models, for the running streams too."""
        with self._lock:
            worker = replace(self._worker, models=models, counts_cost=settings.vlm is not None)
            self._worker = worker
            self._context = replace(self._context, worker=worker)
            self._deaths.use_worker(settings, worker)
            for runner in self._runners.values():
                if runner.is_indexing and not runner.only_people:
                    runner.change_plan(worker, updated_plan(worker, runner.plan))
            self._pool.set_threads(CAPTION.name, threads_for(CAPTION.name, worker))
            self._pool.try_again_now()
        self._watcher.use_models(models)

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
            plan = plan_of_stream(self._worker, stream, plan, self._vocabulary, request.vocabulary)
            self._start(stream, plan)
        return stream

    def retry(self, stream: Stream) -> None:
        plan = updated_plan(self._worker, read_progress(self._worker.index, stream.id).plan)
        check_models(self._worker, stream, plan, load_frames=not stream.live)
        with self._lock:
            self._deaths.allow(stream.id, 1)
            self._start(stream, plan_of_stream(self._worker, stream, plan, self._vocabulary))

    def switch_people(self, stream: Stream, *, on: bool) -> None:
        with self._lock:
            plan = switched_plan(self._worker, stream, self._plan_of(stream), on=on)
            self._people.expect(plan)
            runner = self._runners.get(stream.id)
            goes_on = runner and runner.is_indexing and not runner.only_people
            if runner and goes_on:
                runner.change_plan(self._worker, plan)
            try:
                if not (runner and goes_on and runner.wait_planned()):
                    self._start_people(stream, plan).wait_planned()
            finally:
                if not on:
                    PrintStore(self._worker.archive, stream.id).erase_all(plan.erasures)

    def plan_of(self, stream: Stream) -> Plan | None:
        with self._lock:
            return self._plan_of(stream)

    def apply_corrections(self, stream: Stream) -> None:
        with self._lock:
            runner = self._runners.get(stream.id)
            if self._catalog.is_removed(stream.id) or (runner and runner.note_corrections()):
                return
            publish_corrections(self._worker.archive, self._worker.index, stream.id)
        self._on_journalled(stream)

    def resume_unfinished(self) -> None:
        """Restart each unfinished stream, unless the user stopped it or it used other models."""
        for stream in self._catalog.streams():
            progress = read_progress(self._worker.index, stream.id)
            plan = updated_plan(self._worker, progress.plan)
            if progress.is_all_done or self._worker.archive.exists(_stopped_key(stream)):
                continue
            if progress.plan and progress.finished:
                with self._lock:
                    if stream.id not in self._runners:
                        plan = people_plan(self._worker, progress.plan, on=True)
                        self._start_people(stream, plan)
            elif progress.plan is None or plan_matches(progress.plan, self._worker.models):
                with self._lock:
                    self._start(stream, plan)
            else:
                cause = "it was begun with other models; `longtake retry` redoes it with these"
                log.warning("stream_not_resumed", stream=stream.name, cause=cause)

    def stop(self, stream: Stream) -> None:
        with self._lock:
            runner = self._runners.get(stream.id)
            if runner and runner.is_healthy and runner.records_live:
                runner.wind_down()
                runner.wait_off_air()
            else:
                self._halt([stream.id])
            self._worker.archive.replace(_stopped_key(stream), b"")
        if runner:
            runner.wait_wound_down(time.monotonic() + WIND_DOWN_SECONDS)

    def remove(self, stream: Stream) -> None:
        with self._lock:
            self._catalog.mark_removed(stream)
            self._halt([stream.id])
            self._deaths.forget(stream.id)
            self._catalog.purge(self._worker.index)

    def reindex(self) -> None:
        with self._lock:
            for stream in self._catalog.streams():
                runner = self._runners.get(stream.id)
                was_running = runner is not None and runner.is_healthy
                self._halt([stream.id])
                self._worker.index.drop(stream.id)
                self._integrity.forget(stream.id)
                self._update_index(stream)
                if runner and was_running:
                    (self._start_people if runner.only_people else self._start)(stream, runner.plan)
        self._watcher.resume()
        self._people.resume()

    def activity(self, stream: Stream) -> tuple[State, str | None] | None:
        # Waits for a restart to finish, so that nobody takes the stream for stopped meanwhile.
        with self._lock:
            runner = self._runners.get(stream.id)
            if runner and (activity := runner.activity()):
                return activity
        damage = self._integrity.damage(stream.id)
        return ("failed", damage) if damage else None

    def open_streams(self) -> list[Stream]:
        runners = (runner for runner in self._runners.copy().values() if runner.is_healthy)
        # A live stream that is not being recorded would seem to fall ever further behind.
        return [each.stream for each in runners if each.records_live or not each.stream.live]

    def close(self) -> None:
        self._closed.set()
        if self._retention.is_alive():
            self._retention.join()
        try:
            for runner in (runners := list(self._runners.values())):
                (runner.wind_down if runner.records_live else runner.stop)()
            deadline = time.monotonic() + LEAVING_SECONDS
            for runner in runners:
                runner.wait_wound_down(deadline)
        except KeyboardInterrupt:  # A second Ctrl-C ends only this wait.
            log.debug("wind_down_interrupted")
        self._halt(list(self._runners))
        self._deaths.withdraw()
        self._watcher.close()
        self._people.close()
        self._pool.close()

    def _on_journalled(self, stream: Stream) -> None:
        self._watcher.wake(stream)
        self._people.wake(stream)

    def _run_retention(self) -> None:
        while not self._closed.is_set():
            try:
                for stream in self._catalog.streams():
                    self._expire(stream.name)
                    if self._worker.retention.everything:
                        self._people.wake(stream)
            except LongtakeError as error:
                log.warning("expiry_put_off", cause=str(error))
            self._closed.wait(RETENTION_ROUND_SECONDS)

    def _expire(self, name: str) -> None:
        with bound_contextvars(stream=name):
            try:
                while not self._closed.is_set() and self._expire_batch(name):
                    self._closed.wait(0.01)  # Lets requests take the lock between batches.
            except NotFound:
                return
            except LongtakeError as error:
                log.warning("expiry_put_off", cause=str(error))

    def _expire_batch(self, name: str) -> bool:
        """Delete one batch of an idle stream's expired footage, and say whether more may be due."""
        with self._lock:
            stream = self._catalog.named(name)
            runner = self._runners.get(stream.id)
            is_running = runner and (runner.is_healthy or runner.is_winding_down)
            if is_running or stream.id in self._unreadable:
                return False
            stores = self._worker.archive, self._worker.clips, self._worker.index
            return expire_idle_stream(*stores, stream, self._worker.retention)

    def _update_index(self, stream: Stream) -> None:
        """Update a stream's index from its journal. Damage is recorded, so the library opens."""
        self._unreadable.discard(stream.id)
        try:
            is_refilled = update_index(self._worker.archive, self._worker.index, stream.id) == 0
            publish_corrections(self._worker.archive, self._worker.index, stream.id)
            if is_refilled or self._integrity.is_marked(stream.id):
                self._integrity.check_fully(stream.id)
        except UnreadableRecord as error:
            log.warning("stream_unreadable", stream=stream.name, cause=str(error))
            self._unreadable.add(stream.id)
            self._integrity.note(stream.id, str(error))

    def _start(self, stream: Stream, plan: Plan) -> None:
        if self._closed.is_set():
            raise Stopped("the library is closing")
        plan = updated_plan(self._worker, plan)  # The models may have changed since it was made.
        self._people.expect(plan)
        self._worker.archive.delete(_stopped_key(stream))
        self._integrity.forget(stream.id)
        self._unreadable.discard(stream.id)
        self._pool.try_again_now()
        runner = self._runners.get(stream.id)
        is_running = runner and runner.is_healthy and not runner.only_people
        if runner and is_running and (runner.stream, runner.plan) == (stream, plan):
            runner.retry()
            return
        self._halt([stream.id])
        self._runners[stream.id] = StreamRunner(stream, plan, self._context)

    def _start_people(self, stream: Stream, plan: Plan) -> StreamRunner:
        """Run only FACE and VOICE on a stream. If its source was stopped, it stays so."""
        if self._closed.is_set():
            raise Stopped("the library is closing")
        if read_progress(self._worker.index, stream.id).finished:
            self._worker.archive.delete(_stopped_key(stream))
        self._people.expect(plan)
        self._pool.try_again_now()
        runner = self._runners.get(stream.id)
        if runner and runner.is_healthy and runner.only_people and runner.plan == plan:
            return runner
        self._halt([stream.id])
        runner = StreamRunner(stream, plan, self._context, only_people=True)
        self._runners[stream.id] = runner
        return runner

    def _plan_of(self, stream: Stream) -> Plan | None:
        runner = self._runners.get(stream.id)
        return runner.plan if runner else read_progress(self._worker.index, stream.id).plan

    def _halt(self, stream_ids: Iterable[str]) -> None:
        runners = [runner for key in stream_ids if (runner := self._runners.pop(key, None))]
        for runner in runners:
            runner.stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for runner in runners:
            runner.wait_stopped(deadline, leaving=self._closed.is_set())


def _stopped_key(stream: Stream) -> str:
    return f"{stream_prefix(stream.id)}/stopped"
