"""Divides segments into the stretches of dense frames that an able vision model is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from longtake.core.text.times import clock
from longtake.query.ask.context.budget import Cost
from longtake.query.ask.context.context import Inquiry
from longtake.query.ask.context.segment import Segment, listed

# MR. Video's bound. At one a second it holds the longest scene.
_MAX_FRAMES_PER_SEGMENT = 31
_MAX_FRAMES_PER_SECOND = 2
_PROMPT_CHARACTERS = 2000


@dataclass(frozen=True)
class Stretch:
    """One call's part of a segment."""

    segment: Segment
    times: list[float]

    @property
    def clocks(self) -> list[str]:
        return [f"{clock(time)}.{int(time * 10) % 10}" for time in self.times]

    def __str__(self) -> str:
        return str(self.segment)


def dense_stretches(
    inquiry: Inquiry, step: str, segments: Sequence[Segment], share: float, *, spare: int = 0
) -> list[Stretch]:
    """Take segments best first. Short of budget, thin out their frames before leaving one out.

    Each call keeps room for `spare` frames more.
    """
    budget, most = inquiry.budget, inquiry.models.vlm.max_pictures

    def room(frames: int) -> int:
        return budget.room(Cost.guess(frames + spare, _PROMPT_CHARACTERS, "full"), share)

    size = next((n for n in range(most - spare, 1, -1) if room(n) >= len(segments)), 1)
    kept = segments[: room(size)]
    wanted = [_frames_wanted(each, size) for each in kept]
    further = sum(math.ceil(count / size) - 1 for count in wanted)
    afforded = min(1.0, (room(size) - len(kept)) / further) if further else 1.0
    if len(kept) < len(segments):
        inquiry.cut_short(step, f"left out, at a limit: {listed(segments[len(kept) :])}")
    elif afforded < 1 or size < most - spare:
        inquiry.cut_short(step, "the frames are further apart than usual, to keep within a limit")
    return [
        stretch
        for segment, count in zip(kept, wanted, strict=True)
        for calls in [1 + int((math.ceil(count / size) - 1) * afforded)]
        for stretch in _divided(segment, min(count, calls * size), calls)
    ]


def _frames_wanted(segment: Segment, per_call: int) -> int:
    one_call = min(per_call, int(segment.seconds * _MAX_FRAMES_PER_SECOND))
    return max(1, min(_MAX_FRAMES_PER_SEGMENT, max(one_call, round(segment.seconds))))


def _divided(segment: Segment, count: int, calls: int) -> list[Stretch]:
    def time_at(place: float) -> float:
        return round(segment.start + segment.seconds * place / count, 3)

    times = [time_at(n + 0.5) for n in range(count)]
    slot = int((segment.time - segment.start) / segment.seconds * count) if segment.seconds else 0
    if 0 <= slot < count:
        times[slot] = segment.time
    stretches = []
    for call in range(calls):
        first, last = count * call // calls, count * (call + 1) // calls
        shown = times[first:last]
        best = segment.time if segment.time in shown else shown[len(shown) // 2]
        part = replace(segment, start=time_at(first), end=time_at(last), time=best)
        stretches.append(Stretch(part, shown))
    return stretches
