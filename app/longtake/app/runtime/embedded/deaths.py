"""Counts the processes that died on a job, so that one bad clip cannot kill each new one.

A kill by the user looks like one for want of memory. But a job that kills does so at the same
point of its own work each time. So a mark says how many files its job has stored, and is lifted
while it stores one.
"""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from longtake.app.runtime.common.deaths import IsolationLock
from longtake.core.config.settings import Settings
from longtake.core.errors import LongtakeError
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.storage.archive import Archive
from longtake.indexer.jobs.messages import Job, JobFinished
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.worker import MAX_ATTEMPTS, Worker, fail_job

# Even if they came at different points.
_MOST_DEATHS = 2 * MAX_ATTEMPTS
# Lets the rest of the process come to rest before a job's last try.
_SETTLE_SECONDS = 2.0


class FileMarks:
    """One piece of work's marks. A disk that has no room for them holds nothing up."""

    def __init__(self, ours: Path, left: list[Path]) -> None:
        self._ours = ours
        self._left = left

    def deaths(self) -> int:
        return len(self._left)

    def is_deadly(self) -> bool:
        if self.deaths() < MAX_ATTEMPTS:
            return False
        points = {each.read_bytes() for each in self._left[-2:]}
        return len(points) == 1 or self.deaths() >= _MOST_DEATHS

    def mark(self, writes: int = 0) -> None:
        with suppress(OSError):
            self._ours.parent.mkdir(exist_ok=True)
            self._ours.write_text(str(writes))

    def unmark(self) -> None:
        self._ours.unlink(missing_ok=True)

    def clear(self, but_for: int = 0) -> None:
        while len(self._left) > but_for:
            self._left.pop(0).unlink(missing_ok=True)


class _MarkingArchive(Archive):
    """An archive as one job uses it."""

    def __init__(self, archive: Archive, marks: FileMarks) -> None:
        vars(self).update(vars(archive))
        self._marks, self._stored = marks, count(1)

    def create(self, key: str, content: bytes | BaseModel) -> bool:
        self._marks.unmark()
        created = super().create(key, content)
        interruptible_sleep(0)  # If it has been stopped, a mark might outlast `withdraw`.
        self._marks.mark(next(self._stored))
        return created


class Deaths:
    """For the sole owner of a library's folder, to whom every mark found there is a death."""

    def __init__(self, settings: Settings, worker: Worker) -> None:
        self.gate = IsolationLock()
        self._folder = settings.home / "attempts"
        self._has_endpoint = bool(settings.vlm)
        self._worker = worker
        self._process = f".{time.time_ns():020d}"
        self._left: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(self._folder.glob("*")):
            self._left[path.stem].append(path)

    def marks(self, stream: str, work: str) -> FileMarks:
        name = f"{stream}-{sha256(work.encode()).hexdigest()[:24]}"
        return FileMarks(self._folder / f"{name}{self._process}", self._left.get(name, []))

    def perform(self, job: Job) -> JobFinished:
        marks = self.marks(job.stream, job.key)
        archive = self._worker.archive
        if marks.is_deadly() and not ResultStore(archive, job.stream).has(job):
            return fail_job(
                job,
                f"longtake died {marks.deaths()} times on a job of {job.stage.upper()}; see "
                "whether it ran out of memory, then retry the stream",
            )
        # Alone, the jobs beside it do not share the blame.
        alone = marks.deaths() >= MAX_ATTEMPTS - 1
        worker = replace(self._worker, archive=_MarkingArchive(archive, marks))
        with self.gate.passed(alone=alone, check=lambda: interruptible_sleep(0)):
            if alone:
                self._load_models(job)
            interruptible_sleep(_SETTLE_SECONDS if alone else 0)
            marks.mark()
            try:
                finished = worker.perform(job)
            finally:
                marks.unmark()
        marks.clear()
        return finished

    def allow(self, stream: str, tries: int) -> None:
        """Give each piece of a stream's work at least this many more tries."""
        for name, left in self._left.items():
            if name.startswith(stream):
                FileMarks(self._folder, left).clear(but_for=MAX_ATTEMPTS - tries)

    def forget(self, stream: str) -> None:
        """Clear all the marks of a stream that is finished or removed."""
        self.allow(stream, MAX_ATTEMPTS)

    def withdraw(self) -> None:
        """Leaving on request is not a death."""
        for path in self._folder.glob(f"*{self._process}"):
            path.unlink(missing_ok=True)

    def _load_models(self, job: Job) -> None:
        """Loading takes long enough for an impatient user to end the process meanwhile."""
        for model in self._worker.models_for(job.stage, has_endpoint=self._has_endpoint):
            with suppress(LongtakeError):  # The job says so, if it needs that model.
                model.load()
