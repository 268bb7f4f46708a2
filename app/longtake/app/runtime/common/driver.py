"""The stream driver: passes events to a stream's reducer, and returns the jobs to send.

Both runtimes run this in a loop. It has no thread, clock or queue of its own.
"""

import math
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Stream
from longtake.core.stages import SCAN
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.logs import log
from longtake.indexer.jobs.messages import Job, JobFinished, Observation
from longtake.indexer.reducer.reducer import Reducer, Supply
from longtake.indexer.worker import Worker
from longtake.query.schemas.streams import State

# A job that a worker dropped is sent again after this long, when a rollout may have ended.
DROPPED_JOB_SECONDS = 10.0

DriverStatus = Literal["working", "done", "source_failed", "caught_up"]
"""A stream's status after a step of its driver.

`source_failed`: the source failed, and all that was recorded is indexed. `caught_up`: the source
was stopped, and all that was recorded is indexed, apart from captions. If the source is not read,
`caught_up` means that FACE and VOICE are done.
"""


@dataclass(frozen=True)
class Holdup:
    """An outage that keeps one stage from running its jobs: its cause, and when it began."""

    stage: str
    cause: str
    since: float
    patience: float
    """How many seconds the outage may last before the stream is shown as `waiting`."""
    dropped: bool = False
    """Whether the worker has given up its job, which must then be sent again."""


class ReadyJob(NamedTuple):
    job: Job
    urgent: bool
    """Whether the job is for a live stream's new footage, and so goes ahead of other work."""


class StreamDriver:
    """Runs one stream's reducer step by step. After an exception, the next step reloads it."""

    def __init__(self, worker: Worker, stream: Stream, plan: Plan, stop: threading.Event) -> None:
        self.caption_slots = worker.models.vlm.concurrency
        """How many caption jobs may be in flight at once."""
        self.holdups: dict[str, Holdup] = {}
        """Each stage's reported outage, kept until a job of that stage finishes."""
        self.reducer: Reducer | None = None
        self.is_loaded = False
        self._worker = worker
        self._stream = stream
        self._plan = plan
        self._stop = stop
        self._retry_wanted = self._has_corrections = False
        self._reissue_at = math.inf
        self._logged_cost: tuple[float, int] | None = None

    def request_retry(self) -> None:
        """Make the next step redo the time ranges that failed or were skipped. Thread-safe."""
        self._retry_wanted = True

    def note_corrections(self) -> None:
        """Make the next step look for new corrections of the transcript. Thread-safe."""
        self._has_corrections = True

    def request_reissue(self) -> None:
        """Make the next step send every unfinished job again, since messages may have been lost."""
        self._reissue_at = -math.inf

    def step(
        self,
        events: Iterable[Observation | Holdup],
        now: float,
        supply: Supply = "coming",
        *,
        source_failed: bool = False,
    ) -> tuple[list[ReadyJob], DriverStatus]:
        """Pass `events` to the reducer, and return the jobs to send and the stream's status."""
        try:
            reducer = self.reducer if self.reducer and self.is_loaded else self._load()
            if self._retry_wanted:
                self._retry(reducer, supply)
            if self._has_corrections:
                self._has_corrections = False  # After a failure, loading the reducer looks again.
                reducer.apply_corrections()
            if now >= self._reissue_at:
                self._reissue_at = math.inf
                reducer.leases.expire()
            for event in events:
                self._observe(reducer, event, now)
            reducer.set_caption_workers(self.caption_slots)
            supply = "lost" if source_failed and supply == "coming" else supply
            jobs = reducer.advance(now, self._stop, supply)
            status = self._status(reducer, supply, source_failed=source_failed)
            self._log_cost(reducer, status)
        except Exception:
            self.is_loaded = False
            raise
        return [ReadyJob(job, reducer.is_urgent(job)) for job in jobs], status

    def delay(
        self, holdups: Collection[Holdup], now: float, *, on_air: bool, source_failed: bool = False
    ) -> tuple[State, str] | None:
        """Return the state and the cause to show for a stream whose stages are held up, or None.

        The state is `waiting` once an outage has lasted its `patience` and blocks all other work,
        and otherwise `indexing`. An outage of SCAN blocks all work, unless the stream is `on_air`.
        """
        stages = [holdup.stage for holdup in holdups]
        is_idle = source_failed or (self.reducer and self.reducer.only_waits_for(stages))
        for holdup in holdups:
            is_blocked = not on_air if holdup.stage == SCAN.name else is_idle
            if is_blocked and now - holdup.since >= holdup.patience:
                return "waiting", holdup.cause
        return next((("indexing", holdup.cause) for holdup in holdups), None)

    def _load(self) -> Reducer:
        worker = self._worker
        stores = worker.archive, worker.clips, worker.index
        limits = self.caption_slots, worker.retention, worker.caption_calls_per_hour
        self.reducer = Reducer(*stores, self._stream, self._plan, *limits)
        self.is_loaded = True
        return self.reducer

    def _status(self, reducer: Reducer, supply: Supply, *, source_failed: bool) -> DriverStatus:
        if reducer.progress.is_all_done and not self._retry_wanted:
            Catalog(self._worker.archive).discard_upload(self._stream.source)
            return "done"
        if source_failed and reducer.is_idle and not self._stop.is_set():
            return "source_failed"
        if supply == "unread" and reducer.is_idle and not self._stop.is_set():
            return "caught_up"
        return "caught_up" if supply == "stopped" and reducer.has_caught_up else "working"

    def _log_cost(self, reducer: Reducer, status: DriverStatus) -> None:
        """Log the captions' cost so far after each hour of footage, and when the work ends."""
        cost, seconds = reducer.state.cost, reducer.state.cost_seconds
        now = seconds // 3600, cost.calls
        hours, calls = self._logged_cost = self._logged_cost or now
        if cost.calls != calls and (now[0] != hours or status != "working"):
            self._logged_cost, name = now, self._stream.name
            log.info("caption_cost", stream=name, seconds=round(seconds), **cost.model_dump())

    def _retry(self, reducer: Reducer, supply: Supply) -> None:
        self._retry_wanted = False  # First, so that a request from another thread is not lost.
        try:
            reducer.retry(only_people=supply == "unread")
        except Exception:
            self._retry_wanted = True
            raise

    def _observe(self, reducer: Reducer, event: Observation | Holdup, now: float) -> None:
        if isinstance(event, Holdup):
            since = self.holdups.get(event.stage, event).since
            self.holdups[event.stage] = replace(event, since=since)
            if event.dropped:
                self._reissue_at = min(self._reissue_at, now + DROPPED_JOB_SECONDS)
        elif self._plan.includes(event.job.recipe):
            if isinstance(event, JobFinished):
                self.holdups.pop(event.job.stage, None)
            reducer.observe(event, now)
