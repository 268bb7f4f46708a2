"""Releases the caption backlog, and links what comes back."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile

from longtake.core import ranges
from longtake.core.schema.entities import Entity
from longtake.core.schema.entity_names import agreed_name
from longtake.core.schema.journal import (
    Entry,
    MergeDecided,
    RangesSkipped,
    Recipe,
    SceneCaptioned,
)
from longtake.core.schema.scans import Scene
from longtake.core.schema.streams import Stream
from longtake.core.stages import HEAR, READ
from longtake.core.storage.archive import Archive
from longtake.core.storage.edits import edit_log
from longtake.core.storage.journal import Journal
from longtake.indexer.entities import linking
from longtake.indexer.entities.tracing import EntityHistory
from longtake.indexer.jobs.leases import Leases
from longtake.indexer.jobs.messages import CaptionJob, Job, KnownEntity, VerdictJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.caption.backlog import next_scenes
from longtake.indexer.stages.caption.budget import SCENES_IN_A_MINUTE, CaptionBudget
from longtake.indexer.state import memory
from longtake.indexer.state.stream_state import StreamState

# About half an hour of a busy broadcast. A live stream further behind would never catch up.
LIVE_BACKLOG_SCENES = 500
# How far captions may run ahead of a slow one, in multiples of the workers.
_CAPTIONS_AHEAD = 8
_NAMES_IN_PROMPT = 12


class CaptionReduction:
    def __init__(
        self,
        archive: Archive,
        stream: Stream,
        recipes: tuple[Recipe, Recipe],
        state: StreamState,
        leases: Leases,
        workers: int,
        calls_per_hour: int | None,
        replaced: EntityHistory | None = None,
    ) -> None:
        self._archive = archive
        self._stream = stream
        self._scan_recipe, self._recipe = (each.key for each in recipes)
        self._state = state
        self._leases = leases
        self._replaced = replaced
        self.workers = workers
        self._allowance = CaptionBudget(calls_per_hour, state) if calls_per_hour else None
        self._journal = Journal(archive, stream.id)
        self._results = ResultStore(archive, stream.id)

    def next_entry(self) -> Entry | None:
        return self._next_verdict() or self._next_caption()

    def is_worth_retrying(self) -> bool:
        done = self._state.done
        # With the backlog still full, skipped scenes would only be skipped again.
        half = LIVE_BACKLOG_SCENES // 2
        has_room = not self._is_on_air() or len(self._waiting(half + 1)) <= half
        has_calls = not self._allowance or self._allowance.has_room_in(done.caption_skipped)
        return bool(done.caption_failed or (done.caption_skipped and has_room and has_calls))

    def _next_caption(self) -> Entry | None:
        if not (waiting := self._waiting(LIVE_BACKLOG_SCENES + 1 if self._is_on_air() else 1)):
            return None
        if self._allowance and (refused := self._allowance.refused(self._with_rivals(1))):
            return refused
        if len(waiting) > LIVE_BACKLOG_SCENES:
            unsent = waiting[self.workers * _CAPTIONS_AHEAD :] or waiting
            dullest = min(unsent, key=lambda scene: scene.novelty)
            return RangesSkipped(outcome="caption_skipped", ranges=[(dullest.start, dullest.end)])
        job = self._bare_job(waiting[0])
        scene = job.scene
        earlier = (
            self._replaced.mentions(scene)
            if self._replaced and self._leases.is_finished(job)
            else []
        )
        if earlier is None:
            return self._next_caption()
        if not (self._granted(1) and (finished := self._leases.collect(job))):
            return None
        if caption := self._results.caption(job.recipe, scene):
            state = self._state
            entities, doubts = linking.link(
                caption.sightings, self._known(), state.entities_made + 1, scene.end, earlier
            )
            if self._allowance:
                doubts = doubts[: self._allowance.close_calls(self._with_rivals(1))]
            return SceneCaptioned(
                scene=scene,
                recipe=job.recipe,
                brief=caption.brief,
                entities=entities,
                doubts=doubts,
            )
        if finished.problem:
            span = (scene.start, scene.end)
            return RangesSkipped(outcome="caption_failed", ranges=[span], problem=finished.problem)
        return None

    def _known(self) -> dict[str, Entity]:
        state = self._state
        may_have_forgotten = state.entities_made - state.first_entity + 1 > memory.MAX_ENTITIES
        if not (self._replaced and may_have_forgotten):
            return state.entities
        edits = edit_log(self._archive, self._stream.id).read()
        return state.entities | self._replaced.forgotten(edits)

    def _next_verdict(self) -> MergeDecided | None:
        job = next(self._verdict_jobs(), None)
        if not job or not (finished := self._leases.collect(job)):
            return None
        verdict = self._results.verdict(job)
        if not (verdict or finished.problem):
            return None
        going = self._state.entities.get(job.doubt.entity.id)
        staying = self._state.entities.get(job.doubt.candidate.id)
        if verdict and verdict.same and going and staying:
            return MergeDecided(merge=linking.merge(going, staying))
        return MergeDecided(merge=None)

    def pending_jobs(self) -> Iterator[Job]:
        """Just enough to keep the workers busy: a later job learns more from earlier scenes."""
        ready = takewhile(self._has_its_words, self._granted(self.workers * _CAPTIONS_AHEAD))
        jobs: Iterator[Job] = chain(self._verdict_jobs(), map(self._caption_job, ready))
        unfinished = (job for job in jobs if not self._leases.is_finished(job))
        return islice(unfinished, self.workers)

    def _has_its_words(self, scene: Scene) -> bool:
        """A file's caption waits for its speech and text, if the model can use them."""
        state = self._state
        if self._is_on_air() or not (state.plan and state.plan.captions_take_words):
            return True
        span = [(scene.start, scene.end)]
        return not ranges.within(span, state.awaiting(HEAR, READ))

    def _waiting(self, count: int) -> list[Scene]:
        return next_scenes(self._state, self._journal, count)

    def _with_rivals(self, count: int) -> list[Scene]:
        return self._waiting(count + SCENES_IN_A_MINUTE)

    def _granted(self, count: int) -> list[Scene]:
        """Return those of the backlog's first scenes that may be captioned now."""
        if not self._allowance:
            return self._waiting(count)
        waiting = self._with_rivals(count)
        granted = self._allowance.granted(waiting)
        return [scene for scene in waiting[:count] if scene in granted]

    def _is_on_air(self) -> bool:
        return self._stream.live and not self._state.ending

    def _caption_job(self, scene: Scene) -> CaptionJob:
        earlier = (each for each in self._state.entities.values() if each.last_seen <= scene.start)
        recent = sorted(earlier, key=memory.importance, reverse=True)
        # The main characters, and whoever was there a moment ago.
        half = _NAMES_IN_PROMPT // 2
        known = recent[:half] + sorted(recent[half:], key=lambda each: -each.last_seen)[:half]
        previous_end, previous = self._state.last_caption
        return self._bare_job(scene).model_copy(
            update={
                "known": [_as_known(entity, scene.start) for entity in known],
                "previous": previous if previous_end <= scene.start else "",
            }
        )

    def _bare_job(self, scene: Scene) -> CaptionJob:
        """Enough to collect its result by, without the cost of ranking the entities."""
        return CaptionJob(
            stream=self._stream.id,
            recipe=self._recipe,
            scan_recipe=self._scan_recipe,
            scene=scene,
            known=[],
            previous="",
        )

    def _verdict_jobs(self) -> Iterator[VerdictJob]:
        for doubt in self._state.doubts:
            yield VerdictJob(stream=self._stream.id, recipe=self._recipe, doubt=doubt)


def _as_known(entity: Entity, until: float) -> KnownEntity:
    name = (agreed_name(entity.claims, until) or entity).name
    return KnownEntity(name=name, kind=entity.kind, description=entity.description)
