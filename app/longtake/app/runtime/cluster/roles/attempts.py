"""Counts the workers that died on a job, so that one bad clip cannot kill them all for ever."""

from contextlib import suppress
from hashlib import sha256
from uuid import uuid4

from longtake.app.runtime.common.deaths import IsolationLock
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import stream_prefix
from longtake.core.telemetry.heartbeat import beat
from longtake.indexer.jobs.messages import Job, JobFinished
from longtake.indexer.worker import MAX_ATTEMPTS, OUTAGE_ERRORS, Worker, fail_job


class Attempts:
    """A worker leaves a mark in the archive while it runs a job. A dead one's mark stays."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._archive: Archive = worker.archive
        self._process = uuid4().hex
        self._marks: set[str] = set()
        self._gate = IsolationLock()

    def perform(self, job: Job, order: str) -> JobFinished:
        """Each order starts the count again."""
        name = sha256(job.key.encode()).hexdigest()[:24]
        folder = f"{stream_prefix(job.stream)}/attempts/{order}/{name}"
        ours = f"{folder}/{self._process}"
        deaths = [key for key in self._archive.keys(folder) if key != ours]
        if len(deaths) >= MAX_ATTEMPTS:
            return fail_job(
                job, f"{len(deaths)} workers died on it; see whether they ran out of memory"
            )
        # A suspect runs alone, so that the jobs beside it do not share the blame again.
        with self._gate.passed(alone=bool(deaths), check=beat):
            interruptible_sleep(
                0
            )  # If it was stopped while it waited, a mark might outlast `withdraw`.
            self._marks.add(ours)
            try:
                self._archive.replace(ours, b"")
                finished = self._worker.perform(job)
            finally:
                self._unmark(ours)
        for key in deaths:
            self._archive.delete(key)
        return finished

    def withdraw(self) -> None:
        """Leaving on request is not a death."""
        for key in self._marks.copy():
            self._unmark(key)

    def _unmark(self, key: str) -> None:
        with suppress(*OUTAGE_ERRORS):  # It is our own mark, so our next try does not count it.
            self._archive.delete(key)
            self._marks.discard(key)


class ArchiveMarks:
    """Those of the workers that read one source. A live one is read on while S3 is down."""

    def __init__(self, archive: Archive, stream: str, order: str) -> None:
        self._archive = archive
        self._folder = f"{stream_prefix(stream)}/attempts/{order}/ingest"
        self._ours = f"{self._folder}/{uuid4().hex}"

    def deaths(self) -> int:
        with suppress(*OUTAGE_ERRORS):
            return len(self._left())
        return 0

    def mark(self) -> None:
        with suppress(*OUTAGE_ERRORS):
            self._archive.replace(self._ours, b"")

    def unmark(self) -> None:
        with suppress(*OUTAGE_ERRORS):
            self._archive.delete(self._ours)

    def clear(self) -> None:
        with suppress(*OUTAGE_ERRORS):
            self._archive.delete_all(self._left())

    def _left(self) -> list[str]:
        return [key for key in self._archive.keys(self._folder) if key != self._ours]
