"""The map of goal-aware analysis: the vision model looks at each candidate's frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.core.text.times import clock
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext, chance, places_of
from longtake.query.ask.context.findings import Finding, Segment, listed
from longtake.query.ask.local.vision import glance_at, listen_to
from longtake.query.ask.wording.options import as_answer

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
    inquiry: AskContext, step: str, segments: Sequence[Segment], share: float, *, spare: int = 0
) -> list[Stretch]:
    """Take segments best first. Short of budget, thin out their frames before leaving one out.

    Each call keeps room for `spare` frames more.
    """
    budget, most = inquiry.budget, inquiry.models.vlm.max_pictures

    def room(frames: int) -> int:
        return budget.room(CallCost.guess(frames + spare, _PROMPT_CHARACTERS, "full"), share)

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


class Seen(ResponseSchema):
    observation: str
    relevant: bool
    answer: str
    confidence: float


@dataclass(frozen=True)
class Lineup:
    """One frame from each of several segments, in order."""

    segments: Sequence[Segment]

    def __str__(self) -> str:
        return listed(self.segments)


def inspect_each(
    inquiry: AskContext, step: str, segments: Sequence[Segment], query: str, share: float = 1
) -> list[Finding]:
    """Ask a query of each segment, best first, within a share of what is left of the budget."""
    pictured = [each for each in segments if each.has_picture]
    if inquiry.can_compare:
        stretches = dense_stretches(inquiry, step, pictured, share)
        looks = inquiry.map(step, inquiry.models.vlm, lambda e: _look(inquiry, e, query), stretches)
        findings = [finding for _, finding in looks]
        for each in findings:
            inquiry.has_looked_at(each.segment)
            inquiry.note(step, f"{each.segment}: {each.observation}")
    else:
        inquiry.substitute(step, "the question itself on one frame, in place of a query on many")
        findings = glance_at(inquiry, step, pictured)
    return findings + [listen_to(inquiry, step, each) for each in segments if not each.has_picture]


def inspect_together(
    inquiry: AskContext, step: str, segments: Sequence[Segment], query: str
) -> list[tuple[Lineup, Finding]]:
    """Ask a query of one frame from each segment, in order. A finding is the whole lineup's."""
    ordered = sorted((each for each in segments if each.has_picture), key=lambda each: each.place)
    size = inquiry.models.vlm.max_pictures

    def look(lineup: Lineup) -> Finding:
        shown = lineup.segments
        pictures = [inquiry.footage.pictures(each.window, [each.time])[0] for each in shown]
        where = [f"{each.window.stream.name} {clock(each.time)}" for each in shown]
        seen = inquiry.fill(
            prompt(__package__, "look"),
            Seen,
            places_of(shown),
            pictures,
            query=query,
            pictures_from=where,
        )
        return _finding(inquiry, shown[0], seen)

    lineups = [Lineup(ordered[at : at + size]) for at in range(0, len(ordered), size)]
    looks = inquiry.map(step, inquiry.models.vlm, look, lineups)
    for lineup, finding in looks:
        for each in lineup.segments:
            inquiry.has_looked_at(each)
        inquiry.note(step, f"{lineup}: {finding.observation}")
    return looks


def _look(inquiry: AskContext, stretch: Stretch, query: str) -> Finding:
    segment, footage = stretch.segment, inquiry.footage
    seen = inquiry.fill(
        prompt(__package__, "look"),
        Seen,
        places_of([segment]),
        footage.pictures(segment.window, stretch.times),
        last=False,
        query=query,
        pictures_from=stretch.clocks,
        **footage.words_of(segment),
    )
    return _finding(inquiry, segment, seen)


def _finding(inquiry: AskContext, segment: Segment, seen: Seen) -> Finding:
    answer = as_answer(seen.answer, inquiry.options)
    backing = {answer: chance(seen.confidence)} if answer else {}
    return Finding(segment, seen.observation, backing, seen.relevant)
