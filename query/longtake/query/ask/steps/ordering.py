"""Answers a question about order, from what each scene shows and when it is first seen there."""

from collections.abc import Sequence
from dataclasses import replace

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.times import clock_tenths
from longtake.query.ask.context.context import AskContext, Replaceable, by_number
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.steps.conclusion import settle_conflicts
from longtake.query.ask.steps.frame_batches import StillBatch, dense_batches
from longtake.query.ask.steps.inspection import listen_to, show

_STEP = "inspect.order"
# Each of the things to be ordered may be in several scenes.
MAX_ORDERED_SEGMENTS = 16


class FirstSight(ResponseSchema):
    what: str
    first_picture: int


class Sightings(ResponseSchema):
    observation: str
    sightings: list[FirstSight]


@Replaceable
def put_in_order(context: AskContext, segments: Sequence[Segment], query: str) -> Conclusion | None:
    """Have the vision model time what it sees, and the language model answer from those times."""

    def look(batch: StillBatch) -> Sightings:
        return show(context, "sight", Sightings, batch, {"query": query}, numbered=True)

    batches = dense_batches(context, _STEP, [s for s in segments if s.has_picture], 1)
    findings = [
        replace(listen_to(context, _STEP, s), scores={}) for s in segments if not s.has_picture
    ]
    for batch, reply in context.map(_STEP, context.models.vlm, look, batches):
        seen = [
            Finding(
                batch.segment.at(still.time),
                f"{sighting.what}, first seen here at {clock_tenths(still.time)}",
                is_sighting=True,
            )
            for sighting in reply.sightings
            for still in by_number([sighting.first_picture], batch.stills)
        ]
        if not seen:
            seen = [Finding(batch.segment, reply.observation, relevant=False)]
        elif reply.observation:
            seen[0] = replace(seen[0], observation=f"{seen[0].observation}. {reply.observation}")
        context.note_look(_STEP, batch.segment, "; ".join(each.observation for each in seen))
        findings += seen
    return (settle_conflicts(context, findings, ()) if findings else None) or Conclusion()
