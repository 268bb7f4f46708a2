"""Scores how much each frame differs from those just before it, from 0 to 255, on thumbnails."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from longtake.core.schema.scans import FrameChange, Scan, Thumbnail

THUMBNAIL_SIZE = (32, 18)
# A frame is compared with enough earlier ones to see past a flash of up to three frames, or of
# `FLASH_SECONDS` at up to 60 frames a second.
HISTORY_FRAMES = 4
FLASH_SECONDS, _MOST_FRAMES = 0.25, 16
# Shorter than any clip, so that a frame's history never reaches past the previous clip.
_HISTORY_SECONDS = 0.5
MIN_CUT_CHANGE = 8.0
# The grid of parts that may each move, and how far they may, in pixels: across and down.
_PARTS, _REACH = (8, 6), (8, 4)
_BLACK = 8


def distance(one: Thumbnail, other: Thumbnail) -> float:
    return _mean_difference(_levels(one), _levels(other))


def colour_distance(one: Thumbnail, other: Thumbnail) -> float:
    """Return the RMS difference of two frames' sorted colours, so a small new object counts."""
    return float(np.sqrt(np.square(_palette(one).astype(np.float32) - _palette(other)).mean()))


def score(frame: Thumbnail, earlier: Sequence[Thumbnail]) -> FrameChange:
    """Score a frame against the ones before it. `FrameChange` describes each score."""
    if not earlier:
        return FrameChange(time=frame.time, step=0, novelty=0)
    previous = earlier[-1]
    step = distance(frame, previous)
    is_jump = step >= MIN_CUT_CHANGE
    older = history(earlier) if is_jump else list(earlier)[-HISTORY_FRAMES:]
    recent = (old for old in older[:-1] if frame.time - old.time <= _HISTORY_SECONDS)
    novelty = min([step, *(distance(frame, old) for old in recent)])
    palette = _mean_difference(_palette(frame), _palette(previous))
    residue = _residue(frame, previous) if is_jump else None
    return FrameChange(
        time=frame.time, step=step, novelty=novelty, palette=palette, residue=residue
    )


def history(frames: Sequence[Thumbnail]) -> list[Thumbnail]:
    """Return the most recent of these frames: the ones that the next frame is scored against."""
    last = list(frames)[-_MOST_FRAMES:]
    recent = sum(last[-1].time - frame.time < FLASH_SECONDS for frame in last)
    return last[-max(recent, HISTORY_FRAMES) :]


def needs_previous_clip(head: Sequence[Thumbnail]) -> bool:
    """Say whether `head`, a clip's first frames, is too little history to score the next frame."""
    is_few = len(head) < HISTORY_FRAMES
    return is_few or (len(head) < _MOST_FRAMES and head[-1].time - head[0].time < FLASH_SECONDS)


def joined_scores(previous: Scan | None, scan: Scan) -> list[FrameChange]:
    """Return a clip's change scores, with its first frames rescored against the previous clip."""
    before = previous.tail if previous else []
    head = [score(frame, [*before, *scan.head[:n]]) for n, frame in enumerate(scan.head)]
    return [*head, *scan.changes[len(head) :]]


def _residue(frame: Thumbnail, previous: Thumbnail) -> float:
    """Return two frames' difference after motion compensation, as a median over grid cells."""
    one, other = (_levels(side).reshape(-1, THUMBNAIL_SIZE[0], 3) for side in (frame, previous))
    left = (_unmatched(one, other) + _unmatched(other, one)) / 2
    # Black bars at the picture's edges never change, so they are left out.
    is_lit = _by_part(np.maximum(one, other), 1)[0] > _BLACK
    return round(float(np.median(left[is_lit] if is_lit.any() else left)), 2)


def _unmatched(picture: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.float64]:
    across, down = _REACH
    padded = np.pad(other, ((down, down), (across, across), (0, 0)), "edge")
    shifted = sliding_window_view(padded, picture.shape).reshape(-1, *picture.shape[1:])
    count = len(shifted) // len(picture)
    apart = np.asarray(cv2.absdiff(shifted, np.tile(picture, (count, 1, 1))), np.uint8)
    least: NDArray[np.float64] = _by_part(apart, count).min(axis=0)
    return least


def _by_part(pictures: NDArray[np.uint8], count: int) -> NDArray[np.float64]:
    """Return the mean level of each grid cell, for `count` pictures that are stacked vertically."""
    means = cv2.resize(pictures, (_PARTS[0], count * _PARTS[1]), interpolation=cv2.INTER_AREA)
    return np.asarray(means.reshape(count, -1, 3).sum(axis=2) / 3)


def _levels(frame: Thumbnail) -> NDArray[np.uint8]:
    return np.frombuffer(frame.pixels, np.uint8)


def _palette(frame: Thumbnail) -> NDArray[np.uint8]:
    """Return each channel's levels, sorted. Motion within the picture does not change them."""
    return np.sort(_levels(frame).reshape(-1, 3), axis=0, kind="stable")


def _mean_difference(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> float:
    # Not `mean`, which takes longer to choose its types than to add.
    return round(int(np.abs(first.astype(np.int16) - second).sum()) / first.size, 2)
