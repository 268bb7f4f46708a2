"""HiCrew (Hierarchical Reasoning for Long-Form Video Understanding).

It plans (`planning.py`), picks frames with a hybrid tree (`tree.py`), captions them with the
question in mind (`captions.py`), and runs its agents in rounds (`agents.py`, `causes.py`).
"""

from dataclasses import replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Segment
from longtake.query.ask.steps.counting import MAX_COUNTED_SEGMENTS, count_events
from longtake.query.ask.steps.ordering import MAX_ORDERED_SEGMENTS, put_in_order
from longtake.query.ask.steps.present import answer_about_now
from longtake.query.ask.strategies.hicrew.agents import Blackboard, answer_from_timeline, run_agents
from longtake.query.ask.strategies.hicrew.captions import describe_scenes
from longtake.query.ask.strategies.hicrew.planning import QuestionPlan, classify, order_agents
from longtake.query.ask.strategies.hicrew.tree import choose_frames, every_candidate, grade_scenes

_NEIGHBOURS_OF_FIRST = 3
_MAX_SCENES_READ = 12


def answer(context: AskContext) -> Conclusion:
    plan = classify(context)
    return answer_about_now(context) if plan.about_now else follow_plan(context, plan)


def follow_plan(context: AskContext, plan: QuestionPlan) -> Conclusion:
    plan = order_agents(context, plan)
    graded = [] if "tree" in context.without else grade_scenes(context)
    if graded and (early := _without_captions(context, plan, graded)):
        return early
    if not (chosen := choose_frames(context, graded)):
        return Conclusion()
    scenes = [batch.segment for batch in chosen]
    if plan.counting and (count := count_events(context, scenes, context.question, plan.unit)):
        # No model graded these scenes, so others may have more occurrences.
        return replace(count, sure=False)
    summaries = describe_scenes(context, plan.profile, chosen)
    board = Blackboard(plan, _timeline(context, plan, scenes), summaries, scenes, context.question)
    return run_agents(context, board)


def _without_captions(
    context: AskContext, plan: QuestionPlan, graded: list[Segment]
) -> Conclusion | None:
    """Answer a count, an order or a question about words, none of which needs the tree's frames."""
    if plan.counting:
        scenes = every_candidate(context, graded, MAX_COUNTED_SEGMENTS)
        return count_events(context, scenes, context.question, plan.unit)
    if plan.in_words:
        scenes = sorted(graded, key=lambda scene: -scene.weight)[:_MAX_SCENES_READ]
        board = Blackboard(plan, _timeline(context, plan, scenes), [], scenes, context.question)
        return answer_from_timeline(context, board)
    if plan.ordering:
        scenes = every_candidate(context, graded, MAX_ORDERED_SEGMENTS)
        return put_in_order(context, scenes, context.question)
    return None


def _timeline(context: AskContext, plan: QuestionPlan, scenes: list[Segment]) -> list[Segment]:
    first = _NEIGHBOURS_OF_FIRST if plan.profile.reads_neighbours else 0
    timeline = context.footage.with_neighbours(scenes, first, each_way=2)
    # A neighbour may be one shot of a scene that joins several.
    joined = [scene for scene in scenes if scene.shots > 1]
    alone = (s for s in timeline if s in joined or not any(each.holds(s) for each in joined))
    return sorted(alone, key=lambda scene: scene.key)
