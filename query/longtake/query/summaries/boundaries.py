"""Chooses where chapters start. An edge rests on a few minutes around it, so later footage does
not move it."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from longtake.query.summaries.changes import change_at
from longtake.query.summaries.material import Material

T = TypeVar("T")
_Scored = tuple[Material, float]

# An edge is the greatest change for so many seconds around it. A slight one must stand for longer.
_CHANGES, _CLEAR_SECONDS = (0.35, 0.6, 1.0), (150, 45, 10)
_LONGEST_SECONDS = 1800
_GAP_SECONDS = 30


def chapters_in(pieces: Iterable[list[Material]]) -> Iterator[list[Material]]:
    scored = (
        [(each, change_at(each.scene.start, around)) for each in piece]
        for piece, around in _with_neighbours(pieces)
    )
    chapter: list[Material] = []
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


def _must_end(chapter: list[Material], following: Material) -> bool:
    start, end = chapter[0].scene.start, chapter[-1].scene.end
    return following.scene.start - end >= _GAP_SECONDS or end - start >= _LONGEST_SECONDS


def _stands_out(material: Material, change: float, around: list[_Scored]) -> bool:
    if change < _CHANGES[0]:
        return False
    time, clear = material.scene.start, np.interp(change, _CHANGES, _CLEAR_SECONDS)
    room = min(time - around[0][0].scene.start, around[-1][0].scene.end - time)
    rivals = (each for each in around if abs(each[0].scene.start - time) <= clear)
    return bool(room >= clear / 3) and max(rivals, key=lambda each: each[1])[0] is material
