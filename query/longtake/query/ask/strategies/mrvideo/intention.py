"""MR. Video's intention analysis: find the relevant scenes, and what to ask about them.

The map step reads batches of scenes for candidates. The reduce step merges them and writes queries.
"""

from dataclasses import dataclass, replace
from typing import Literal

from longtake.core.models.protocols import ResponseSchema
from longtake.query.ask.context.context import AskContext, Replaceable, by_number, clamped
from longtake.query.ask.context.findings import Segment, format_segments
from longtake.query.ask.steps.candidates import MAX_SEARCH_CANDIDATES, best_hits, named_scenes
from longtake.query.ask.steps.counting import MAX_COUNTED_SEGMENTS
from longtake.query.ask.steps.scene_runs import SceneRun, read_runs

_MAP, _REDUCE = "intention.map", "intention.reduce"
_MAX_SEGMENTS = 8
_MAX_CANDIDATES = 64


class CandidateScene(ResponseSchema):
    scene: int
    confidence: float


class RunReading(ResponseSchema, title="Reading"):
    reasoning: str
    candidates: list[CandidateScene]
    subjects: list[str]
    open_points: str


class MergedReadings(ResponseSchema, title="Aim"):
    reasoning: str
    candidates: list[int]
    subjects: list[str]
    scope: Literal["local", "global"]
    counting: bool
    local_query: str
    global_query: str


@dataclass(frozen=True)
class Intention:
    """The segments to look at, the query to ask of each, and any query to ask of them together."""

    segments: list[Segment]
    local_query: str
    global_query: str | None = None
    counting: bool = False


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
        weight = best[hit.key].weight if hit.key in best else round(hit.weight / 2, 2)
        best[hit.key] = replace(hit, weight=weight)
    return [best[key] for key in sorted(best)]


def _reduce(
    context: AskContext, readings: list[tuple[SceneRun, RunReading]], candidates: list[Segment]
) -> Intention | None:
    data = {
        "candidates": [
            {"number": number, "where": str(s), "confidence": s.weight, "caption": s.caption}
            | context.footage.prompt_fields(s)
            for number, s in enumerate(candidates, 1)
        ],
        "readings": [
            {"where": str(run), **reading.model_dump(exclude={"candidates"})}
            for run, reading in readings
        ],
    }
    sources = [*(run.span for run, _ in readings), *candidates]
    if not (reply := context.ask_llm(_REDUCE, "merge_readings", MergedReadings, sources, data)):
        return None
    chosen = by_number(reply.candidates, candidates)
    segments = chosen[: MAX_COUNTED_SEGMENTS if reply.counting else _MAX_SEGMENTS]
    detail = f"{reply.scope}: {reply.reasoning} Subjects: {', '.join(reply.subjects) or 'none'}."
    context.note(_REDUCE, f"{detail} Candidates: {format_segments(segments)}")
    if reply.counting and (len(chosen) > len(segments) or len(candidates) >= _MAX_CANDIDATES):
        context.note_limit(_REDUCE, "there are more candidates than a count looks at")
    global_query = (reply.global_query or context.question) if reply.scope == "global" else None
    return Intention(segments, reply.local_query or context.question, global_query, reply.counting)
