"""Threads that run one stage's jobs, most urgent first, and wait out outages."""

import heapq
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from structlog.contextvars import bound_contextvars

from longtake.core.errors import LongtakeError, RateLimited, Stopped, Unavailable
from longtake.core.models.scheduler import CONCURRENT_CALLS, model_priority
from longtake.core.priority import Priority
from longtake.core.stages import StageName
from longtake.core.telemetry.heartbeat import monitored
from longtake.core.telemetry.logs import get_logger
from longtake.core.telemetry.metrics import stage_waiting
from longtake.indexer.jobs.messages import Job, JobFinished
from longtake.indexer.worker import OUTAGE_ERRORS, Worker, fail_job

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0
_LONGEST_ASKED_PAUSE_SECONDS = 3600.0
# Long enough for a limit by the minute to lift, and short of one by the day.
_RATE_LIMIT_PATIENCE_SECONDS = 300.0

log = get_logger()
_arrivals = count()


@dataclass(frozen=True, eq=False)
class JobOwner:
    """The stream that a job is for."""

    name: str
    stop: threading.Event
    perform: Callable[[Job], JobFinished]
    deliver: Callable[[JobFinished], None]


@dataclass(frozen=True)
class Outage:
    since: float
    cause: str
    rate_limited: bool

    def patience(self, usual: float) -> float:
        """How many seconds to sit it out, before a stream counts as waiting."""
        return _RATE_LIMIT_PATIENCE_SECONDS if self.rate_limited else usual


@dataclass(frozen=True, order=True)
class _Ticket:
    urgency: Priority
    arrival: int
    job: Job = field(compare=False)
    sender: JobOwner = field(compare=False)


def job_priority(job: Job, *, live: bool) -> Priority:
    return Priority[f"{'LIVE' if live else 'FILE'}_{job.stage.upper()}"]


def threads_for(stage: StageName, worker: Worker) -> int:
    if stage == "caption":
        return worker.models.vlm.concurrency
    # With a scan always waiting for its turn, no later stage gets in while one is being stored.
    return CONCURRENT_CALLS + 1 if stage == "scan" else 1


class JobPool:
    def __init__(self, stage: str, threads: int) -> None:
        self.outage: Outage | None = None
        self._stage = stage
        self._changed = threading.Condition()
        self._queue: list[_Ticket] = []
        self._held: set[tuple[JobOwner, str]] = set()
        self._running: list[JobOwner] = []
        self._paused_until = 0.0
        self._closed = False
        stage_waiting.labels(stage).set_function(lambda: self.outage is not None)
        for _ in range(threads):
            threading.Thread(target=self._work, name=stage, daemon=True).start()

    def submit(self, job: Job, urgency: Priority, sender: JobOwner) -> None:
        with self._changed:
            if (sender, job.key) not in self._held:
                self._held.add((sender, job.key))
                heapq.heappush(self._queue, _Ticket(urgency, next(_arrivals), job, sender))
                self._changed.notify_all()

    def try_again_now(self) -> None:
        with self._changed:
            self.outage, self._paused_until = None, 0.0
            self._changed.notify_all()

    def wait_idle(self, sender: JobOwner, deadline: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: sender not in self._running, deadline - time.monotonic())

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self) -> None:
        while ticket := self._take():
            sender, finished, outage = ticket.sender, None, None
            try:
                with (
                    bound_contextvars(stream=sender.name, stage=self._stage),
                    model_priority(ticket.urgency, sender.stop),
                    monitored(),
                ):
                    finished = None if sender.stop.is_set() else sender.perform(ticket.job)
            except Stopped:
                log.debug("job_stopped", stream=sender.name, job=ticket.job.key)
            except OUTAGE_ERRORS as error:
                outage = error
            except Exception as error:
                log.exception("job_died", stream=sender.name, job=ticket.job.key)
                finished = fail_job(ticket.job, repr(error))
            with self._changed:
                self._running.remove(sender)
                if outage and not sender.stop.is_set():
                    self._pause(outage)
                    heapq.heappush(self._queue, ticket)
                else:
                    self._held.remove((sender, ticket.job.key))
                if finished and self.outage:
                    log.info("stage_resumed", stage=self._stage)
                    self.try_again_now()
                elif not (self._queue or self._running):  # Nothing is left to wait.
                    self.try_again_now()
                self._changed.notify_all()
            if finished:
                sender.deliver(finished)

    def _take(self) -> _Ticket | None:
        with self._changed:
            while not self._closed:
                pause = self._paused_until - time.monotonic()
                # During an outage one job at a time finds out whether it is over.
                if self._queue and pause <= 0 and not (self.outage and self._running):
                    ticket = heapq.heappop(self._queue)
                    self._running.append(ticket.sender)
                    return ticket
                self._changed.wait(pause if pause > 0 else None)
            return None

    def _pause(self, error: LongtakeError) -> None:
        now, cause = time.monotonic(), str(error)
        if self.outage is None:
            log.warning("stage_waiting", stage=self._stage, cause=cause)
        since = self.outage.since if self.outage else now
        self.outage = Outage(since, cause, isinstance(error, RateLimited))
        usual = min(max(now - since, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
        asked = error.delay if isinstance(error, Unavailable) else None
        self._paused_until = now + max(usual, min(asked or 0, _LONGEST_ASKED_PAUSE_SECONDS))
