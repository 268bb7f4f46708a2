"""Chooses the frames of segments that an able vision model sees, and divides them into calls."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from PIL.Image import Resampling

from longtake.core.media.pictures import from_jpeg
from longtake.core.text.times import clock_tenths
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment, format_segments
from longtake.query.ask.context.footage import AskFootage

# MR. Video's limit. At one frame a second, it is enough for the longest scene.
_MAX_FRAMES_PER_SEGMENT = 31
_MAX_FRAMES_PER_SECOND = 2
PROMPT_CHARACTERS = 2000
# Two frames are alike if no cell of this grid differs by more than this many of 255 levels.
# The largest difference counts, and not the mean, so that one changed digit keeps a frame.
_GRID, _MAX_LEVELS = (128, 72), 16


@dataclass(frozen=True)
class Still:
    """A frame, which also stands for the alike frames that were sampled up to `until`."""

    time: float
    until: float
    picture: bytes
    follows_cut: bool = False

    @property
    def label(self) -> str:
        cut = ", after a cut" if self.follows_cut else ""
        held = f", unchanged until {clock_tenths(self.until)}" if self.until > self.time else ""
        return f"{clock_tenths(self.time)}{cut}{held}"


@dataclass(frozen=True)
class FrameBatch:
    """A segment, or a part of one, with the times of the frames that are chosen from it."""

    segment: Segment
    times: list[float]

    def __str__(self) -> str:
        return str(self.segment)


@dataclass(frozen=True)
class StillBatch:
    """A segment, or a part of one, with the frames of it that go in one call."""

    segment: Segment
    stills: list[Still]

    @property
    def edges(self) -> list[float]:
        """Where the footage that each frame stands for starts, and where the last one's ends."""
        between = (round((one.until + later.time) / 2, 3) for one, later in pairwise(self.stills))
        return [min(self.segment.start, self.stills[0].time), *between, self.segment.end]

    def __str__(self) -> str:
        return str(self.segment)


def dense_batches(
    context: AskContext, step: str, segments: Sequence[Segment], share: float, *, spare: int = 0
) -> list[StillBatch]:
    """Decode about one frame a second of each segment, and divide those that differ into calls.

    If the budget is short, frames are first spaced out, and then the last segments are dropped.
    Each call keeps room for `spare` more frames.
    """
    per_call = max(1, context.models.vlm.max_pictures - spare)

    def room(frames: int) -> int:
        return context.budget.room(CallCost.estimate(frames + spare, PROMPT_CHARACTERS), share)

    size = next((n for n in range(per_call, 1, -1) if room(n) >= len(segments)), 1)
    kept = segments[: room(size)]
    wanted = [_frames_wanted(segment, size) for segment in kept]
    extra_calls = sum(math.ceil(count / size) - 1 for count in wanted)
    afforded = min(1.0, (room(size) - len(kept)) / extra_calls) if extra_calls else 1.0
    if len(kept) < len(segments):
        context.note_limit(step, f"left out, at a limit: {format_segments(segments[len(kept) :])}")
    elif afforded < 1 or size < per_call:
        context.note_limit(step, "the frames are further apart than usual, to keep within a limit")
    planned = []
    for segment, count in zip(kept, wanted, strict=True):
        calls = 1 + int((math.ceil(count / size) - 1) * afforded)
        planned.append(FrameBatch(segment, spread(segment, min(count, calls * size))))
    decoded = context.map(step, context.models.vlm, lambda b: decode(context.footage, b), planned)
    return [part for _, whole in decoded for part in _divide(whole, size)]


def spread(segment: Segment, count: int) -> list[float]:
    """Return the times of `count` frames spread over a segment, including its `time`."""
    times = [round(segment.start + segment.seconds * (n + 0.5) / count, 3) for n in range(count)]
    slot = int((segment.time - segment.start) / segment.seconds * count) if segment.seconds else 0
    if 0 <= slot < count:
        times[slot] = segment.time
    return times


def decode(footage: AskFootage, batch: FrameBatch) -> StillBatch:
    """Decode a batch's frames, less each that looks the same as the last one kept."""
    window, times = batch.segment.window, batch.times
    cuts = footage.cuts(window, times[0], times[-1]) if times[1:] else []
    stills: list[Still] = []
    kept = None
    for time, picture in zip(times, footage.pictures(window, times), strict=True):
        levels = np.asarray(from_jpeg(picture).resize(_GRID, Resampling.BOX), np.int16)
        if kept is not None and np.abs(levels - kept).max() <= _MAX_LEVELS:
            stills[-1] = replace(stills[-1], until=time)
        else:
            follows_cut = bool(stills) and any(stills[-1].until < cut <= time for cut in cuts)
            stills.append(Still(time, time, picture, follows_cut))
            kept = levels
    return StillBatch(batch.segment, stills)


def _frames_wanted(segment: Segment, per_call: int) -> int:
    one_call = min(per_call, int(segment.seconds * _MAX_FRAMES_PER_SECOND))
    return max(1, min(_MAX_FRAMES_PER_SEGMENT, max(one_call, round(segment.seconds))))


def _divide(whole: StillBatch, size: int) -> Iterator[StillBatch]:
    """Yield the fewest batches of up to `size` frames, which share the segment between them."""
    segment, stills, edges = whole.segment, whole.stills, whole.edges
    calls = math.ceil(len(stills) / size)
    for first, last in pairwise(len(stills) * call // calls for call in range(calls + 1)):
        part = stills[first:last]
        has_best = any(still.time <= segment.time <= still.until for still in part)
        best = segment.time if has_best else part[len(part) // 2].time
        yield StillBatch(replace(segment, start=edges[first], end=edges[last], time=best), part)
