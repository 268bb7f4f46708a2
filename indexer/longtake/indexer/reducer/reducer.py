"""The reducer, which turns one stream's job results into its journal and picks the next jobs."""

import threading
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Literal

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.schema.journal import Entry, Plan, Planned, RangesSkipped
from longtake.core.schema.progress import Progress
from longtake.core.schema.retention import Retention
from longtake.core.schema.streams import Stream
from longtake.core.stages import BY_NAME, WINDOWED
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import ClipSource
from longtake.indexer.entities.naming import NameReduction
from longtake.indexer.jobs.leases import Leases
from longtake.indexer.jobs.messages import (
    CaptionJob,
    Job,
    JobFinished,
    Observation,
    ScanJob,
    VerdictJob,
    WindowJob,
)
from longtake.indexer.journal.writer import JournalWriter
from longtake.indexer.retention.expiry import Expiry
from longtake.indexer.stages.caption.budget import CaptionBudget
from longtake.indexer.stages.caption.reduction import CaptionReduction
from longtake.indexer.stages.registry import WINDOWED_STAGES
from longtake.indexer.stages.scan.reduction import SceneReduction
from longtake.indexer.stages.windowed.reduction import WindowReduction

Supply = Literal["coming", "lost", "stopped"]
"""Whether footage is still arriving. After "stopped", no caption jobs or redo jobs are sent."""

# A live source that gives no clip for this long, and for three clips' length, counts as lost.
QUIET_SECONDS = 15.0


class Reducer:
    """The only writer of a stream's scenes, entities and coverage. It calls no model.

    Call `observe` for each message about a job, then `advance`, and send the jobs that it returns.
    After an exception, make a new one: all that matters is in the archive.
    """

    def __init__(
        self,
        archive: Archive,
        clips: ClipSource,
        index: Index,
        stream: Stream,
        plan: Plan,
        caption_workers: int,
        retention: Retention,
        calls_per_hour: int | None = None,
    ) -> None:
        self._plan = plan
        self._is_live = stream.live
        self._quiet_seconds = max(QUIET_SECONDS, 3 * stream.clip_seconds)
        self._last_clip: tuple[int, float] | None = None
        self._writer = writer = JournalWriter(archive, index, stream.id)
        self.state = writer.state
        self.leases = Leases()
        self._recording = clips.open(stream.id)
        while self.state.plan != plan:
            self._replan()
        self._expiry = Expiry(clips, stream, writer, retention.of(stream))
        shared = stream, self._recording, writer, self.leases
        self._scenes = SceneReduction(*shared, plan.scan.key)
        self._windowed = [
            WindowReduction(*shared, recipe.key, stage, WINDOWED_STAGES[stage.name])
            for stage in WINDOWED
            if (recipe := plan.recipe(stage.name))
        ]
        budget = CaptionBudget(calls_per_hour, self.state) if calls_per_hour else None
        self._captions = plan.caption and CaptionReduction(
            *shared, plan.caption.key, plan.scan.key, caption_workers, budget
        )
        self._names = NameReduction(writer)
        self._later: list[WindowReduction | CaptionReduction] = [*self._windowed]
        self._later += [self._captions] if self._captions else []

    @property
    def progress(self) -> Progress:
        return self.state.progress()

    def only_waits_for(self, stages: Collection[str]) -> bool:
        """Say whether the stream is fully scanned, and all outstanding jobs are of these stages."""
        state = self.state
        scanned = state.ending is not None and state.next_clip == state.clips_cut
        return scanned and self.leases.stages_out <= set(stages)

    @property
    def is_idle(self) -> bool:
        return not self.leases.stages_out

    @property
    def has_caught_up(self) -> bool:
        """Say whether SCAN and every windowed stage have dealt with all that is recorded."""
        planned = (stage for stage in WINDOWED if self._plan.recipe(stage.name))
        return not (self._scenes.has_new_clip() or any(map(self.state.undone, planned)))

    def is_urgent(self, job: Job) -> bool:
        """Say whether a job has priority: on a live stream, new footage and all captions do."""
        state = self.state
        if not self._is_live or isinstance(job, CaptionJob | VerdictJob):
            return self._is_live
        if isinstance(job, ScanJob):
            return job.clip >= state.clips_cut
        return bool(ranges.within([(job.start, job.end)], state.undone(BY_NAME[job.stage])))

    def set_caption_workers(self, count: int) -> None:
        if self._captions:
            self._captions.workers = count

    def retry(self) -> None:
        """Have `advance` send jobs again for the ranges that failed or were skipped."""
        if self.state.done.scan_failed or any(part.is_worth_retrying() for part in self._later):
            self._replan()

    def observe(self, observation: Observation, now: float) -> None:
        job = observation.job
        unreduced = isinstance(job, ScanJob) and job.clip >= self.state.clips_cut
        if not isinstance(observation, JobFinished):
            if unreduced:
                self.leases.grant(job, now)
        elif unreduced or self.leases.is_out(job):
            self.leases.finish(observation)

    def advance(
        self, now: float, stop: threading.Event | None = None, supply: Supply = "coming"
    ) -> list[Job]:
        """Reduce whatever has come in, and return the jobs to send."""
        while (entry := self._next_entry()) or self._expire():
            if entry and not self._writer.commit(entry):
                self.leases.forget(lambda _: True)
            if isinstance(entry, RangesSkipped):
                self.leases.forget(self._is_unwanted)
            if stop and stop.is_set():
                return []
        if any(reduction.allows_partial_windows for reduction in self._windowed):
            self.leases.forget(self._is_outgrown)
        is_quiet = self._is_quiet(now) or supply != "coming"
        allows_partial_windows = is_quiet and not self._scenes.has_new_clip()
        for reduction in self._windowed:
            reduction.allows_partial_windows = allows_partial_windows
        wanted: list[Job] = list(self._scenes.pending_jobs())
        wanted += (job for reduction in self._windowed for job in reduction.pending_jobs())
        if supply != "stopped":
            wanted += self._redo_jobs()
            wanted += self._captions.pending_jobs() if self._captions else ()
        return [job for job in wanted if self.leases.grant(job, now)]

    def _replan(self) -> None:
        since, until = self.state.expired.everything.time, self.state.gaps_listed_from
        span = ranges.add([], since, until)
        gaps = ranges.minus(span, self._recording.recorded_after(since, until)) if span else []
        self._writer.commit(Planned(plan=self._plan, gaps=gaps))

    def _is_quiet(self, now: float) -> bool:
        if self._last_clip is None or self._last_clip[0] != self.state.clips_cut:
            self._last_clip = (self.state.clips_cut, now)
        return self._is_live and now - self._last_clip[1] >= self._quiet_seconds

    def _redo_jobs(self) -> Iterator[Job]:
        """Return jobs that replace old results: one at a time if live, so new footage keeps up."""
        jobs = chain[Job](*(part.redo_jobs() for part in self._windowed), self._scenes.redo_jobs())
        return islice(jobs, 1) if self._is_live and not self.state.ending else jobs

    def _next_entry(self) -> Entry | None:
        entries = (part.next_entry() for part in (self._scenes, self._names, *self._later))
        return next(filter(None, entries), None)

    def _is_outgrown(self, job: Job) -> bool:
        """Say whether a job is for a partly recorded window that has since grown or ended."""
        if not (isinstance(job, WindowJob) and job.early):
            return False
        return self.state.ending is not None or job.until < self.state.done.recorded[-1][1]

    def _expire(self) -> bool:
        if expired := self._expiry.step():
            self.leases.forget(self._is_unwanted)
        return expired

    def _is_unwanted(self, job: Job) -> bool:
        if isinstance(job, ScanJob):
            return job.clip < self.state.expired.everything.clip
        if isinstance(job, WindowJob):
            stage = BY_NAME[job.stage]
            wanted = ranges.union([*self.state.undone(stage), *self.state.to_redo(stage)])
            return self._is_outgrown(job) or not ranges.within([(job.start, job.end)], wanted)
        if isinstance(job, CaptionJob):
            return not self.state.awaits_caption(job.scene)
        return all(doubt.entity != job.doubt.entity for doubt in self.state.doubts)
