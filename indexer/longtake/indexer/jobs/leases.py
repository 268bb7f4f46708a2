"""Which jobs are out, and which have come back. Lost on a restart, at the cost of a reissue."""

from collections.abc import Callable
from typing import NamedTuple

from longtake.indexer.jobs.messages import Job, JobFinished

# Reissuing a job that is merely slow does no harm: its worker knows it, and takes it once.
LEASE_SECONDS = 60
LONGEST_LEASE_SECONDS = 600


class _Lease(NamedTuple):
    deadline: float
    seconds: float
    job: Job


class Leases:
    def __init__(self) -> None:
        self._out: dict[str, _Lease] = {}
        self._finished: dict[str, JobFinished] = {}

    def grant(self, job: Job, now: float) -> bool:
        """Say whether a job needs sending: it never was, or it is overdue."""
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
        self._out = {key: _Lease(0, 0, lease.job) for key, lease in self._out.items()}

    def forget(self, is_unwanted: Callable[[Job], bool]) -> None:
        self._out = {k: each for k, each in self._out.items() if not is_unwanted(each.job)}
        self._finished = {
            k: each for k, each in self._finished.items() if not is_unwanted(each.job)
        }

    def clear(self) -> None:
        self._out.clear()
        self._finished.clear()

    @property
    def any_out(self) -> bool:
        return bool(self._out)

    @property
    def stages_out(self) -> set[str]:
        return {lease.job.stage for lease in self._out.copy().values()}

    def is_out(self, job: Job) -> bool:
        return job.key in self._out

    def is_finished(self, job: Job) -> bool:
        return job.key in self._finished

    def collect(self, job: Job) -> JobFinished | None:
        return self._finished.pop(job.key, None)
