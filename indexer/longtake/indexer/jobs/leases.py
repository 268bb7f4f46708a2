"""Tracks the jobs that were sent and those that came back, in memory, to resend overdue ones."""

from collections.abc import Callable
from typing import NamedTuple

from longtake.indexer.jobs.messages import Job, JobFinished

# Reissuing a job that is merely slow does no harm: its worker ignores the duplicate.
LEASE_SECONDS = 60
LONGEST_LEASE_SECONDS = 600


class _Lease(NamedTuple):
    deadline: float
    seconds: float
    job: Job


class Leases:
    """One stream's outstanding jobs. After a restart it is empty, so they are all sent again."""

    def __init__(self) -> None:
        self._out: dict[str, _Lease] = {}
        self._finished: dict[str, JobFinished] = {}

    def grant(self, job: Job, now: float) -> bool:
        """Lease a job that was never sent or is overdue, and say whether it needs sending."""
        lease = self._out.get(job.key, _Lease(now, 0, job))
        if job.key in self._finished or lease.deadline > now:
            return False
        seconds = min(max(2 * lease.seconds, LEASE_SECONDS), LONGEST_LEASE_SECONDS)
        self._out[job.key] = _Lease(now + seconds, seconds, job)
        return True

    def finish(self, finished: JobFinished) -> None:
        self._out.pop(finished.job.key, None)
        if finished.problem is None or finished.job.key not in self._finished:
            self._finished[finished.job.key] = finished

    def expire(self) -> None:
        """Mark every outstanding job as overdue, so it is resent in case a message was lost."""
        self._out = {key: _Lease(0, 0, lease.job) for key, lease in self._out.items()}

    def forget(self, is_unwanted: Callable[[Job], bool]) -> None:
        self._out = {key: lease for key, lease in self._out.items() if not is_unwanted(lease.job)}
        self._finished = {
            key: reply for key, reply in self._finished.items() if not is_unwanted(reply.job)
        }

    @property
    def stages_out(self) -> set[str]:
        return {lease.job.stage for lease in self._out.copy().values()}

    def is_out(self, job: Job) -> bool:
        return job.key in self._out

    def is_finished(self, job: Job) -> bool:
        return job.key in self._finished

    def collect(self, job: Job) -> JobFinished | None:
        return self._finished.pop(job.key, None)
