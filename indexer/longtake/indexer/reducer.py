"""REDUCE: the one writer of a stream's scenes, entities and coverage. It calls no model."""

import threading
from collections.abc import Collection

from longtake.core import ranges
from longtake.core.archive import Archive
from longtake.core.index import Index
from longtake.core.items import Progress
from longtake.core.journal import SENSES, Entry, Passed, Plan, Planned
from longtake.core.records import Stream
from longtake.core.retention import Retention
from longtake.indexer.caption_reduction import CaptionReduction
from longtake.indexer.expiry import Expiry
from longtake.indexer.jobs import CaptionJob, Finished, Job, Observation, ScanJob, WindowJob
from longtake.indexer.leases import Leases
from longtake.indexer.ledger import Ledger
from longtake.indexer.name_reduction import NameReduction
from longtake.indexer.scene_reduction import SceneReduction
from longtake.indexer.tracing import Replaced
from longtake.indexer.window_reduction import WindowReduction


class Reducer:
    """A runtime calls `observe` for each wake-up, then `advance`, and sends the jobs it returns.

    After an exception, make a new one: all that matters is in the archive.
    """

    def __init__(
        self,
        archive: Archive,
        index: Index,
        stream: Stream,
        plan: Plan,
        caption_workers: int,
        retention: Retention,
        caption_calls_per_hour: int | None = None,
    ) -> None:
        self._plan = plan
        self._ledger = Ledger(archive, index, stream.id)
        self._state = self._ledger.state
        self._leases = Leases()
        while self._state.plan != plan:
            self._ledger.commit(Planned(plan=plan, replaces=self._state.replaced_by(plan)))
        self._expiry = Expiry(archive, index, stream, self._ledger, retention)
        self._scenes = SceneReduction(archive, stream.id, plan, self._state, self._leases)
        self._senses = [
            WindowReduction(sense, archive, stream, recipe, self._state, self._leases)
            for sense in SENSES
            if (recipe := plan.recipe(sense))
        ]
        self._captions = plan.caption and CaptionReduction(
            archive,
            stream,
            (plan.scan, plan.caption),
            self._state,
            self._leases,
            caption_workers,
            caption_calls_per_hour,
            replaced=Replaced(index, stream.id, self._ledger),
        )
        self._names = NameReduction(index, stream.id, self._ledger)
        self._later: list[WindowReduction | CaptionReduction] = [
            *self._senses,
            *([self._captions] if self._captions else []),
        ]

    @property
    def progress(self) -> Progress:
        return self._state.progress()

    @property
    def next_clip(self) -> int:
        return self._state.next_clip

    def only_waits_for(self, stages: Collection[str]) -> bool:
        """Say whether all is recorded, and no job of any other stage is out."""
        state = self._state
        scanned = state.ending is not None and state.next_clip == state.clips_cut
        return scanned and self._leases.stages_out <= set(stages)

    @property
    def is_idle(self) -> bool:
        return not self._leases.any_out

    def is_out(self, job: Job) -> bool:
        return self._leases.is_out(job)

    def expire_leases(self) -> None:
        """Have `advance` return again the jobs that are out, since messages may have been lost."""
        self._leases.expire()

    def set_caption_workers(self, count: int) -> None:
        if self._captions:
            self._captions.workers = count

    def retry(self) -> None:
        """Take up again whatever failed or was skipped."""
        if self._state.done.scan_failed or any(each.is_worth_retrying() for each in self._later):
            self._ledger.commit(Planned(plan=self._plan))

    def observe(self, observation: Observation, now: float) -> None:
        job = observation.job
        unreduced = isinstance(job, ScanJob) and job.clip >= self._state.next_clip
        if not isinstance(observation, Finished):
            if unreduced:
                self._leases.grant(job, now)
        elif unreduced or self._leases.is_out(job):
            self._leases.finish(observation)

    def advance(self, now: float, stop: threading.Event | None = None) -> list[Job]:
        """Reduce whatever has come in, and return the jobs to send."""
        while (entry := self._next_entry()) or self._expire():
            if entry and not self._ledger.commit(entry):
                self._leases.clear()
            if isinstance(entry, Passed):
                self._leases.forget(self._is_unwanted)
            if stop and stop.is_set():
                return []
        wanted = [*self._scenes.wanted(), *(job for each in self._later for job in each.wanted())]
        return [job for job in wanted if self._leases.grant(job, now)]

    def _next_entry(self) -> Entry | None:
        later = (each.next_entry() for each in self._later)
        return (
            self._scenes.next_entry() or self._names.next_entry() or next(filter(None, later), None)
        )

    def _expire(self) -> bool:
        if expired := self._expiry.step():
            self._leases.forget(self._is_unwanted)
        return expired

    def _is_unwanted(self, job: Job) -> bool:
        if isinstance(job, ScanJob):
            return job.clip < self._state.expired.everything.clip
        if isinstance(job, WindowJob):
            return not ranges.within([(job.start, job.end)], self._state.awaiting(job.stage))
        if isinstance(job, CaptionJob):
            return not self._state.awaits_caption(job.scene)
        return job.doubt not in self._state.doubts
