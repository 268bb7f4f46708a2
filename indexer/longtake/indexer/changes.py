"""Change scores: how far each frame is from those just before it, from 0 to 255."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from longtake.core.records import Change, Scan, Thumbnail

THUMBNAIL_SIZE = (32, 18)
# A flash of up to three frames still has the picture from before it within reach.
HISTORY_FRAMES = 4
# Shorter than any clip, so that a frame's history never reaches past the previous one.
_HISTORY_SECONDS = 0.5


def distance(one: Thumbnail, other: Thumbnail) -> float:
    return _apart(_levels(one), _levels(other))


def recolouring(one: Thumbnail, other: Thumbnail) -> float:
    """As a root mean square, in which a small thing of a new colour still counts."""
    return float(np.sqrt(np.square(_palette(one).astype(np.float32) - _palette(other)).mean()))


def score(frame: Thumbnail, earlier: Sequence[Thumbnail]) -> Change:
    if not earlier:
        return Change(time=frame.time, step=0, novelty=0)
    *older, previous = list(earlier)[-HISTORY_FRAMES:]
    step = distance(frame, previous)
    recent = (each for each in older if frame.time - each.time <= _HISTORY_SECONDS)
    novelty = min([step, *(distance(frame, each) for each in recent)])
    palette = _apart(_palette(frame), _palette(previous))
    return Change(time=frame.time, step=step, novelty=novelty, palette=palette)


def joined(previous: Scan | None, scan: Scan) -> list[Change]:
    """Return a clip's scores as they would be had the previous clip not ended where it did."""
    before = previous.tail if previous else []
    head = [score(frame, [*before, *scan.head[:n]]) for n, frame in enumerate(scan.head)]
    return [*head, *scan.changes[len(head) :]]


def _levels(frame: Thumbnail) -> NDArray[np.uint8]:
    return np.frombuffer(frame.pixels, np.uint8)


def _palette(frame: Thumbnail) -> NDArray[np.uint8]:
    """Each channel's levels in order, which motion within the picture leaves as they are."""
    return np.sort(_levels(frame).reshape(-1, 3), axis=0, kind="stable")


def _apart(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> float:
    # Not `mean`, which takes longer to choose its types than to add.
    return round(int(np.abs(first.astype(np.int16) - second).sum()) / first.size, 2)
