"""Keeps the embedded runtime's death marks, as files beside the archive.

A kill by the user looks the same as an out-of-memory kill, but a job that crashes the process does
so at the same point each time. So a mark records that point, as the number of files that its job
has stored. The mark is removed while the job stores a file.
"""

import time
from collections import defaultdict
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from longtake.app.runtime.common.deaths import IsolationLock, job_attempt, mark_name
from longtake.core.config.settings import Settings
from longtake.core.errors import LongtakeError
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import ClipSource, RecordingReader
from longtake.indexer.jobs.messages import Job, JobFinished
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.worker import MAX_ATTEMPTS, Worker, fail_job

# This many deaths fail a job even if they came at different points.
_MOST_DEATHS = 2 * MAX_ATTEMPTS
# Lets the rest of the process go idle before a job's last try.
_SETTLE_SECONDS = 2.0


class FileMarks:
    """The death marks of one job or source, as files. On a full disk, work goes on with no mark."""

    def __init__(self, ours: Path, left: list[Path]) -> None:
        self._ours = ours
        self._left = left

    def deaths(self) -> int:
        return len(self._left)

    def is_deadly(self) -> bool:
        """Say whether to give up on a job: 3 deaths with the last two at the same point, or 6."""
        if self.deaths() < MAX_ATTEMPTS:
            return False
        points = {path.read_bytes() for path in self._left[-2:]}
        return len(points) == 1 or self.deaths() >= _MOST_DEATHS

    def mark(self, writes: int = 0) -> None:
        with suppress(OSError):
            self._ours.parent.mkdir(exist_ok=True)
            self._ours.write_text(str(writes))

    def unmark(self) -> None:
        self._ours.unlink(missing_ok=True)

    def clear(self, keep: int = 0) -> None:
        while len(self._left) > keep:
            self._left.pop(0).unlink(missing_ok=True)


class _MarkingArchive(Archive):
    """Wraps the archive for one job, and counts in its death mark each file that the job stores."""

    def __init__(self, archive: Archive, marks: FileMarks) -> None:
        vars(self).update(vars(archive))
        self._marks, self._stored = marks, count(1)

    def create(self, key: str, content: bytes | BaseModel) -> bool:
        self._marks.unmark()
        created = super().create(key, content)
        interruptible_sleep(0)  # Raises if the job was stopped: a mark could outlast `withdraw`.
        self._marks.mark(next(self._stored))
        return created


@dataclass(frozen=True)
class _MarkingClips:
    """Wraps the clip source for one job, so that its keyframes are stored by `_MarkingArchive`."""

    clips: ClipSource
    archive: Archive

    def open(self, stream: str) -> RecordingReader:
        recording = copy(self.clips.open(stream))
        recording.archive = self.archive
        return recording


class FileDeathCounter:
    """Runs each job with a death mark on disk. Any mark found at start-up counts as one death."""

    def __init__(self, settings: Settings, worker: Worker) -> None:
        self.lock = IsolationLock()
        self._folder = settings.home / "attempts"
        self.use_worker(settings, worker)
        self._suffix = f".{time.time_ns():020d}"
        self._left: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(self._folder.glob("*")):
            self._left[path.stem].append(path)

    def use_worker(self, settings: Settings, worker: Worker) -> None:
        self._has_endpoint = bool(settings.vlm)
        self._worker = worker

    def marks(self, stream: str, work: str) -> FileMarks:
        name = f"{stream}-{mark_name(work)}"
        return FileMarks(self._folder / f"{name}{self._suffix}", self._left.get(name, []))

    def perform(self, job: Job) -> JobFinished:
        """Run a job, or fail it if it keeps killing the process. After two deaths it runs alone."""
        marks = self.marks(job.stream, job.key)
        archive = _MarkingArchive(self._worker.archive, marks)
        if marks.is_deadly() and not ResultStore(archive, job.stream).has(job):
            return fail_job(
                job,
                f"longtake died {marks.deaths()} times on a job of {job.stage.upper()}; see "
                "whether it ran out of memory, then retry the stream",
            )
        alone = marks.deaths() >= MAX_ATTEMPTS - 1
        clips = _MarkingClips(self._worker.clips, archive)
        with job_attempt(marks, self.lock, alone=alone, prepare=lambda: self._prepare(job)):
            return replace(self._worker, archive=archive, clips=clips).perform(job)

    def allow(self, stream: str, tries: int) -> None:
        """Delete old death marks, to leave a stream's source and jobs at least `tries` tries."""
        for name, left in self._left.items():
            if name.startswith(stream):
                FileMarks(self._folder, left).clear(keep=MAX_ATTEMPTS - tries)

    def forget(self, stream: str) -> None:
        """Delete the death marks that earlier processes left for a finished or removed stream."""
        self.allow(stream, MAX_ATTEMPTS)

    def withdraw(self) -> None:
        """Delete this process's death marks, so that a clean exit is not counted as a death."""
        for path in self._folder.glob(f"*{self._suffix}"):
            path.unlink(missing_ok=True)

    def _prepare(self, job: Job) -> None:
        """Load a job's models before its death mark is stored, as a user may kill a slow load."""
        for model in self._worker.models_for(job.stage, has_endpoint=self._has_endpoint):
            with suppress(LongtakeError):  # The job reports it, if it needs that model.
                model.load()
        interruptible_sleep(_SETTLE_SECONDS)
