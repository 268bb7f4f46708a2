"""The table of what runs in place of each `Replaceable` step when a model is small."""

from collections.abc import Callable
from functools import partial
from typing import Any

from longtake.core.models.protocols import Models
from longtake.query.ask.context.context import StandIn
from longtake.query.ask.local import language, sightings, vision
from longtake.query.ask.local.scoring import answer_by_scores
from longtake.query.ask.local.small_models import answer_with_small_models
from longtake.query.ask.steps.conclusion import is_agreed, settle_conflicts
from longtake.query.ask.steps.counting import count_events, count_phrase, drop_repeats
from longtake.query.ask.steps.inspection import look_at_frames
from longtake.query.ask.strategies import auto, hicrew, run_strategy, uniform
from longtake.query.ask.strategies.hicrew.agents import answer_agent, text_agent
from longtake.query.ask.strategies.hicrew.captions import (
    caption_frames,
    summarise,
    write_visual_prompt,
)
from longtake.query.ask.strategies.hicrew.causes import check_agreement, trace_cause
from longtake.query.ask.strategies.hicrew.planning import can_plan
from longtake.query.ask.strategies.hicrew.tree import choose_frames, grade_scenes
from longtake.query.ask.strategies.mrvideo.goal_aware import analyse_goal, ask_global_query
from longtake.query.ask.strategies.mrvideo.intention import analyse_intention


def choose_stand_ins(models: Models) -> dict[object, Callable[..., Any]]:
    """Return the stand-ins that these models need, by step. Two able models need none."""
    small_llm, small_vlm = models.llm.ability != "full", models.vlm.ability != "full"
    return dict(
        (_FOR_SMALL_LLM if small_llm else [])
        + (_FOR_SMALL_VLM if small_vlm else [])
        + (_FOR_BOTH_SMALL if small_llm and small_vlm else [])
    )


def _skip(*_: object, **__: object) -> None:
    """Give no result, so that the caller goes on as it does after a failed call."""


_FOR_SMALL_LLM: list[StandIn] = [
    count_phrase.by(partial(count_phrase.original, zero_is_final=True)),
    drop_repeats.by(_skip),
    settle_conflicts.by(_skip),
    analyse_intention.by(_skip),
    can_plan.by(lambda _: False),
    grade_scenes.by(language.leave_grading_to_search),
    write_visual_prompt.by(_skip),
    summarise.by(language.leave_captions_unsummarised),
    text_agent.by(language.match_answers_to_summaries),
    check_agreement.by(language.compare_top_answers),
    answer_agent.by(language.accept_best_score),
]

_FOR_SMALL_VLM: list[StandIn] = [
    look_at_frames.by(vision.look_at_best_frames),
    count_events.by(_skip),
    is_agreed.by(vision.is_agreed_and_confirmed),
    uniform.answer.by(vision.look_at_even_frames),
    ask_global_query.by(vision.skip_global_query),
    analyse_goal.by(sightings.count_or_analyse_goal),
    auto.follow_plan.by(partial(sightings.count_or_follow, auto.follow_plan.original)),
    hicrew.follow_plan.by(partial(sightings.count_or_follow, hicrew.follow_plan.original)),
    # Looking at a frame takes a local model seconds, so these two look at fewer.
    choose_frames.by(partial(choose_frames.original, limit=4)),
    trace_cause.by(partial(trace_cause.original, scenes=1)),
    caption_frames.by(vision.caption_each_frame),
]

_FOR_BOTH_SMALL: list[StandIn] = [
    run_strategy.by(answer_with_small_models),
    auto.follow_plan.by(partial(sightings.count_or_follow, answer_by_scores)),
]
