"""MR. Video's goal-aware analysis: asks the vision model about the chosen scenes, and answers."""

from longtake.query.ask.context.context import AskContext, Replaceable
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.steps.conclusion import conclude, settle_by_words
from longtake.query.ask.steps.counting import count_events
from longtake.query.ask.steps.inspection import inspect_each, inspect_together, past_the_cut
from longtake.query.ask.steps.ordering import put_in_order
from longtake.query.ask.strategies.mrvideo.intention import Intention, intention_from_search

# The rest of the budget is for the global query.
LOCAL_SHARE = 0.8


def analyse_goal(context: AskContext, intention: Intention | None) -> Conclusion:
    """Answer by looking at the intention's segments, or at search hits if it is None."""
    is_worded_as_count = context.wording.counted is not None
    intention = intention or intention_from_search(context, counting=is_worded_as_count)
    segments, query = intention.segments, intention.local_query
    if intention.counting and (count := count_events(context, segments, query, intention.unit)):
        return count
    if intention.in_words and segments and (said := settle_by_words(context, segments)):
        return said
    if intention.ordering and (order := put_in_order(context, segments, query)):
        return order
    segments = past_the_cut(context, segments, intention.side)
    share = LOCAL_SHARE if intention.global_query else 1
    findings = inspect_each(context, "inspect.local", segments, query, share)
    return conclude(context, findings, ask_global_query(context, intention))


@Replaceable
def ask_global_query(context: AskContext, intention: Intention) -> list[str]:
    """Ask the vision model any query that compares the segments, on one frame from each."""
    if intention.global_query is None or len(intention.segments) < 2:
        return []
    looks = inspect_together(context, "inspect.global", intention.segments, intention.global_query)
    return [f"{group}: {finding.observation}" for group, finding in looks]
