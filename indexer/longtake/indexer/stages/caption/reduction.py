"""The reducer's side of CAPTION: issues jobs in scene order, and links the results to entities."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from longtake.core import ranges
from longtake.core.schema.captions import MergeVerdict
from longtake.core.schema.entities import Entity
from longtake.core.schema.journal import (
    ClipReduced,
    Ended,
    Entry,
    MergeDecided,
    RangesSkipped,
    SceneCaptioned,
)
from longtake.core.schema.scans import MAX_SCENE_SECONDS, Scene
from longtake.core.stages import HEAR, READ
from longtake.core.storage.edits import edit_log
from longtake.indexer.entities import linking, tracing
from longtake.indexer.jobs.messages import CaptionJob, Job, KnownEntity, VerdictJob
from longtake.indexer.stages.caption.budget import SCENES_IN_A_MINUTE, CaptionBudget
from longtake.indexer.state import memory
from longtake.indexer.state.reduction import Reduction
from longtake.indexer.state.stream_state import StreamState

# About half an hour of a busy broadcast. A live stream further behind would never catch up.
LIVE_BACKLOG_SCENES = 500
# How many scenes per worker may be captioned while an earlier scene's job is still running.
_CAPTIONS_AHEAD = 8
# Characters fill the sheet of best frames. Objects are only described.
_KNOWN_IN_PROMPT = {"character": 8, "object": 4}
_PASSING_OBJECT_SECONDS = 60


@dataclass
class CaptionReduction(Reduction):
    """Gives the reducer the next caption and comparison jobs, and the entries for their results."""

    scan_recipe: str
    workers: int
    budget: CaptionBudget | None

    def next_entry(self) -> Entry | None:
        return self._next_verdict() or self._next_caption()

    def is_worth_retrying(self) -> bool:
        done = self._state.done
        # With the backlog still full, skipped scenes would only be skipped again.
        half = LIVE_BACKLOG_SCENES // 2
        has_room = not self._is_on_air() or len(self._waiting(half + 1)) <= half
        has_calls = not self.budget or self.budget.has_calls_for(done.caption_skipped)
        return bool(done.caption_failed or (done.caption_skipped and has_room and has_calls))

    def _next_caption(self) -> Entry | None:
        if not (waiting := self._waiting(LIVE_BACKLOG_SCENES + 1 if self._is_on_air() else 1)):
            return None
        if self.budget and (refused := self.budget.refused(self._with_whole_minutes(1))):
            return refused
        if len(waiting) > LIVE_BACKLOG_SCENES:
            unsent = waiting[self.workers * _CAPTIONS_AHEAD :] or waiting
            dullest = min(unsent, key=lambda scene: scene.novelty)
            return RangesSkipped(outcome="caption_skipped", ranges=[(dullest.start, dullest.end)])
        scene = waiting[0]
        job = self._job(scene, [], "")  # Only its key matters here, so no entities are ranked.
        earlier = tracing.earlier_mentions(self.view, scene) if self.leases.is_finished(job) else []
        if earlier is None:
            return self._next_caption()
        if not (self._granted(1) and (finished := self.leases.collect(job))):
            return None
        if caption := self._results.caption(job.recipe, scene):
            known, next_id = self._entities_to_match(), self._state.entities_made + 1
            entities, doubts = linking.link(caption.sightings, known, next_id, scene.end, earlier)
            if self.budget:
                doubts = doubts[: self.budget.max_close_calls(self._with_whole_minutes(1))]
            return SceneCaptioned(
                scene=scene,
                recipe=job.recipe,
                brief=caption.brief,
                entities=entities,
                doubts=doubts,
                cost=caption.cost,
            )
        if finished.problem:
            return RangesSkipped(
                outcome="caption_failed",
                ranges=[(scene.start, scene.end)],
                problem=finished.problem,
                cost=finished.cost,
            )
        return None

    def _entities_to_match(self) -> dict[str, Entity]:
        state = self._state
        if state.entities_made - state.first_entity + 1 <= memory.MAX_ENTITIES:
            return state.entities  # None can have been evicted.
        edits = edit_log(self.recording.archive, self.stream.id).read()
        return state.entities | tracing.edited_but_evicted(self.view, edits)

    def _next_verdict(self) -> MergeDecided | None:
        job = next(self._verdict_jobs(), None)
        if not (job and (finished := self.leases.collect(job))):
            return None
        verdict = self._results.get(job, MergeVerdict)
        if not (verdict or finished.problem):
            return None
        source = self._state.entities.get(job.doubt.entity.id)
        target = self._state.entities.get(job.doubt.candidate.id)
        cost = (verdict or finished).cost
        if verdict and verdict.same and source and target:
            return MergeDecided(merge=linking.merge(source, target), cost=cost)
        return MergeDecided(merge=None, cost=cost)

    def pending_jobs(self) -> Iterator[Job]:
        """Return at most one job per worker, so that later prompts can use earlier results."""
        ready = takewhile(self._has_its_words, self._granted(self.workers * _CAPTIONS_AHEAD))
        jobs: Iterator[Job] = chain(self._verdict_jobs(), map(self._caption_job, ready))
        unfinished = (job for job in jobs if not self.leases.is_finished(job))
        return islice(unfinished, self.workers)

    def _has_its_words(self, scene: Scene) -> bool:
        """Say whether a scene's speech and on-screen text are ready, or need not be waited for.

        Only an able model uses them, and a stream that is still live never waits.
        """
        state = self._state
        if self._is_on_air() or not (state.plan and state.plan.captions_take_words):
            return True
        return not ranges.within([(scene.start, scene.end)], state.awaiting(HEAR, READ))

    def _waiting(self, count: int) -> list[Scene]:
        """Return the first `count` scenes that await captions, loading more from the journal."""
        state = self._state
        state.backlog = [scene for scene in state.backlog if state.awaits_caption(scene)]
        while len(state.backlog) < count and state.backlog_from < state.position:
            if _can_skip_chapter(state):
                state.backlog_from += state.contents.chapter_entries
                continue
            entry = self.view.journal.at(state.backlog_from)
            if isinstance(entry, ClipReduced | Ended):
                state.backlog += filter(state.awaits_caption, entry.scenes)
            state.backlog_from += 1
        return state.backlog[:count]

    def _with_whole_minutes(self, count: int) -> list[Scene]:
        return self._waiting(count + SCENES_IN_A_MINUTE)

    def _granted(self, count: int) -> list[Scene]:
        """Return those of the first `count` uncaptioned scenes that the caption budget allows."""
        if not self.budget:
            return self._waiting(count)
        waiting = self._with_whole_minutes(count)
        granted = self.budget.granted(waiting)
        return [scene for scene in waiting[:count] if scene in granted]

    def _caption_job(self, scene: Scene) -> CaptionJob:
        earlier = [seen for seen in self._state.entities.values() if _may_recur(seen, scene.start)]
        known = [
            _as_known(entity)
            for kind, count in _KNOWN_IN_PROMPT.items()
            for entity in _likeliest([seen for seen in earlier if seen.kind == kind], count)
        ]
        previous_end, previous = self._state.last_caption
        is_recent = 0 <= scene.start - previous_end <= MAX_SCENE_SECONDS
        return self._job(scene, known, previous if is_recent else "")

    def _job(self, scene: Scene, known: list[KnownEntity], previous: str) -> CaptionJob:
        return CaptionJob(
            stream=self.stream.id,
            recipe=self.recipe,
            scan_recipe=self.scan_recipe,
            scene=scene,
            known=known,
            previous=previous,
        )

    def _verdict_jobs(self) -> Iterator[VerdictJob]:
        for doubt in self._state.doubts:
            yield VerdictJob(stream=self.stream.id, recipe=self.recipe, doubt=doubt)


def _can_skip_chapter(state: StreamState) -> bool:
    """Say whether the next chapter (block of journal entries) has no scene left to caption."""
    start, length = state.backlog_from, state.contents.chapter_entries
    if start % length or start + length > state.position:
        return False
    span = state.contents.span_at(start)
    return span is None or ranges.covers(state.captions_settled(), *span)


def _may_recur(entity: Entity, time: float) -> bool:
    """Say whether to tell of an entity at this time. An object that was seen once soon goes."""
    is_passing = entity.kind == "object" and entity.sightings == 1
    return 0 <= time - entity.last_seen <= (_PASSING_OBJECT_SECONDS if is_passing else math.inf)


def _likeliest(entities: list[Entity], count: int) -> list[Entity]:
    """Return the main entities and those seen a moment ago, in an order that seldom changes."""
    ranked, half = sorted(entities, key=memory.importance, reverse=True), count // 2
    recent = sorted(ranked[half:], key=lambda seen: -seen.last_seen)[:half]
    return sorted([*ranked[:half], *recent], key=lambda seen: seen.number)


def _as_known(entity: Entity) -> KnownEntity:
    """Describe an entity without the name from its strap, which a lookalike might be given."""
    look = entity.best.look if entity.best and entity.kind == "character" else None
    return KnownEntity(
        id=entity.id, name=entity.name, description=entity.best_description, look=look
    )
