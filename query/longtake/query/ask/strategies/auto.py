"""The default strategy: what suits the models at hand, from both methods."""

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Segment
from longtake.query.ask.local.scoring import answer_by_scores
from longtake.query.ask.local.sightings import count_sightings
from longtake.query.ask.steps.conclusion import conclude
from longtake.query.ask.steps.counting import count_in
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.steps.present import answer_about_now
from longtake.query.ask.strategies.hicrew.causes import trace_cause
from longtake.query.ask.strategies.hicrew.planning import classify
from longtake.query.ask.strategies.mrvideo.intention import read_intention, score_intention
from longtake.query.ask.strategies.mrvideo.strategy import LOCAL_SHARE, overview
from longtake.query.ask.wording.options import takes_a_count
from longtake.query.ask.wording.question import Wording


def auto(inquiry: AskContext, wording: Wording) -> Conclusion:
    """HiCrew's plan, then MR. Video's two analyses, widened as the question's profile asks."""
    plan = classify(inquiry, wording)
    if plan.about_now:
        return answer_about_now(inquiry, wording)
    if plan.counting and not inquiry.can_compare and (count := count_sightings(inquiry, wording)):
        return count
    if not (inquiry.can_reason or inquiry.can_compare):
        return answer_by_scores(inquiry, wording)
    intention = read_intention(inquiry) or score_intention(inquiry, wording)
    segments = intention.segments
    is_count = (plan.counting or intention.counting) and takes_a_count(inquiry.options)
    if is_count and inquiry.can_compare:
        return count_in(inquiry, segments, intention.local_query)
    if plan.profile.kind == "temporal":
        segments = inquiry.footage.with_neighbours(segments, of=1, each_way=1)
    goes_on = intention.global_query or plan.profile.traces_causes
    query = f"{intention.local_query} {plan.profile.focus}"
    findings = inspect_each(
        inquiry, "inspect.local", segments, query, LOCAL_SHARE if goes_on else 1
    )
    remarks = overview(inquiry, intention)
    if plan.profile.traces_causes and (relevant := [each for each in findings if each.relevant]):
        event = next(e for e in segments if _holds(e, relevant[0].segment))
        chain = trace_cause(inquiry, event, [e for e in relevant if _holds(event, e.segment)])
        findings, remarks = findings + chain.findings, remarks + chain.verdict
    return conclude(inquiry, findings, remarks)


def _holds(whole: Segment, part: Segment) -> bool:
    return whole.window is part.window and whole.start <= part.time <= whole.end
