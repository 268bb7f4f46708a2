"""The job pool: threads that run each stage's jobs by priority, and retry them through outages."""

import heapq
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count

from structlog.contextvars import bound_contextvars

from longtake.app.runtime.common.driver import Holdup
from longtake.core.errors import RateLimited, Stopped
from longtake.core.models.scheduler import CONCURRENT_CALLS, model_priority
from longtake.core.priority import Priority
from longtake.core.retry import Backoff, Retry
from longtake.core.stages import BY_NAME, CAPTION, SCAN
from longtake.core.telemetry.heartbeat import monitored
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import stage_waiting
from longtake.indexer.jobs.messages import Job, JobFinished
from longtake.indexer.worker import OUTAGE_ERRORS, Worker, fail_job

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0
_LONGEST_ASKED_PAUSE_SECONDS = 3600.0
# Long enough to wait out a per-minute rate limit, but not a daily one.
_RATE_LIMIT_PATIENCE_SECONDS = 300.0

_arrivals = count()


@dataclass(frozen=True, eq=False)
class JobOwner:
    """The submitter of a job: its callbacks to run it and take the outcome, and its stop event."""

    stream_name: str
    stop: threading.Event
    perform: Callable[[Job], JobFinished]
    deliver: Callable[[JobFinished], None]


@dataclass(frozen=True, order=True)
class _QueuedJob:
    priority: Priority
    arrival: int
    job: Job = field(compare=False)
    owner: JobOwner = field(compare=False)


@dataclass
class _StageQueue:
    stage: str
    waiting: list[_QueuedJob] = field(default_factory=list)
    running: list[JobOwner] = field(default_factory=list)
    outage: Retry | None = None
    paused_until: float = 0.0
    at_once: int = 0
    started: int = 0
    """The number of threads, which stay when `at_once` falls."""

    def has_outage(self) -> bool:
        return self.outage is not None

    def pause(self, error: Exception) -> None:
        if self.outage is None:
            log.warning("stage_waiting", stage=self.stage, cause=str(error))
            delays = FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS, _LONGEST_ASKED_PAUSE_SECONDS
            self.outage = Retry(Backoff(*delays))
        self.paused_until = time.monotonic() + self.outage.record_failure(error)

    def resume(self) -> None:
        self.outage, self.paused_until = None, 0.0


def threads_for(stage: str, worker: Worker) -> int:
    """Return how many jobs of a stage one process runs at once."""
    if stage == CAPTION.name:
        return worker.models.vlm.concurrency
    # A spare thread keeps a scan queued for the models, so that lower priorities cannot cut in.
    return CONCURRENT_CALLS + 1 if stage == SCAN.name else 1


class JobPool:
    """Runs jobs, with a separate queue and threads for each stage so that none blocks another."""

    def __init__(self, threads: Mapping[str, int]) -> None:
        self._changed = threading.Condition()
        self._queues = {stage: _StageQueue(stage) for stage in threads}
        self._submitted: set[tuple[JobOwner, str]] = set()
        self._closed = False
        for stage, queue in self._queues.items():
            stage_waiting.labels(stage).set_function(queue.has_outage)
            self.set_threads(stage, threads[stage])

    def set_threads(self, stage: str, threads: int) -> None:
        """Set how many of a stage's jobs may run at once."""
        with self._changed:
            queue = self._queues[stage]
            for _ in range(queue.started, threads):
                threading.Thread(target=self._work, args=(queue,), name=stage, daemon=True).start()
            queue.at_once, queue.started = threads, max(queue.started, threads)
            self._changed.notify_all()

    def submit(self, job: Job, owner: JobOwner, *, urgent: bool) -> None:
        """Queue a job, unless this owner already has it queued or running."""
        stage = BY_NAME[job.stage]
        priority = stage.live_priority if urgent else stage.file_priority
        with self._changed:
            if (owner, job.key) not in self._submitted:
                self._submitted.add((owner, job.key))
                queued = _QueuedJob(priority, next(_arrivals), job, owner)
                heapq.heappush(self._queues[job.stage].waiting, queued)
                self._changed.notify_all()

    def holdups(self, patience: float) -> list[Holdup]:
        """Return a `Holdup` per stage in an outage, with `patience`, or more for a rate limit."""
        with self._changed:
            found = []
            for stage, queue in self._queues.items():
                if outage := queue.outage:
                    is_limit = isinstance(outage.error, RateLimited)
                    allowed = _RATE_LIMIT_PATIENCE_SECONDS if is_limit else patience
                    found.append(Holdup(stage, str(outage.error), outage.since, allowed))
            return found

    def try_again_now(self) -> None:
        with self._changed:
            for queue in self._queues.values():
                queue.resume()
            self._changed.notify_all()

    def wait_idle(self, owner: JobOwner, deadline: float) -> None:
        """Wait until none of this owner's jobs is running, or until the deadline."""
        with self._changed:
            self._changed.wait_for(
                lambda: not any(owner in queue.running for queue in self._queues.values()),
                deadline - time.monotonic(),
            )

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self, queue: _StageQueue) -> None:
        while queued := self._take(queue):
            job, owner, finished, outage = queued.job, queued.owner, None, None
            try:
                with (
                    bound_contextvars(stream=owner.stream_name, stage=queue.stage),
                    model_priority(queued.priority, owner.stop),
                    monitored(),
                ):
                    finished = None if owner.stop.is_set() else owner.perform(job)
            except Stopped:
                log.debug("job_stopped", stream=owner.stream_name, job=job.key)
            except OUTAGE_ERRORS as error:
                outage = error
            except Exception as error:
                log.exception("job_died", stream=owner.stream_name, job=job.key)
                finished = fail_job(job, repr(error))
            with self._changed:
                queue.running.remove(owner)
                if outage and not owner.stop.is_set():
                    queue.pause(outage)
                    heapq.heappush(queue.waiting, queued)
                else:
                    self._submitted.remove((owner, job.key))
                if finished and queue.outage:
                    log.info("stage_resumed", stage=queue.stage)
                if finished or not (queue.waiting or queue.running):
                    queue.resume()
                self._changed.notify_all()
            if finished:
                owner.deliver(finished)

    def _take(self, queue: _StageQueue) -> _QueuedJob | None:
        with self._changed:
            while not self._closed:
                pause = queue.paused_until - time.monotonic()
                # During an outage, one job at a time finds out whether it is over.
                at_once = 1 if queue.outage else queue.at_once
                if queue.waiting and pause <= 0 and len(queue.running) < at_once:
                    queued = heapq.heappop(queue.waiting)
                    queue.running.append(queued.owner)
                    return queued
                self._changed.wait(pause if pause > 0 else None)
            return None
