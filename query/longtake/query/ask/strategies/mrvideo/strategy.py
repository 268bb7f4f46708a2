"""MR. Video: intention analysis over every scene, then goal-aware analysis of the candidates."""

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.sightings import count_sightings
from longtake.query.ask.steps.conclusion import conclude
from longtake.query.ask.steps.counting import count_in
from longtake.query.ask.steps.inspection import inspect_each, inspect_together
from longtake.query.ask.steps.present import answer_about_now
from longtake.query.ask.strategies.mrvideo.intention import (
    Intention,
    read_intention,
    score_intention,
)
from longtake.query.ask.wording.options import takes_a_count
from longtake.query.ask.wording.question import Wording

# The rest of the budget is for the global query.
LOCAL_SHARE = 0.8


def mrvideo(inquiry: AskContext, wording: Wording) -> Conclusion:
    if wording.about_now:
        return answer_about_now(inquiry, wording)
    intention = read_intention(inquiry)
    is_count = intention.counting if intention else wording.counted is not None
    if is_count and not inquiry.can_compare and (count := count_sightings(inquiry, wording)):
        return count
    intention = intention or score_intention(inquiry, wording)
    if is_count and inquiry.can_compare and takes_a_count(inquiry.options):
        return count_in(inquiry, intention.segments, intention.local_query)
    share = LOCAL_SHARE if intention.global_query else 1
    findings = inspect_each(
        inquiry, "inspect.local", intention.segments, intention.local_query, share
    )
    return conclude(inquiry, findings, overview(inquiry, intention))


def overview(inquiry: AskContext, intention: Intention) -> list[str]:
    """Ask the global query, if there is one."""
    step = "inspect.global"
    if not inquiry.can_compare:
        inquiry.substitute(step, "left out: a small model cannot compare frames")
        return []
    if intention.global_query is None or len(intention.segments) < 2:
        return []
    looks = inspect_together(inquiry, step, intention.segments, intention.global_query)
    return [f"{lineup}: {finding.observation}" for lineup, finding in looks]
