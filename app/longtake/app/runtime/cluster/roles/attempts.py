"""Keeps a cluster's death marks, as empty keys in the archive. Each order starts a new count."""

from contextlib import suppress
from uuid import uuid4

from longtake.app.runtime.common.deaths import IsolationLock, job_attempt, mark_name
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import stream_prefix
from longtake.indexer.jobs.messages import Job, JobFinished
from longtake.indexer.worker import MAX_ATTEMPTS, OUTAGE_ERRORS, Worker, fail_job


def attempts_prefix(stream: str, order: str) -> str:
    return f"{stream_prefix(stream)}/attempts/{order}"


class ArchiveMarks:
    """The death marks of one job or source, as sibling archive keys. `ours` is this process's.

    `stored` holds that key while it may exist. If `tolerant`, archive outages are ignored.
    """

    def __init__(self, archive: Archive, ours: str, stored: set[str], *, tolerant: bool) -> None:
        self._archive = archive
        self._folder = ours.rpartition("/")[0]
        self._ours = ours
        self._stored = stored
        self._left: list[str] = []
        self._tolerated = OUTAGE_ERRORS if tolerant else ()

    def deaths(self) -> int:
        self._left = []
        with suppress(*self._tolerated):
            self._left = [key for key in self._archive.keys(self._folder) if key != self._ours]
        return len(self._left)

    def mark(self) -> None:
        self._stored.add(self._ours)
        with suppress(*self._tolerated):
            self._archive.replace(self._ours, b"")

    def unmark(self) -> None:
        with suppress(*OUTAGE_ERRORS):  # If our mark stays, our own next try does not count it.
            self._archive.delete(self._ours)
            self._stored.discard(self._ours)

    def clear(self) -> None:
        with suppress(*self._tolerated):
            for key in self._left:
                self._archive.delete(key)


def source_marks(archive: Archive, stream: str, order: str) -> ArchiveMarks:
    """Return a source's death marks. They ignore outages, so recording goes on without S3."""
    ours = f"{attempts_prefix(stream, order)}/ingest/{uuid4().hex}"
    return ArchiveMarks(archive, ours, set(), tolerant=True)


class ArchiveDeathCounter:
    """Runs a worker's jobs, keeping a death mark in the archive while each one runs."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._process = uuid4().hex
        self._lock = IsolationLock()
        self._stored: set[str] = set()

    def perform(self, job: Job, order: str) -> JobFinished:
        """Run a job, or fail it if three workers have died on it. After one death it runs alone."""
        ours = f"{attempts_prefix(job.stream, order)}/{mark_name(job.key)}/{self._process}"
        marks = self._marks(ours)
        if (deaths := marks.deaths()) >= MAX_ATTEMPTS:
            return fail_job(job, f"{deaths} workers died on it; see whether they ran out of memory")
        with job_attempt(marks, self._lock, alone=deaths > 0):
            return self._worker.perform(job)

    def withdraw(self) -> None:
        """Delete this worker's death marks, so that the next does not count them as deaths."""
        for ours in self._stored.copy():
            self._marks(ours).unmark()

    def _marks(self, ours: str) -> ArchiveMarks:
        return ArchiveMarks(self._worker.archive, ours, self._stored, tolerant=False)
