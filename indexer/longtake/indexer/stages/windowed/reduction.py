"""Hands out one windowed stage's jobs, and turns their results into journal entries in order."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from longtake.core import ranges
from longtake.core.schema.journal import Entry, RangesSkipped, WindowEntry
from longtake.core.stages import Stage
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.stages.windowed.protocol import JoinContext, WindowedStage
from longtake.indexer.state.reduction import Reduction

WINDOWS_AHEAD = 16
# A live stream further behind would never catch up.
LIVE_BACKLOG_SECONDS = 1800


@dataclass
class WindowReduction(Reduction):
    """The reducer's part for one windowed stage of one stream."""

    stage: Stage
    code: WindowedStage[Any, Any]
    allows_partial_windows: bool = False
    """Set while no footage is arriving, so that jobs go out for windows only partly recorded."""

    def next_entry(self) -> Entry | None:
        """Return the entry for the first window that is waiting, if its job has come back."""
        for jobs in (self.pending_jobs, self.redo_jobs):
            if (job := next(jobs(), None)) and (entry := self._entry(job, jobs())):
                return entry
        return None

    def pending_jobs(self) -> Iterator[WindowJob]:
        return islice(self._windows(self._state.undone(self.stage)), WINDOWS_AHEAD)

    def redo_jobs(self) -> Iterator[WindowJob]:
        """Yield the windows that an older recipe did, whose results stay until replaced."""
        return islice(self._windows(self._state.to_redo(self.stage)), WINDOWS_AHEAD)

    def is_worth_retrying(self) -> bool:
        done = self._state.done
        skipped = ranges.remove(done.of(self.stage.skipped), 0, self._input_expired_until())
        # With the backlog still full, skipped windows would only be skipped again.
        has_room = not self._is_on_air() or self._backlog() <= LIVE_BACKLOG_SECONDS / 2
        return bool(done.of(self.stage.failed) or (skipped and has_room))

    def _entry(self, job: WindowJob, queue: Iterable[WindowJob]) -> Entry | None:
        if skipped := self._to_skip(job, queue):
            return RangesSkipped(outcome=self.stage.skipped, ranges=skipped)
        if not (finished := self.leases.collect(job)):
            return None
        if result := self._results.get(job, self.code.result_type):
            context = JoinContext(self.view, self.view.index, self._results, self._window)
            entry: WindowEntry = self.code.join(job, result, context)
            return entry.model_copy(update={"early": job.early})
        if finished.problem:
            spans = [(job.start, job.end)]
            return RangesSkipped(outcome=self.stage.failed, ranges=spans, problem=finished.problem)
        return None

    def _to_skip(self, first: WindowJob, queue: Iterable[WindowJob]) -> ranges.Ranges:
        """Return the ranges to skip, because their video has expired or a live stream is behind."""
        if first.start < (until := self._input_expired_until()):
            if self.stage.opt_in:  # It may be switched on after months of video have expired.
                left = [*self._state.undone(self.stage), *self._state.to_redo(self.stage)]
                return ranges.before(ranges.union(left), until)
            expired = (job for job in queue if job.start < until)
            lost = (j for j in expired if self.code.needs_video(j, self.recording, self._results))
            if spans := ranges.union((job.start, job.end) for job in lost):
                return spans
        if self._is_on_air() and self._backlog() > LIVE_BACKLOG_SECONDS:
            waiting = self._windows(self._state.undone(self.stage))
            unsent = islice(waiting, WINDOWS_AHEAD, WINDOWS_AHEAD + 1)
            return [(job.start, job.end) for job in unsent]
        return []

    def _input_expired_until(self) -> float:
        """Return the end of the last window whose input was all deleted with the video."""
        if self.code.uses_keyframes:
            return 0
        gone, size = self._state.expired.video.time, self.code.window_seconds
        recorded = self._state.done.recorded
        is_all = self._state.ending and recorded and gone >= recorded[-1][1]
        # An opt-in stage also skips a window that has lost a part, so that coverage is true.
        edge = math.ceil(gone / size) if self.stage.opt_in else gone // size
        return gone if is_all else edge * size

    def _windows(self, spans: ranges.Ranges) -> Iterator[WindowJob]:
        """Yield each window that overlaps these ranges, as far as their input is ready."""
        size, number = self.code.window_seconds, 0
        scanning = self._state.to_rescan() if self.code.uses_keyframes else []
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
        size, margin = self.code.window_seconds, self.code.margin_seconds
        newest, edge = self._state.done.recorded[-1][1], (number + 1) * size
        return WindowJob(
            stage=self.stage.name,
            stream=self.stream.id,
            recipe=self.recipe,
            number=number,
            start=number * size,
            end=min(edge, newest),
            until=min(edge + margin, newest),
            early=not self._state.ending and edge + margin > newest,
        )

    def _backlog(self) -> float:
        return ranges.length(self._state.backlog_of(self.stage))
