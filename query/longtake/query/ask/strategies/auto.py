"""The default strategy: the agent, or with a small language model, steps from both papers."""

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, only_relevant
from longtake.query.ask.steps.conclusion import conclude
from longtake.query.ask.steps.counting import count_events
from longtake.query.ask.steps.follow_up import restate
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.steps.present import answer_about_now
from longtake.query.ask.strategies import mrvideo
from longtake.query.ask.strategies.agent.loop import Agent
from longtake.query.ask.strategies.hicrew.causes import trace_cause
from longtake.query.ask.strategies.hicrew.planning import QuestionPlan, classify
from longtake.query.ask.strategies.mrvideo.goal_aware import LOCAL_SHARE, ask_global_query
from longtake.query.ask.strategies.mrvideo.intention import intention_from_search


def answer(context: AskContext) -> Conclusion:
    if context.models.llm.ability != "full":
        plan = classify(context)
        return answer_about_now(context) if plan.about_now else follow_plan(context, plan)
    if context.wording.about_now:
        return answer_about_now(context)
    if (conclusion := Agent(context).run()) is not None:
        return conclusion
    context.failures.clear()  # MR. Video leaves out nothing for the agent's having failed.
    context.note_substitute("agent", "the model made no valid call, so `mrvideo` runs instead")
    if context.earlier:
        restate(context)
    return mrvideo.answer(context)


def follow_plan(context: AskContext, plan: QuestionPlan) -> Conclusion:
    intention = intention_from_search(context, counting=False)
    segments, profile = intention.segments, plan.profile
    is_count = plan.counting
    if is_count and (count := count_events(context, segments, intention.local_query)):
        return count
    if profile.kind == "temporal":
        segments = context.footage.with_neighbours(segments, first=1, each_way=1)
    share = LOCAL_SHARE if intention.global_query or profile.traces_causes else 1
    query = f"{intention.local_query} {profile.focus}"
    findings = inspect_each(context, "inspect.local", segments, query, share)
    remarks = ask_global_query(context, intention)
    if profile.traces_causes and (relevant := only_relevant(findings)):
        event = next(segment for segment in segments if _holds(segment, relevant[0]))
        chain = trace_cause(context, event, [seen for seen in relevant if _holds(event, seen)])
        findings, remarks = findings + chain.findings, remarks + chain.remarks
    return conclude(context, findings, remarks)


def _holds(whole: Segment, finding: Finding) -> bool:
    part = finding.segment
    return whole.window is part.window and whole.start <= part.time <= whole.end
