"""Finds where an answer probably is by scoring keyframe vectors against text."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longtake.core import ranges
from longtake.core.vectors import Vector
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.steps.candidates import named_scenes

Scores = NDArray[np.float64]

# The search score, in log-odds, from which something counts as found.
MIN_FOUND_SCORE = 0.5
_HITS = 5
# A question's words fit other moments too, so the score gaps between its hits are scaled down.
_HIT_SHARE = 2 / 3
_WITHIN_SCENE_SHARE = 0.3
# What is asked for is often in the shot next to the one that the question describes.
_REACH_SECONDS = 15
_PENALTY_PER_CUT, _PENALTY_PER_SECOND = 1.0, 0.25
_ANCHOR_SECONDS, _ANCHOR_BONUS = 10, 1.0
_MAX_NAMED_SCENES = 32


class FrameScorer:
    """Scores text against the keyframes in some segments, or within `reach` seconds of them.

    `frames` has a segment for each keyframe, in time order: its scene, at the keyframe's `time`.
    """

    def __init__(self, context: AskContext, segments: Sequence[Segment], reach: float = 0) -> None:
        self._footage = context.footage
        self.frames: list[Segment] = []
        self.vectors: list[Vector] = []
        for window in self._footage.windows:
            here = (s for s in segments if s.window.stream.name == window.stream.name)
            for span in ranges.union((max(0, s.start - reach), s.end + reach) for s in here):
                scenes = self._footage.segments(window, *span)
                starts = [scene.start for scene in scenes]
                for frame in self._footage.keyframes(window, *window.trim(*span)) if scenes else []:
                    scene = scenes[max(0, bisect_right(starts, frame.time) - 1)]
                    if scene.start <= frame.time < scene.end and scene.has_picture:
                        self.frames.append(scene.at(frame.time))
                        self.vectors.append(frame.vector)

    def scores(self, text: str) -> Scores:
        """Return the log-odds that each frame shows what the text describes, on search's scale."""
        if not self.frames:
            return np.zeros(0)
        return self._footage.frame_scores(np.stack(self.vectors), text)

    def seconds_after(self, moment: Segment) -> Scores:
        """Return the seconds from `moment` to each frame, or NaN for another stream's frame."""
        return np.array(
            [f.time - moment.time if f.window is moment.window else np.nan for f in self.frames]
        )

    def similarity(self, one: int, other: int) -> float:
        return float(self.vectors[one] @ self.vectors[other])


class Candidates(NamedTuple):
    """The likeliest scenes, best first, and each nearby keyframe's log-odds of the answer."""

    scenes: list[Segment]
    scorer: FrameScorer
    odds: Scores


def find_candidates(context: AskContext) -> Candidates:
    """Return the likely scenes and frames: at a time in the question, or near search hits."""
    if named := named_scenes(context, _MAX_NAMED_SCENES):
        scorer = FrameScorer(context, named)
        fit = scorer.scores(context.question)
        return Candidates(named, scorer, _WITHIN_SCENE_SHARE * (fit - fit.max(initial=-np.inf)))
    found = context.footage.search(context.question, _HITS)
    hits = [replace(hit, weight=hit.weight**_HIT_SHARE) for hit, _ in found if hit.weight]
    if not (scorer := FrameScorer(context, hits, _REACH_SECONDS)).frames:
        return Candidates(hits, scorer, np.zeros(0))
    fit = scorer.scores(context.question)
    odds = np.max([_odds_near(hit, scorer, fit) for hit in hits], axis=0)
    if anchor := context.wording.anchor:
        # Favour the frames just after, or just before, the event in "after the bell rings".
        event = scorer.frames[int(np.argmax(odds + scorer.scores(anchor.event)))]
        seconds = scorer.seconds_after(event) * (1 if anchor.side == "after" else -1)
        odds += _ANCHOR_BONUS * ((seconds > 0) & (seconds <= _ANCHOR_SECONDS))
    return Candidates(hits, scorer, odds)


def _odds_near(hit: Segment, scorer: FrameScorer, fit: Scores) -> Scores:
    """Score each frame as the hit's log-odds, less penalties for distance and a poorer match."""
    after, before = scorer.seconds_after(hit.at(hit.end)), -scorer.seconds_after(hit.at(hit.start))
    away = np.nan_to_num(np.maximum(0, np.maximum(after, before)), nan=np.inf)
    inside = (before <= 0) & (after < 0)
    best = fit[inside].max() if inside.any() else fit.max()
    penalty = _PENALTY_PER_CUT * ~inside + _PENALTY_PER_SECOND * away
    odds: Scores = np.log(hit.weight) - penalty + _WITHIN_SCENE_SHARE * np.minimum(0, fit - best)
    return odds
