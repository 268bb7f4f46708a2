"""Chooses where chapters start. An edge rests on a few minutes around it, so later footage does
not move it."""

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
_CAPTION_WEIGHT, _CAST_WEIGHT = 0.4, 0.2
# A few lines are unlike any few others, so talk counts in full only from this many on each side.
_LINES_FOR_A_SUBJECT = 8
# A sentence that runs on over a cut ties its two sides together.
_RUN_ON_SECONDS, _WITHOUT_A_PAUSE = 1.0, 0.85

_Side = Sequence[tuple[SceneContent, float]]
"""Scenes, each with how many of its seconds count."""


def change_at(time: float, scenes: Sequence[SceneContent]) -> float:
    near = [each for each in scenes if _overlap(each, time - _TALK_SECONDS, time + _TALK_SECONDS)]
    before, after = (
        [(each, seconds) for each in near if (seconds := _overlap(each, *span))]
        for span in ((time - _PICTURE_SECONDS, time), (time, time + _PICTURE_SECONDS))
    )
    lines = [line for each in near for line in each.said]
    change = max(_seen(before, after), _heard(time, lines))
    runs_on = any(e.start + _RUN_ON_SECONDS < time < e.end - _RUN_ON_SECONDS for e in lines)
    return change * _WITHOUT_A_PAUSE if runs_on else change


def _overlap(material: SceneContent, start: float, end: float) -> float:
    return max(0, min(material.scene.end, end) - max(material.scene.start, start))


def _seen(before: _Side, after: _Side) -> float:
    signals = [
        (_apart(before, after, lambda each: each.look), _LOOKS_APART, 1),
        (_apart(before, after, lambda each: each.caption), _CAPTIONS_APART, _CAPTION_WEIGHT),
        (_turnover(before, after), 1, _CAST_WEIGHT),
    ]
    known = [
        (value / unrelated, weight) for value, unrelated, weight in signals if value is not None
    ]
    return sum(value * weight for value, weight in known) / max(1, sum(w for _, w in known))


def _apart(
    before: _Side, after: _Side, of: Callable[[SceneContent], Vector | None]
) -> float | None:
    """Take each scene's distance from the nearest across the edge, so that intercutting is none."""
    sides = [
        [(v, s) for each, s in side if (v := of(each)) is not None] for side in (before, after)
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


def _turnover(before: _Side, after: _Side) -> float | None:
    """Return the share of the smaller cast that is not on the other side."""
    left, right = (
        {e.id for each, _ in side for e in each.scene.entities} for side in (before, after)
    )
    return 1 - len(left & right) / min(len(left), len(right)) if left and right else None


def _heard(time: float, lines: list[SpokenLine]) -> float:
    before, after = (
        [e.vector for e in lines if 0 < sign * ((e.start + e.end) / 2 - time) <= _TALK_SECONDS]
        for sign in (-1, 1)
    )
    if not (fewest := min(len(before), len(after))):
        return 0
    cosine = float((unit(np.sum(before, axis=0)) * unit(np.sum(after, axis=0))).sum())
    return (1 - cosine) / _TALK_APART * min(1, fewest / _LINES_FOR_A_SUBJECT)


T = TypeVar("T")
_Scored = tuple[SceneContent, float]

# An edge is the greatest change for so many seconds around it. A slight one must stand for longer.
_CHANGES, _CLEAR_SECONDS = (0.35, 0.6, 1.0), (150, 45, 10)
_LONGEST_SECONDS = 1800
_GAP_SECONDS = 30


def chapters_in(pieces: Iterable[list[SceneContent]]) -> Iterator[list[SceneContent]]:
    scored = (
        [(each, change_at(each.scene.start, around)) for each in piece]
        for piece, around in _with_neighbours(pieces)
    )
    chapter: list[SceneContent] = []
    for piece, around in _with_neighbours(scored):
        for each, change in piece:
            if chapter and (_must_end(chapter, each) or _stands_out(each, change, around)):
                yield chapter
                chapter = []
            chapter.append(each)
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


def _stands_out(material: SceneContent, change: float, around: list[_Scored]) -> bool:
    if change < _CHANGES[0]:
        return False
    time, clear = material.scene.start, np.interp(change, _CHANGES, _CLEAR_SECONDS)
    room = min(time - around[0][0].scene.start, around[-1][0].scene.end - time)
    rivals = (each for each in around if abs(each[0].scene.start - time) <= clear)
    return bool(room >= clear / 3) and max(rivals, key=lambda each: each[1])[0] is material
