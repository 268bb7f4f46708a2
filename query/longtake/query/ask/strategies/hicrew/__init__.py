"""HiCrew (Hierarchical Reasoning for Long-Form Video Understanding).

It plans (`planning.py`), picks frames with a hybrid tree (`tree.py`), captions them with the
question in mind (`captions.py`), and runs its agents in rounds (`agents.py`, `causes.py`).
"""

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.steps.counting import count_events
from longtake.query.ask.steps.present import answer_about_now
from longtake.query.ask.strategies.hicrew.agents import Blackboard, run_agents
from longtake.query.ask.strategies.hicrew.captions import describe_scenes
from longtake.query.ask.strategies.hicrew.planning import QuestionPlan, classify, order_agents
from longtake.query.ask.strategies.hicrew.tree import choose_frames

_NEIGHBOURS_OF_FIRST = 3


def answer(context: AskContext) -> Conclusion:
    plan = classify(context)
    return answer_about_now(context) if plan.about_now else follow_plan(context, plan)


def follow_plan(context: AskContext, plan: QuestionPlan) -> Conclusion:
    plan = order_agents(context, plan)
    if not (chosen := choose_frames(context)):
        return Conclusion()
    scenes = [batch.segment for batch in chosen]
    if plan.counting and (count := count_events(context, scenes, context.question)):
        return count
    summaries = describe_scenes(context, plan.profile, chosen)
    first = _NEIGHBOURS_OF_FIRST if plan.profile.reads_neighbours else 0
    timeline = context.footage.with_neighbours(scenes, first, each_way=2)
    timeline.sort(key=lambda scene: scene.key)
    board = Blackboard(plan.profile, timeline, summaries, scenes, context.question)
    return run_agents(context, plan.agents, board)
