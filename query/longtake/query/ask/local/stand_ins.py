"""The table of what runs in place of each `Replaceable` step when a model is small."""

from collections.abc import Callable
from functools import partial
from typing import Any

from longtake.core.models.protocols import Models
from longtake.query.ask.context.context import StandIn
from longtake.query.ask.local import language, vision
from longtake.query.ask.local.small_models import answer_with_small_models
from longtake.query.ask.steps import conclusion, counting, inspection, ordering
from longtake.query.ask.strategies import run_strategy, uniform
from longtake.query.ask.strategies.hicrew import agents, captions, causes, embedding, planning, tree
from longtake.query.ask.strategies.mrvideo import goal_aware, intention


def choose_stand_ins(models: Models) -> dict[object, Callable[..., Any]]:
    """Return the stand-ins that these models need, by step. Two able models need none."""
    small_llm, small_vlm = models.llm.ability != "full", models.vlm.ability != "full"
    return dict(
        (_FOR_SMALL_LLM if small_llm else [])
        + (_FOR_SMALL_VLM if small_vlm else [])
        + (_FOR_BOTH_SMALL if small_llm and small_vlm else [])
    )


def _skip(*_: object, **__: object) -> None:
    """Stand in for a step by returning None, which its caller treats as a failed call."""


_FOR_SMALL_LLM: list[StandIn] = [
    counting.count_phrase.by(partial(counting.count_phrase.original, zero_is_final=True)),
    counting.drop_repeats.by(_skip),
    conclusion.settle_conflicts.by(_skip),
    intention.analyse_intention.by(_skip),
    planning.can_plan.by(lambda _: False),
    tree.grade_scenes.by(language.leave_grading_to_search),
    captions.write_visual_prompt.by(_skip),
    captions.summarise.by(language.leave_captions_unsummarised),
    agents.text_agent.by(language.match_answers_to_summaries),
    causes.check_agreement.by(language.compare_top_answers),
    agents.answer_agent.by(language.accept_best_score),
]

_FOR_SMALL_VLM: list[StandIn] = [
    inspection.look_at_frames.by(vision.look_at_best_frames),
    inspection.past_the_cut.by(lambda _, segments, side: list(segments)),
    ordering.put_in_order.by(_skip),
    counting.count_events.by(vision.decline_to_count),
    conclusion.is_agreed.by(vision.is_agreed_and_confirmed),
    uniform.answer.by(vision.look_at_even_frames),
    goal_aware.ask_global_query.by(vision.skip_global_query),
    # Looking at a frame takes a local model seconds, so these look at fewer.
    tree.choose_frames.by(partial(tree.choose_frames.original, limit=4)),
    embedding.embed_seconds.by(lambda *_: []),
    causes.trace_cause.by(partial(causes.trace_cause.original, scenes=1)),
    captions.caption_frames.by(vision.caption_each_frame),
]

_FOR_BOTH_SMALL: list[StandIn] = [run_strategy.by(answer_with_small_models)]
