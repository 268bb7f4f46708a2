"""The baseline: evenly spaced frames, with no search."""

from dataclasses import replace

from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.vision import glance_at
from longtake.query.ask.steps.candidates import even_moments
from longtake.query.ask.steps.conclusion import conclude
from longtake.query.ask.steps.inspection import inspect_together
from longtake.query.ask.wording.question import Wording

STEP = "uniform"
# As many as the other strategies look at, at most.
_FRAMES = {"full": 32, "small": 8}


def uniform(inquiry: AskContext, _: Wording) -> Conclusion:
    vlm = inquiry.models.vlm
    wanted, size = _FRAMES[vlm.ability], vlm.max_pictures if inquiry.can_compare else 1
    whole_calls = inquiry.budget.room(CallCost.guess(size, 0, vlm.ability))
    count = min(wanted, whole_calls * size or inquiry.budget.room(CallCost(frames=1)))
    if count < wanted:
        inquiry.cut_short(STEP, f"the limits leave room for {count} frames")
    moments = even_moments(inquiry.footage, count)
    if not inquiry.can_compare:
        inquiry.substitute(STEP, "the question on each frame alone, in place of all together")
        return conclude(inquiry, glance_at(inquiry, STEP, moments))
    looks = inspect_together(inquiry, STEP, moments, inquiry.question)
    findings = [replace(seen, segment=each) for lineup, seen in looks for each in lineup.segments]
    return conclude(inquiry, findings)
