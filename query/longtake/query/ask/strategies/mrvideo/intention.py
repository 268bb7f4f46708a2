"""MR. Video's intention analysis: find the relevant scenes, and what to ask about them.

The map step reads batches of scenes for candidates. The reduce step merges them and writes queries.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from longtake.core.models.protocols import ResponseSchema
from longtake.query.ask.context.context import AskContext, Replaceable, by_number, clamped
from longtake.query.ask.context.findings import Segment, format_segments
from longtake.query.ask.steps.candidates import MAX_SEARCH_CANDIDATES, best_hits, named_scenes
from longtake.query.ask.steps.counting import MAX_COUNTED_SEGMENTS, Unit
from longtake.query.ask.steps.fitting import fitted
from longtake.query.ask.steps.inspection import Side
from longtake.query.ask.steps.ordering import MAX_ORDERED_SEGMENTS
from longtake.query.ask.steps.scene_runs import SceneRun, read_runs

_MAP, _REDUCE = "intention.map", "intention.reduce"
_MAX_SEGMENTS = 8
_MAX_CANDIDATES = 64
_MAX_SUBJECTS = 6
# The most subjects, and the most open points, that the readers pass on.
_MAX_NOTES = 12


class CandidateScene(ResponseSchema):
    scene: int
    why: str
    confidence: float


class KeySubject(ResponseSchema):
    name: str
    looks: str

    def __str__(self) -> str:
        return f"{self.name} ({self.looks})" if self.looks else self.name


class RunReading(ResponseSchema, title="Reading"):
    reasoning: str
    candidates: list[CandidateScene]
    subjects: list[KeySubject]
    open_points: str


class MergedReadings(ResponseSchema, title="Aim"):
    reasoning: str
    candidates: list[int]
    subjects: list[KeySubject]
    task: Literal["read", "look", "compare", "order", "count"]
    unit: Unit
    side: Side
    local_query: str
    global_query: str


@dataclass(frozen=True)
class Intention:
    """The segments to look at, the query to ask of each, and any query to ask of them together."""

    segments: list[Segment]
    local_query: str
    global_query: str | None = None
    counting: bool = False
    unit: Unit | None = None
    ordering: bool = False
    in_words: bool = False
    """What is said or written in the segments may settle the question, with no look."""
    side: Side = "neither"
    """The side of the segments on which the answer may lie."""


@Replaceable
def analyse_intention(context: AskContext) -> Intention | None:
    """Have the language model choose segments and queries. Return None if nothing is relevant."""
    readings = read_runs(context, _MAP, "read_scenes", RunReading)
    for run, reading in readings:
        context.note(_MAP, f"read {run}: {reading.reasoning}")
    hits = best_hits(context)
    if not (candidates := _candidates(readings, hits)):
        return None
    if intention := _reduce(context, readings, candidates):
        # Captions leave things out, so the hits are looked at before the question is declined.
        return replace(intention, segments=intention.segments or hits)
    best = sorted(candidates, key=lambda segment: -segment.weight)[:_MAX_SEGMENTS]
    context.note_substitute(_REDUCE, f"the surest candidates, unmerged: {format_segments(best)}")
    return Intention(best, context.question)


def intention_from_search(context: AskContext, *, counting: bool) -> Intention:
    """Choose segments with no language model: at a time in the question, or the best hits."""
    context.note_substitute(_MAP, "search scored the scenes, in place of reading them")
    segments = named_scenes(context, MAX_SEARCH_CANDIDATES) or best_hits(context)
    context.note_substitute(_REDUCE, f"the best scores: {format_segments(segments)}")
    return Intention(segments, context.question, counting=counting)


def _candidates(readings: list[tuple[SceneRun, RunReading]], hits: list[Segment]) -> list[Segment]:
    """Merge the scenes that the model named with the best search hits, which may lack captions."""
    named = (
        run.segment(candidate.scene, clamped(candidate.confidence))
        for run, reading in readings
        for candidate in reading.candidates
    )
    found = sorted(filter(None, named), key=lambda segment: -segment.weight)
    best = {segment.key: segment for segment in reversed(found[:_MAX_CANDIDATES])}
    for hit in hits:
        if holder := next((scene for scene in best.values() if scene.holds(hit)), None):
            best[holder.key] = holder.with_match(hit)
        else:
            best[hit.key] = replace(hit, weight=round(hit.weight / 2, 2))
    return [best[key] for key in sorted(best)]


def _reduce(
    context: AskContext, readings: list[tuple[SceneRun, RunReading]], candidates: list[Segment]
) -> Intention | None:
    # Each run numbers its scenes afresh, so a reader's prose about them is not passed on.
    reasons = {
        scene.key: {"why": candidate.why}
        for run, reading in readings
        for candidate in reading.candidates
        if (scene := run.segment(candidate.scene, 1))
    }
    words = context.footage.listed_fields(candidates)
    listing = [
        {"number": number, "where": str(s), "confidence": s.weight, "caption": s.caption}
        | reasons.get(s.key, {})
        | fields
        for number, (s, fields) in enumerate(zip(candidates, words, strict=True), 1)
    ]
    subjects = Counter(str(subject) for _, reading in readings for subject in reading.subjects)
    points = Counter(reading.open_points for _, reading in readings if reading.open_points)
    data = {
        "candidates": listing,
        "subjects": [subject for subject, _ in subjects.most_common(_MAX_NOTES)],
        "open_points": [point for point, _ in points.most_common(_MAX_NOTES)],
    }
    by_weight = sorted(zip(candidates, listing, strict=True), key=lambda pair: pair[0].weight)
    sent = fitted(context, _REDUCE, data, [entry for _, entry in by_weight])
    sources = [*(run.span for run, _ in readings), *candidates]
    reply = context.ask_llm(_REDUCE, "merge_readings", MergedReadings, sources, sent)
    return _as_intention(context, reply, candidates) if reply else None


def _as_intention(
    context: AskContext, reply: MergedReadings, candidates: list[Segment]
) -> Intention:
    chosen, task = by_number(reply.candidates, candidates), reply.task
    most = {"count": MAX_COUNTED_SEGMENTS, "order": MAX_ORDERED_SEGMENTS}
    segments = chosen[: most.get(task, _MAX_SEGMENTS)]
    subjects = "; ".join(map(str, reply.subjects[:_MAX_SUBJECTS]))
    detail = f"{task}: {reply.reasoning} Subjects: {subjects or 'none'}."
    context.note(_REDUCE, f"{detail} Candidates: {format_segments(segments)}")
    if task in most and (len(chosen) > len(segments) or len(candidates) >= _MAX_CANDIDATES):
        context.note_limit(_REDUCE, f"there are more candidates than it can {task}")

    def with_subjects(query: str) -> str:
        query = query or context.question
        return f"{query} Key subjects: {subjects}." if subjects else query

    return Intention(
        segments,
        with_subjects(reply.local_query),
        with_subjects(reply.global_query) if task == "compare" else None,
        counting=task == "count",
        unit=reply.unit,
        ordering=task == "order",
        in_words=task == "read",
        side=reply.side,
    )
