"""Counts for a model that cannot compare frames: each run of frames that score well is one."""

import math
from dataclasses import replace

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, listed
from longtake.query.ask.local.frame_scores import FrameScorer, Points
from longtake.query.ask.local.leads import named_scenes
from longtake.query.ask.local.vision import look_for
from longtake.query.ask.steps.counting import STEP, counted
from longtake.query.ask.strategies.mrvideo.intention import MAX_COUNTED_SEGMENTS
from longtake.query.ask.wording.options import takes_a_count
from longtake.query.ask.wording.question import Wording

_MAX_HIT_POINTS_BEHIND = 3.0
# The setting alone scores nearly as well as the event in it.
_MAX_FRAME_POINTS_BEHIND = 1.0
# One event outlasts a cutaway, or a few poor frames.
_APART_SECONDS = 4
_DOUBTED = 0.2
# Scores cannot tell one that comes back from another.
_OF_IDENTITY = {"different", "distinct"}


def count_sightings(inquiry: AskContext, wording: Wording) -> Conclusion | None:
    """Return None if there is nothing to count, no option is a number, or no frame is indexed."""
    if not (thing := wording.counted) or _OF_IDENTITY & set(folded_words(inquiry.question)):
        return None
    if not takes_a_count(inquiry.options):
        return None
    hits = named_scenes(inquiry, wording, MAX_COUNTED_SEGMENTS) or [
        hit for hit, _ in inquiry.footage.search(thing, MAX_COUNTED_SEGMENTS)
    ]
    near = [each for each in hits if each.weight >= math.exp(-_MAX_HIT_POINTS_BEHIND)]
    if not (reel := FrameScorer(inquiry, near)).frames:
        return None
    sightings = _sightings(reel, reel.points(thing))
    inquiry.substitute(STEP, f"runs of frames that score well: {listed(sightings)}")
    is_crowded = len(hits) == MAX_COUNTED_SEGMENTS and (
        hits[-1].weight >= math.exp(-_MAX_FRAME_POINTS_BEHIND)
    )
    if is_crowded or len(sightings) > MAX_COUNTED_SEGMENTS:
        inquiry.cut_short(STEP, "there are more candidates than a count looks at")
    looks = look_for(inquiry, STEP, [(e, thing) for e in sightings[:MAX_COUNTED_SEGMENTS]])
    seen = [Finding(segment, thing) for segment, _, chance in looks if chance >= _DOUBTED]
    return counted(inquiry, seen) if looks else Conclusion()


def _sightings(reel: FrameScorer, points: Points) -> list[Segment]:
    """A run goes on across a cut, so what crosses a scene's edge is counted once."""
    frames, runs = reel.frames, list[list[int]]()
    for at in (points >= points.max() - _MAX_FRAME_POINTS_BEHIND).nonzero()[0].tolist():
        is_near = runs and reel.start(at) - reel.end(runs[-1][-1]) < _APART_SECONDS
        if is_near and frames[at].window is frames[runs[-1][-1]].window:
            runs[-1].append(at)
        else:
            runs.append([at])
    return [
        replace(best, start=reel.start(run[0]), end=reel.end(run[-1]))
        for run in runs
        for best in [frames[max(run, key=points.__getitem__)]]
    ]
