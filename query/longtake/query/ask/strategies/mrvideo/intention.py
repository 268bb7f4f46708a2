"""MR. Video's intention analysis: which scenes bear on the question, and what to look for."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext, chance, numbered, places_of
from longtake.query.ask.context.findings import Segment, listed
from longtake.query.ask.local.leads import named_scenes
from longtake.query.ask.steps.scene_runs import SceneRun, runs_to_read
from longtake.query.ask.wording.question import Wording

MAX_SEGMENTS = 8
# A count has to see every occurrence.
MAX_COUNTED_SEGMENTS = 32
# Looking at a frame takes a local model seconds.
_MAX_SCORED_SEGMENTS = 3
# A hit this many points behind the best is a twentieth as likely, and not worth a look.
_MAX_POINTS_BEHIND = 3.0
_MAX_SUSPECTS = 64


class Candidate(ResponseSchema):
    scene: int
    confidence: float


class Reading(ResponseSchema):
    reasoning: str
    candidates: list[Candidate]
    subjects: list[str]
    open_points: str


class Aim(ResponseSchema):
    reasoning: str
    candidates: list[int]
    subjects: list[str]
    scope: Literal["local", "global"]
    counting: bool
    local_query: str
    global_query: str


@dataclass(frozen=True)
class Intention:
    segments: list[Segment]
    local_query: str
    global_query: str | None = None
    counting: bool = False


def read_intention(inquiry: AskContext) -> Intention | None:
    """Return None if there is no model to read the scenes, or nothing came of it."""
    if not inquiry.can_reason:
        return None
    readings = _map(inquiry)
    hits = likeliest(inquiry)
    if not (suspects := _suspects(readings, hits)):
        return None
    if intention := inquiry.one("intention.reduce", lambda: _reduce(inquiry, readings, suspects)):
        # Captions leave things out, so the footage is looked at before it is said not to tell.
        return replace(intention, segments=intention.segments or hits)
    surest = sorted(suspects, key=lambda each: -each.weight)[:MAX_SEGMENTS]
    inquiry.substitute("intention.reduce", f"the surest candidates, unmerged: {listed(surest)}")
    return Intention(surest, inquiry.question)


def score_intention(inquiry: AskContext, wording: Wording) -> Intention:
    inquiry.substitute("intention.map", "search scored the scenes, in place of reading them")
    segments = named_scenes(inquiry, wording, _MAX_SCORED_SEGMENTS) or likeliest(inquiry)
    inquiry.substitute("intention.reduce", f"the best scores: {listed(segments)}")
    return Intention(segments, inquiry.question)


def likeliest(inquiry: AskContext) -> list[Segment]:
    hits = inquiry.footage.search(inquiry.question, _MAX_SCORED_SEGMENTS)
    return [hit for hit, _ in hits if hit.weight >= math.exp(-_MAX_POINTS_BEHIND)]


def _map(inquiry: AskContext) -> list[tuple[SceneRun, Reading]]:
    def read(run: SceneRun) -> Reading:
        return inquiry.fill(
            prompt(__package__, "read_scenes"), Reading, [run.place], scenes=run.as_data()
        )

    step = "intention.map"
    readings = inquiry.map(step, inquiry.models.llm, read, runs_to_read(inquiry, step))
    for run, reading in readings:
        inquiry.has_read(run.window, run.start, run.end)
        inquiry.note(step, f"read {run}: {reading.reasoning}")
    return readings


def _reduce(
    inquiry: AskContext, readings: list[tuple[SceneRun, Reading]], suspects: list[Segment]
) -> Intention:
    aim = inquiry.fill(
        prompt(__package__, "merge_readings"),
        Aim,
        [*(run.place for run, _ in readings), *places_of(suspects)],
        candidates=[
            {
                "number": number,
                "where": str(each),
                "confidence": each.weight,
                "caption": each.caption,
                **inquiry.footage.words_of(each),
            }
            for number, each in enumerate(suspects, 1)
        ],
        readings=[
            {"where": str(run), **reading.model_dump(exclude={"candidates"})}
            for run, reading in readings
        ],
    )
    chosen = numbered(aim.candidates, suspects)
    segments = chosen[: MAX_COUNTED_SEGMENTS if aim.counting else MAX_SEGMENTS]
    detail = f"{aim.scope}: {aim.reasoning} Subjects: {', '.join(aim.subjects) or 'none'}."
    inquiry.note("intention.reduce", f"{detail} Candidates: {listed(segments)}")
    if aim.counting and (len(chosen) > len(segments) or len(suspects) >= _MAX_SUSPECTS):
        inquiry.cut_short("intention.reduce", "there are more candidates than a count looks at")
    global_query = aim.global_query or inquiry.question if aim.scope == "global" else None
    return Intention(segments, aim.local_query or inquiry.question, global_query, aim.counting)


def _suspects(readings: list[tuple[SceneRun, Reading]], hits: list[Segment]) -> list[Segment]:
    """What the readers found, with the best search hits: footage may have no caption yet."""
    named = (
        run.segment(each.scene, chance(each.confidence))
        for run, reading in readings
        for each in reading.candidates
    )
    found = sorted(filter(None, named), key=lambda each: -each.weight)
    best = {each.place: each for each in reversed(found[:_MAX_SUSPECTS])}
    for hit in hits:
        weight = best[hit.place].weight if hit.place in best else round(hit.weight / 2, 2)
        best[hit.place] = replace(hit, weight=weight)
    return [best[place] for place in sorted(best)]
