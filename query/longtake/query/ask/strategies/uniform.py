"""The baseline strategy: evenly spaced frames, with no search."""

from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext, Replaceable
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.steps.candidates import even_moments
from longtake.query.ask.steps.conclusion import conclude
from longtake.query.ask.steps.inspection import inspect_together

UNIFORM_STEP = "uniform"
# The most frames that the other strategies look at.
_FRAMES = 32


@Replaceable
def answer(context: AskContext) -> Conclusion:
    moments = affordable_moments(context, _FRAMES, context.models.vlm.max_pictures)
    looks = inspect_together(context, UNIFORM_STEP, moments, context.question)
    # What was seen is cited at its own frame. The other moments bring only their words.
    findings = [
        seen if seen.segment is moment else Finding(moment, "", relevant=False)
        for group, seen in looks
        for moment in group.segments
    ]
    return conclude(context, findings)


def affordable_moments(context: AskContext, wanted: int, per_call: int) -> list[Segment]:
    """Return `wanted` evenly spaced moments, or as many as the budget allows."""
    calls = context.budget.room(CallCost.estimate(per_call, 0, context.models.vlm.ability))
    count = min(wanted, calls * per_call or context.budget.room(CallCost(frames=1)))
    if count < wanted:
        context.note_limit(UNIFORM_STEP, f"the limits leave room for {count} frames")
    return even_moments(context.footage, count)
