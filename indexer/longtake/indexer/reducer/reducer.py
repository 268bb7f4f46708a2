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
from longtake.core.stages import BY_NAME, OPT_IN, WINDOWED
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

Supply = Literal["coming", "lost", "stopped", "unread"]
"""Whether footage is still arriving. After "stopped", no caption jobs or redo jobs are sent.

While the source is "unread", only FACE and VOICE run, on what was recorded before.
"""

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
            before = self.state.plan
            self._replan(only_people=bool(before and before.with_people_of(plan) == plan))
        self.apply_corrections()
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
        self._people = [part for part in self._windowed if part.stage.opt_in]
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

    def retry(self, *, only_people: bool = False) -> None:
        """Have `advance` send jobs again for the ranges that failed or were skipped."""
        parts = self._people if only_people else self._later
        has_failed_scans = self.state.done.scan_failed and not only_people
        if has_failed_scans or any(part.is_worth_retrying() for part in parts):
            self._replan(only_people=only_people)

    def apply_corrections(self) -> None:
        """Put in the index the corrections that users have made since the last call."""
        if not self._writer.commit_corrections():
            self.leases.forget(lambda _: True)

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
        while (entry := self._next_entry(supply)) or self._expire():
            if entry and not self._writer.commit(entry):
                self.leases.forget(lambda _: True)
            if isinstance(entry, RangesSkipped):
                self.leases.forget(self._is_unwanted)
            if stop and stop.is_set():
                return []
        if any(reduction.allows_partial_windows for reduction in self._windowed):
            self.leases.forget(self._is_outgrown)
        is_quiet = self._is_quiet(now) or supply != "coming"
        allows_partial_windows = supply == "unread" or (
            is_quiet and not self._scenes.has_new_clip()
        )
        for reduction in self._windowed:
            reduction.allows_partial_windows = allows_partial_windows
        if supply == "unread":
            jobs = (job for p in self._people for job in chain(p.pending_jobs(), p.redo_jobs()))
            return [job for job in jobs if self.leases.grant(job, now)]
        wanted: list[Job] = list(self._scenes.pending_jobs())
        wanted += (job for reduction in self._windowed for job in reduction.pending_jobs())
        if supply != "stopped":
            wanted += self._redo_jobs()
            wanted += self._captions.pending_jobs() if self._captions else ()
        return [job for job in wanted if self.leases.grant(job, now)]

    def _replan(self, *, only_people: bool) -> None:
        since, until = self.state.expired.everything.time, self.state.gaps_listed_from
        span = ranges.add([], since, until)
        gaps = ranges.minus(span, self._recording.recorded_after(since, until)) if span else []
        was_erased = self.state.plan and self.state.plan.erasures < self._plan.erasures
        erased = [stage.name for stage in OPT_IN if was_erased]
        self._writer.commit(
            Planned(plan=self._plan, replaces=erased, only_people=only_people, gaps=gaps)
        )

    def _is_quiet(self, now: float) -> bool:
        if self._last_clip is None or self._last_clip[0] != self.state.clips_cut:
            self._last_clip = (self.state.clips_cut, now)
        return self._is_live and now - self._last_clip[1] >= self._quiet_seconds

    def _redo_jobs(self) -> Iterator[Job]:
        """Return jobs that replace old results: one at a time if live, so new footage keeps up."""
        others = (part.redo_jobs() for part in self._windowed if not part.stage.opt_in)
        # FACE and VOICE queue apart, so that their long past holds up no other stage's redo.
        queues = [chain[Job](*others, self._scenes.redo_jobs())]
        queues += (chain[Job](part.redo_jobs()) for part in self._people)
        most = 1 if self._is_live and not self.state.ending else None
        return (job for queue in queues for job in islice(queue, most))

    def _next_entry(self, supply: Supply) -> Entry | None:
        parts = self._people if supply == "unread" else (self._scenes, self._names, *self._later)
        entries = (part.next_entry() for part in parts)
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
