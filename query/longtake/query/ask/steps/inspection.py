"""Asks the vision model about segments: one at a time on many frames, or all on one frame each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from longtake.core.models.protocols import ResponseSchema, SchemaT
from longtake.core.text.times import clock
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext, Replaceable, clamped
from longtake.query.ask.context.findings import Finding, Segment, format_segments
from longtake.query.ask.wording.options import as_answer, letter_quoted

# MR. Video's limit. At one frame a second, it is enough for the longest scene.
_MAX_FRAMES_PER_SEGMENT = 31
_MAX_FRAMES_PER_SECOND = 2
_PROMPT_CHARACTERS = 2000


class LookReply(ResponseSchema, title="Seen"):
    observation: str
    relevant: bool
    answer: str
    confidence: float


@dataclass(frozen=True)
class FrameBatch:
    """A segment, or a part of one, with the times of the frames that are chosen from it."""

    segment: Segment
    times: list[float]

    @property
    def clocks(self) -> list[str]:
        return [f"{clock(time)}.{int(time * 10) % 10}" for time in self.times]

    def __str__(self) -> str:
        return str(self.segment)


@dataclass(frozen=True)
class SegmentGroup:
    """Segments, in time order, that one vision call compares on one frame from each."""

    segments: Sequence[Segment]

    def __str__(self) -> str:
        return format_segments(self.segments)


def inspect_each(
    context: AskContext, step: str, segments: Sequence[Segment], query: str, share: float = 1
) -> list[Finding]:
    """Ask the vision model `query` about each segment, within a `share` of the budget left."""
    findings = look_at_frames(context, step, [s for s in segments if s.has_picture], query, share)
    return findings + [listen_to(context, step, s) for s in segments if not s.has_picture]


@Replaceable
def look_at_frames(
    context: AskContext, step: str, segments: Sequence[Segment], query: str, share: float
) -> list[Finding]:
    def look(batch: FrameBatch) -> Finding:
        return _finding(context, batch.segment, show(context, "look", LookReply, batch, query))

    batches = dense_batches(context, step, segments, share)
    looks = context.map(step, context.models.vlm, look, batches)
    for batch, finding in looks:
        context.note_look(step, batch.segment, finding.observation)
    return [finding for _, finding in looks]


def listen_to(context: AskContext, step: str, segment: Segment) -> Finding:
    """Make a finding from the speech in a segment that has sound and no picture."""
    said = segment.quote or context.footage.words(segment)[0]
    context.mark_looked_at(segment)
    context.note(step, f"{segment} has only sound: {said or 'nothing is said'}")
    answer = letter_quoted(said, context.question, context.options) if context.options else said
    return Finding(segment, said, {answer: 1} if answer else {}, relevant=bool(said))


def inspect_together(
    context: AskContext, step: str, segments: Sequence[Segment], query: str
) -> list[tuple[SegmentGroup, Finding]]:
    """Show the vision model one frame of each segment together. Each call gives one finding."""
    ordered = sorted((s for s in segments if s.has_picture), key=lambda segment: segment.key)
    size = context.models.vlm.max_pictures

    def look(group: SegmentGroup) -> Finding:
        shown = group.segments
        pictures = [context.footage.pictures(s.window, [s.time])[0] for s in shown]
        where = [f"{s.window.stream.name} {clock(s.time)}" for s in shown]
        data = {"query": query, "pictures_from": where}
        reply = context.generate("look", LookReply, shown, data, pictures)
        return _finding(context, shown[0], reply)

    groups = [SegmentGroup(ordered[at : at + size]) for at in range(0, len(ordered), size)]
    looks = context.map(step, context.models.vlm, look, groups)
    for group, finding in looks:
        for segment in group.segments:
            context.mark_looked_at(segment)
        context.note(step, f"{group}: {finding.observation}")
    return looks


def show(
    context: AskContext, name: str, schema: type[SchemaT], batch: FrameBatch, query: str
) -> SchemaT:
    """Send a batch's frames and words to the vision model, with a query and the prompt `name`."""
    segment, footage = batch.segment, context.footage
    pictures = footage.pictures(segment.window, batch.times)
    data = {"query": query, "pictures_from": batch.clocks, **footage.prompt_fields(segment)}
    return context.generate(name, schema, [segment], data, pictures)


def dense_batches(
    context: AskContext, step: str, segments: Sequence[Segment], share: float, *, spare: int = 0
) -> list[FrameBatch]:
    """Choose about one frame a second from each segment, and divide the frames into calls.

    If the budget is short, frames are first spaced out, and then the last segments are dropped.
    Each call keeps room for `spare` more frames.
    """
    per_call = context.models.vlm.max_pictures - spare

    def room(frames: int) -> int:
        return context.budget.room(CallCost.estimate(frames + spare, _PROMPT_CHARACTERS), share)

    size = next((n for n in range(per_call, 1, -1) if room(n) >= len(segments)), 1)
    kept = segments[: room(size)]
    wanted = [_frames_wanted(segment, size) for segment in kept]
    extra_calls = sum(math.ceil(count / size) - 1 for count in wanted)
    afforded = min(1.0, (room(size) - len(kept)) / extra_calls) if extra_calls else 1.0
    if len(kept) < len(segments):
        context.note_limit(step, f"left out, at a limit: {format_segments(segments[len(kept) :])}")
    elif afforded < 1 or size < per_call:
        context.note_limit(step, "the frames are further apart than usual, to keep within a limit")
    batches: list[FrameBatch] = []
    for segment, count in zip(kept, wanted, strict=True):
        calls = 1 + int((math.ceil(count / size) - 1) * afforded)
        batches += _divide(segment, min(count, calls * size), calls)
    return batches


def _frames_wanted(segment: Segment, per_call: int) -> int:
    one_call = min(per_call, int(segment.seconds * _MAX_FRAMES_PER_SECOND))
    return max(1, min(_MAX_FRAMES_PER_SEGMENT, max(one_call, round(segment.seconds))))


def _divide(segment: Segment, count: int, calls: int) -> Iterator[FrameBatch]:
    """Spread `count` frames over a segment, including its `time`, and yield `calls` batches."""

    def time_at(position: float) -> float:
        return round(segment.start + segment.seconds * position / count, 3)

    times = [time_at(n + 0.5) for n in range(count)]
    slot = int((segment.time - segment.start) / segment.seconds * count) if segment.seconds else 0
    if 0 <= slot < count:
        times[slot] = segment.time
    for call in range(calls):
        first, last = count * call // calls, count * (call + 1) // calls
        part = times[first:last]
        best = segment.time if segment.time in part else part[len(part) // 2]
        yield FrameBatch(replace(segment, start=time_at(first), end=time_at(last), time=best), part)


def _finding(context: AskContext, segment: Segment, reply: LookReply) -> Finding:
    answer = as_answer(reply.answer, context.options)
    scores = {answer: clamped(reply.confidence)} if answer else {}
    return Finding(segment, reply.observation, scores, reply.relevant)
