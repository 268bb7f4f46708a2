"""Where a question's answer may be, by scores alone: in or near the scenes that search finds."""

from dataclasses import dataclass, replace

import numpy as np

from longtake.core import ranges
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.local.frame_scores import FrameScorer, Points
from longtake.query.ask.wording.question import TimeAnchor, Wording
from longtake.query.reading.sampling import evenly

_HITS = 5
# A question tells of a moment in words that suit others too, so its hits are less sure than a
# search's.
_HIT_SHARE = 2 / 3
_WITHIN_SCENE_SHARE = 0.3
# What is asked for is often in the shot next to the one that the question describes.
_REACH_SECONDS = 15
_POINTS_PER_CUT, _POINTS_PER_SECOND = 1.0, 0.25
_ANCHOR_SECONDS, _ANCHOR_POINTS = 10, 1.0
_MAX_NAMED_SCENES = 32


@dataclass(frozen=True)
class Candidates:
    scenes: list[Segment]
    """Best first."""
    reel: FrameScorer
    odds: Points
    """For each of the reel's frames, the log-odds that the answer is there."""


def find_leads(inquiry: AskContext, wording: Wording) -> Candidates:
    if named := named_scenes(inquiry, wording):
        reel = FrameScorer(inquiry, named)
        fit = reel.points(inquiry.question)
        return Candidates(named, reel, _WITHIN_SCENE_SHARE * (fit - fit.max(initial=-np.inf)))
    hits = [hit for hit, _ in inquiry.footage.search(inquiry.question, _HITS)]
    hits = [replace(each, weight=each.weight**_HIT_SHARE) for each in hits if each.weight]
    reel = FrameScorer(inquiry, hits, _REACH_SECONDS)
    if not reel.frames:
        return Candidates(hits, reel, np.zeros(0))
    fit = reel.points(inquiry.question)
    odds = np.max([_near(hit, reel, fit) for hit in hits], axis=0)
    if wording.anchor:
        odds += _ANCHOR_POINTS * _on_the_asked_side(wording.anchor, reel, odds)
    return Candidates(hits, reel, odds)


def named_spans(inquiry: AskContext, wording: Wording) -> list[Segment]:
    """A time that no stream has, such as the 18:30 of a timetable, names nothing."""
    if wording.span is None:
        return []
    return [
        Segment(window, start, end, round((start + end) / 2, 3))
        for window in inquiry.footage.windows
        for start, end in ranges.within(inquiry.footage.recorded(window), [wording.span])
    ]


def named_scenes(
    inquiry: AskContext, wording: Wording, most: int = _MAX_NAMED_SCENES
) -> list[Segment]:
    """Return the scenes at the time that it names, or the best of them if there are too many."""
    footage, spans = inquiry.footage, named_spans(inquiry, wording)
    parts = (e.within(span) for span in spans for e in footage.segments(span.window, *span.range))
    found = [each.at((each.start + each.end) / 2) for each in parts if each.seconds > 0]
    if len(found) > most:
        sought = wording.counted or inquiry.question
        found = footage.search_in(sought, most, spans) or evenly(found, most)
    return [footage.quoting(each, wording.words) for each in found]


def _near(hit: Segment, reel: FrameScorer, fit: Points) -> Points:
    after, before = reel.seconds_after(hit.at(hit.end)), -reel.seconds_after(hit.at(hit.start))
    away = np.nan_to_num(np.maximum(0, np.maximum(after, before)), nan=np.inf)
    inside = (before <= 0) & (after < 0)
    best = fit[inside].max() if inside.any() else fit.max()
    lost = _POINTS_PER_CUT * ~inside + _POINTS_PER_SECOND * away
    odds: Points = np.log(hit.weight) - lost + _WITHIN_SCENE_SHARE * np.minimum(0, fit - best)
    return odds


def _on_the_asked_side(anchor: TimeAnchor, reel: FrameScorer, odds: Points) -> Points:
    event = reel.frames[int(np.argmax(odds + reel.points(anchor.event)))]
    seconds = reel.seconds_after(event) * (1 if anchor.side == "after" else -1)
    return ((seconds > 0) & (seconds <= _ANCHOR_SECONDS)).astype(np.float64)
