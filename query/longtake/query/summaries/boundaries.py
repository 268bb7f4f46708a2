"""Chooses where extracted chapters start, by how much the footage changes at each scene.

A boundary depends only on the few minutes around it, so later footage does not move it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from longtake.core.vectors import Vector
from longtake.query.summaries.pieces import SceneContent, SpokenLine, unit

# How far to each side is compared. Talk needs longer than pictures to show its subject.
_PICTURE_SECONDS, _TALK_SECONDS = 30, 60
# About how far apart unrelated footage is, in each kind of vector. A change of 1 is that far.
_LOOKS_APART, _CAPTIONS_APART, _TALK_APART = 0.4, 0.8, 0.8
_CAPTION_WEIGHT, _ENTITY_WEIGHT = 0.4, 0.2
# A few lines are unlike any few others, so talk counts in full only from this many on each side.
_LINES_FOR_A_SUBJECT = 8
# A cut that is more than `_MARGIN` seconds inside a sentence counts for less.
_MARGIN, _MID_SENTENCE_SHARE = 1.0, 0.85

_Side = Sequence[tuple[SceneContent, float]]
"""Scenes, each with how many of its seconds count."""


def change_at(time: float, scenes: Sequence[SceneContent]) -> float:
    """Score how unlike the footage before and after a time are. Unrelated footage is about 1."""
    near = [s for s in scenes if _overlap(s, time - _TALK_SECONDS, time + _TALK_SECONDS)]
    before, after = (
        [(scene, seconds) for scene in near if (seconds := _overlap(scene, *span))]
        for span in ((time - _PICTURE_SECONDS, time), (time, time + _PICTURE_SECONDS))
    )
    lines = [line for scene in near for line in scene.said]
    change = max(_visual_change(before, after), _speech_change(time, lines))
    runs_on = any(line.start + _MARGIN < time < line.end - _MARGIN for line in lines)
    return change * _MID_SENTENCE_SHARE if runs_on else change


def _overlap(content: SceneContent, start: float, end: float) -> float:
    return max(0, min(content.scene.end, end) - max(content.scene.start, start))


def _visual_change(before: _Side, after: _Side) -> float:
    signals = [
        (_distance(before, after, lambda scene: scene.look), _LOOKS_APART, 1),
        (_distance(before, after, lambda scene: scene.caption), _CAPTIONS_APART, _CAPTION_WEIGHT),
        (_entity_turnover(before, after), 1, _ENTITY_WEIGHT),
    ]
    known = [
        (value / unrelated, weight) for value, unrelated, weight in signals if value is not None
    ]
    return sum(value * weight for value, weight in known) / max(1, sum(w for _, w in known))


def _distance(
    before: _Side, after: _Side, of: Callable[[SceneContent], Vector | None]
) -> float | None:
    """Average each scene's distance to the nearest on the other side, so intercutting scores 0."""
    sides = [
        [(v, s) for scene, s in side if (v := of(scene)) is not None] for side in (before, after)
    ]
    if not all(sides):
        return None
    # Not a matrix product, whose threads would take the cores from the models.
    cosines = np.einsum("bv,av->ba", *(np.stack([v for v, _ in side]) for side in sides))
    nearest = (
        np.average(cosines.max(axis=axis), weights=[seconds for _, seconds in side])
        for axis, side in zip((1, 0), sides, strict=True)
    )
    return 1 - float(sum(nearest)) / 2


def _entity_turnover(before: _Side, after: _Side) -> float | None:
    """Return the share of the smaller side's entities that are not on the other side."""
    left, right = (
        {entity.id for s, _ in side for entity in s.scene.entities} for side in (before, after)
    )
    return 1 - len(left & right) / min(len(left), len(right)) if left and right else None


def _speech_change(time: float, lines: list[SpokenLine]) -> float:
    before, after = (
        [s.vector for s in lines if 0 < sign * ((s.start + s.end) / 2 - time) <= _TALK_SECONDS]
        for sign in (-1, 1)
    )
    if not (fewest := min(len(before), len(after))):
        return 0
    cosine = float((unit(np.sum(before, axis=0)) * unit(np.sum(after, axis=0))).sum())
    return (1 - cosine) / _TALK_APART * min(1, fewest / _LINES_FOR_A_SUBJECT)


T = TypeVar("T")
_Scored = tuple[SceneContent, float]

# A boundary must be the greatest change within so many seconds: more for a slight one.
_CHANGES, _CLEAR_SECONDS = (0.35, 0.6, 1.0), (150, 45, 10)
_LONGEST_SECONDS = 1800
_GAP_SECONDS = 30


def chapters_in(pieces: Iterable[list[SceneContent]]) -> Iterator[list[SceneContent]]:
    """Group the scenes of consecutive pieces into chapters."""
    scored = (
        [(content, change_at(content.scene.start, around)) for content in piece]
        for piece, around in _with_neighbours(pieces)
    )
    chapter: list[SceneContent] = []
    for piece, around in _with_neighbours(scored):
        for content, change in piece:
            if chapter and (_must_end(chapter, content) or _is_peak(content, change, around)):
                yield chapter
                chapter = []
            chapter.append(content)
    if chapter:
        yield chapter


def _with_neighbours(pieces: Iterable[list[T]]) -> Iterator[tuple[list[T], list[T]]]:
    before: list[T] = []
    for piece, after in pairwise(chain(pieces, [[]])):
        yield piece, [*before, *piece, *after]
        before = piece


def _must_end(chapter: list[SceneContent], following: SceneContent) -> bool:
    start, end = chapter[0].scene.start, chapter[-1].scene.end
    return following.scene.start - end >= _GAP_SECONDS or end - start >= _LONGEST_SECONDS


def _is_peak(content: SceneContent, change: float, around: list[_Scored]) -> bool:
    if change < _CHANGES[0]:
        return False
    time, clear = content.scene.start, np.interp(change, _CHANGES, _CLEAR_SECONDS)
    room = min(time - around[0][0].scene.start, around[-1][0].scene.end - time)
    rivals = (pair for pair in around if abs(pair[0].scene.start - time) <= clear)
    return bool(room >= clear / 3) and max(rivals, key=lambda pair: pair[1])[0] is content
