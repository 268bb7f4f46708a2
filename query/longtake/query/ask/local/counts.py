"""Counts events with a small vision model: each stretch of matching frames counts as one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, format_segments
from longtake.query.ask.local.frame_scores import FrameScorer, Scores
from longtake.query.ask.local.vision import Probe, look_for
from longtake.query.ask.steps.candidates import MIN_HIT_WEIGHT, named_scenes
from longtake.query.ask.steps.counting import COUNT_STEP, MAX_COUNTED_SEGMENTS, as_count
from longtake.query.ask.strategies.hicrew.planning import QuestionPlan
from longtake.query.ask.strategies.mrvideo.goal_aware import analyse_goal
from longtake.query.ask.strategies.mrvideo.intention import Intention
from longtake.query.ask.wording.options import accepts_a_count

# The background alone scores nearly as well as the event, so a frame must score near the best.
_MAX_SCORE_BEHIND = 1.0
# Matches closer than this are one event, which may span a cutaway or a few poor frames.
_APART_SECONDS = 4
_MIN_CHANCE = 0.2
# Questions with these words are not counted: scores cannot tell a return from a lookalike.
_IDENTITY_WORDS = {"different", "distinct"}


def count_or_follow(
    follow: Callable[[AskContext, QuestionPlan], Conclusion],
    context: AskContext,
    plan: QuestionPlan,
) -> Conclusion:
    """Try to count the event if the plan calls for a count. Otherwise, call `follow`."""
    return (_count(context) if plan.counting else None) or follow(context, plan)


def count_or_analyse_goal(context: AskContext, intention: Intention | None) -> Conclusion:
    count = _count(context) if intention is None or intention.counting else None
    return count or analyse_goal.original(context, intention)


def _count(context: AskContext) -> Conclusion | None:
    """Count the stretches of matching frames that the vision model accepts. None if unable."""
    thing, limit = context.wording.counted, MAX_COUNTED_SEGMENTS
    needs_identity = _IDENTITY_WORDS & set(folded_words(context.question))
    if not thing or needs_identity or not accepts_a_count(context.options):
        return None
    hits = named_scenes(context, limit) or [hit for hit, _ in context.footage.search(thing, limit)]
    scorer = FrameScorer(context, [hit for hit in hits if hit.weight >= MIN_HIT_WEIGHT])
    if not scorer.frames:
        return None
    found = list(_stretches(scorer, scorer.scores(thing)))
    context.note_substitute(COUNT_STEP, f"runs of frames that score well: {format_segments(found)}")
    is_crowded = len(hits) == limit and hits[-1].weight >= math.exp(-_MAX_SCORE_BEHIND)
    if is_crowded or len(found) > limit:
        context.note_limit(COUNT_STEP, "there are more candidates than a count looks at")
    looks = look_for(context, COUNT_STEP, [Probe(stretch, thing) for stretch in found[:limit]])
    seen = [Finding(probe.frame, thing) for probe, chance in looks if chance >= _MIN_CHANCE]
    return as_count(context, seen) if looks else Conclusion()


def _stretches(scorer: FrameScorer, scores: Scores) -> Iterator[Segment]:
    """Yield a segment for each stretch of top-scoring frames. A stretch may cross a cut."""
    frames, runs = scorer.frames, list[list[int]]()
    for at in (scores >= scores.max() - _MAX_SCORE_BEHIND).nonzero()[0].tolist():
        is_near = runs and scorer.start(at) - scorer.end(runs[-1][-1]) < _APART_SECONDS
        if is_near and frames[at].window is frames[runs[-1][-1]].window:
            runs[-1].append(at)
        else:
            runs.append([at])
    for run in runs:
        best = frames[max(run, key=scores.__getitem__)]
        yield replace(best, start=scorer.start(run[0]), end=scorer.end(run[-1]))
