"""Hands out one windowed stage's jobs, and turns their results into journal entries in order."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.schema.journal import Entry, RangesSkipped, Recipe, WindowEntry
from longtake.core.schema.streams import Stream
from longtake.core.stages import Stage
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.jobs.leases import Leases
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.windowed.protocol import JoinContext, WindowedStage
from longtake.indexer.state.view import StateView

WINDOWS_AHEAD = 16
# A live stream further behind would never catch up.
LIVE_BACKLOG_SECONDS = 1800


class WindowReduction:
    """The reducer's part for one windowed stage of one stream."""

    def __init__(
        self,
        stage: Stage,
        code: WindowedStage[Any, Any],
        recipe: Recipe,
        stream: Stream,
        recording: RecordingReader,
        index: Index,
        view: StateView,
        leases: Leases,
    ) -> None:
        self.allows_partial_windows = False
        """Set while no footage is coming, so that the last windows do not wait to fill."""
        self._stage = stage
        self._code = code
        self._recipe = recipe
        self._stream = stream
        self._recording = recording
        self._state = view.state
        self._leases = leases
        self._results = ResultStore(recording.archive, stream.id)
        self._context = JoinContext(view, index, self._results, self._window)

    def next_entry(self) -> Entry | None:
        """Return the entry for the first window that is waiting, if its job has come back."""
        for jobs in (self.pending_jobs, self.redo_jobs):
            if (job := next(jobs(), None)) and (entry := self._entry(job, jobs())):
                return entry
        return None

    def pending_jobs(self) -> Iterator[WindowJob]:
        return islice(self._windows(self._state.undone(self._stage)), WINDOWS_AHEAD)

    def redo_jobs(self) -> Iterator[WindowJob]:
        """Yield the windows that an older recipe did, whose results stay until replaced."""
        return islice(self._windows(self._state.to_redo(self._stage)), WINDOWS_AHEAD)

    def is_worth_retrying(self) -> bool:
        done = self._state.done
        skipped = ranges.remove(done.of(self._stage.skipped), 0, self._input_expired_until())
        # With the backlog still full, skipped windows would only be skipped again.
        has_room = not self._is_on_air() or self._backlog() <= LIVE_BACKLOG_SECONDS / 2
        return bool(done.of(self._stage.failed) or (skipped and has_room))

    def _entry(self, job: WindowJob, queue: Iterable[WindowJob]) -> Entry | None:
        if skipped := self._to_skip(job, queue):
            return RangesSkipped(outcome=self._stage.skipped, ranges=skipped)
        if not (finished := self._leases.collect(job)):
            return None
        if result := self._results.get(job, self._code.result_type):
            entry: WindowEntry = self._code.join(job, result, self._context)
            return entry.model_copy(update={"early": job.early})
        if finished.problem:
            spans = [(job.start, job.end)]
            return RangesSkipped(outcome=self._stage.failed, ranges=spans, problem=finished.problem)
        return None

    def _to_skip(self, first: WindowJob, queue: Iterable[WindowJob]) -> ranges.Ranges:
        """Return windows whose video has expired, or one that a live stream has no time for."""
        if first.start < (until := self._input_expired_until()):
            expired = (job for job in queue if job.start < until)
            lost = (j for j in expired if self._code.needs_video(j, self._recording, self._results))
            if spans := ranges.union((job.start, job.end) for job in lost):
                return spans
        if self._is_on_air() and self._backlog() > LIVE_BACKLOG_SECONDS:
            waiting = self._windows(self._state.undone(self._stage))
            unsent = islice(waiting, WINDOWS_AHEAD, WINDOWS_AHEAD + 1)
            return [(job.start, job.end) for job in unsent]
        return []

    def _input_expired_until(self) -> float:
        """Return the end of the last window whose input was all deleted with the video."""
        if self._code.uses_keyframes:
            return 0
        gone, size = self._state.expired.video.time, self._code.window_seconds
        recorded = self._state.done.recorded
        is_all = self._state.ending and recorded and gone >= recorded[-1][1]
        return gone if is_all else gone // size * size

    def _windows(self, spans: ranges.Ranges) -> Iterator[WindowJob]:
        """Yield each window that overlaps these ranges, as far as their input is ready."""
        size, number = self._code.window_seconds, 0
        scanning = self._state.to_rescan() if self._code.uses_keyframes else []
        for start, end in spans:
            first = max(number, int(start // size))
            for number in range(first, math.ceil(end / size)):
                job = self._window(number)
                if job.early and not self.allows_partial_windows:
                    return
                if ranges.within([(job.start, job.end)], scanning):
                    return
                yield job
            number = math.ceil(end / size)

    def _window(self, number: int) -> WindowJob:
        size, margin = self._code.window_seconds, self._code.margin_seconds
        newest, edge = self._state.done.recorded[-1][1], (number + 1) * size
        return WindowJob(
            stage=self._stage.name,
            stream=self._stream.id,
            recipe=self._recipe.key,
            number=number,
            start=number * size,
            end=min(edge, newest),
            until=min(edge + margin, newest),
            early=not self._state.ending and edge + margin > newest,
        )

    def _backlog(self) -> float:
        return ranges.length(self._state.done.waiting_for(self._stage))

    def _is_on_air(self) -> bool:
        return self._stream.live and not self._state.ending
