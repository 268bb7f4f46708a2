"""Asks the vision model about segments: one at a time on many frames, or all on one frame each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from longtake.core import ranges
from longtake.core.models.protocols import ResponseSchema, SchemaT
from longtake.core.text.prompts import prompt
from longtake.core.text.times import clock_tenths
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext, Replaceable, clamped
from longtake.query.ask.context.findings import Finding, Segment, format_segments
from longtake.query.ask.steps.frame_batches import (
    PROMPT_CHARACTERS,
    FrameBatch,
    StillBatch,
    decode,
    dense_batches,
    spread,
)
from longtake.query.ask.wording.options import as_answer, letter_quoted

Side = Literal["before", "after", "neither"]

_PAST_THE_CUT_SECONDS = 5
# A second look is one call, of footage this near to the first, at up to this frame rate.
_SECOND_LOOK_REACH_SECONDS, _SECOND_LOOK_FRAMES_PER_SECOND = 15, 8
_MAX_SECOND_LOOKS = 2
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,2}):(\d\d(?:\.\d{1,3})?)")


class LookReply(ResponseSchema, title="Seen"):
    observation: str
    relevant: bool
    clearest_at: str
    answer: str
    confidence: float


class FirstLookReply(LookReply, title="Seen"):
    look_again: str


@dataclass(frozen=True)
class SegmentGroup:
    """Segments, in time order, that one vision call compares on one frame from each."""

    segments: Sequence[Segment]

    def __str__(self) -> str:
        return format_segments(self.segments)


def inspect_each(
    context: AskContext,
    step: str,
    segments: Sequence[Segment],
    query: str,
    share: float = 1,
    *,
    look_again: bool = True,
) -> list[Finding]:
    """Ask the vision model `query` about each segment, within a `share` of the budget left.

    With `look_again`, a look may ask once for more frames, of its own range or one nearby.
    """
    pictured = [segment for segment in segments if segment.has_picture]
    findings = look_at_frames(context, step, pictured, query, share, look_again)
    if look_again:
        findings = _with_second_looks(context, step, findings, query, share)
    return findings + [listen_to(context, step, s) for s in segments if not s.has_picture]


@Replaceable
def look_at_frames(
    context: AskContext,
    step: str,
    segments: Sequence[Segment],
    query: str,
    share: float,
    look_again: bool,
) -> list[Finding]:
    batches = dense_batches(context, step, segments, share)
    look = partial(_look, context, {"query": query}, look_again=look_again)
    looks = context.map(step, context.models.vlm, look, batches)
    for batch, finding in looks:
        context.note_look(step, batch.segment, finding.observation)
    return [finding for _, finding in looks]


@Replaceable
def past_the_cut(context: AskContext, segments: Sequence[Segment], side: Side) -> list[Segment]:
    """Extend each segment by a few seconds on one side, as far as no other segment has them."""
    if side == "neither":
        return list(segments)
    reach, extended = _PAST_THE_CUT_SECONDS, list(segments)
    for at, segment in enumerate(segments):
        start, end = segment.range
        wish = (start - reach, end) if side == "before" else (start, end + reach)
        others = (s for s in extended if s.window is segment.window and s is not segment)
        taken = ranges.remove(ranges.union(other.range for other in others), start, end)
        for first, last in ranges.minus(context.footage.pictured(segment.window, *wish), taken):
            if first <= start and end <= last:
                # The caption does not tell of what is past the cut.
                extended[at] = replace(
                    segment, start=round(first, 3), end=round(last, 3), caption=None
                )
    return extended


def listen_to(context: AskContext, step: str, segment: Segment) -> Finding:
    """Make a finding from the speech in a segment that has sound and no picture."""
    said = segment.quote or context.footage.speech(segment)
    context.mark_looked_at(segment)
    context.note(step, f"{segment} has only sound: {said or 'nothing is said'}")
    answer = letter_quoted(said, context.question, context.options) if context.options else said
    return Finding(segment, said, {answer: 1} if answer else {}, relevant=bool(said))


def inspect_together(
    context: AskContext, step: str, segments: Sequence[Segment], query: str
) -> list[tuple[SegmentGroup, Finding]]:
    """Show the vision model one frame of each segment together.

    Each call gives one finding, about the segment whose frame the model found clearest.
    """
    ordered = sorted((s for s in segments if s.has_picture), key=lambda segment: segment.key)
    size = context.models.vlm.max_pictures

    def look(group: SegmentGroup) -> Finding:
        shown = group.segments
        pictures = [context.footage.pictures(s.window, [s.time])[0] for s in shown]
        labels = [f"{s.window.stream.name} {clock_tenths(s.time)}" for s in shown]
        data = {"query": query}
        reply = context.generate("look", LookReply, shown, data, pictures, labels=labels)
        if reply.clearest_at in labels:
            return _finding(context, shown[labels.index(reply.clearest_at)], reply)
        time = next(iter(_times_in(reply.clearest_at)), shown[0].time)
        return _finding(context, min(shown, key=lambda s: abs(s.time - time)), reply)

    groups = [SegmentGroup(ordered[at : at + size]) for at in range(0, len(ordered), size)]
    looks = context.map(step, context.models.vlm, look, groups)
    for group, finding in looks:
        for segment in group.segments:
            context.mark_looked_at(segment)
        context.note(step, f"{group}: {finding.observation}")
    return looks


def show(
    context: AskContext,
    name: str | tuple[str, ...],
    schema: type[SchemaT],
    batch: StillBatch,
    data: Mapping[str, object],
    *,
    numbered: bool = False,
) -> SchemaT:
    """Send a batch's frames, each after its time, with its words, `data` and the prompt `name`.

    Frames are `numbered` only where the reply needs it, as a model repeats numbers in its prose.
    """
    labels = [
        f"Picture {number}, at {still.label}" if numbered else still.label
        for number, still in enumerate(batch.stills, 1)
    ]
    pictures = [still.picture for still in batch.stills]
    fields = {**context.footage.prompt_fields(batch.segment), **data}
    return context.generate(name, schema, [batch.segment], fields, pictures, labels=labels)


def _look(
    context: AskContext, data: Mapping[str, object], batch: StillBatch, *, look_again: bool = False
) -> Finding:
    segment, stills = batch.segment, batch.stills
    focus = {"attend_to": prompt(__package__, "focus_changes")} if stills[1:] else {}
    names, schema = (("look", "look_again"), FirstLookReply) if look_again else ("look", LookReply)
    reply = show(context, names, schema, batch, {**focus, **data})
    for time in _times_in(reply.clearest_at)[:1]:
        segment = segment.at(min((still.time for still in stills), key=lambda t: abs(t - time)))
    asked = reply.look_again if isinstance(reply, FirstLookReply) else ""
    wish = _wished_for(context, segment, asked)
    return replace(_finding(context, segment, reply), frames=len(stills), wish=wish)


def _wished_for(context: AskContext, seen: Segment, said: str) -> Segment | None:
    """Return the part of the range that a look asked for which is near it and may be seen."""
    if len(times := _times_in(said)) != 2:
        return None
    reach = _SECOND_LOOK_REACH_SECONDS
    start, end = max(min(times), seen.start - reach), min(max(times), seen.end + reach)
    if not (spans := context.footage.pictured(seen.window, start, end)):
        return None
    longest = max(spans, key=lambda span: span[1] - span[0])
    return replace(Segment.between(seen.window, *longest), weight=seen.weight)


def _with_second_looks(
    context: AskContext, step: str, findings: list[Finding], query: str, share: float
) -> list[Finding]:
    """Add a look at each of the first few ranges that were asked for, if it shows more."""
    asking = [(at, finding.wish) for at, finding in enumerate(findings) if finding.wish]
    asking.sort(key=lambda pair: not findings[pair[0]].relevant)
    findings, given = list(findings), 0
    for at, wish in asking:
        dense = max(1, int(wish.seconds * _SECOND_LOOK_FRAMES_PER_SECOND))
        count = min(context.models.vlm.max_pictures, dense)
        if given == _MAX_SECOND_LOOKS or _has_seen(findings, wish, count):
            continue
        given += 1
        if not context.budget.room(CallCost.estimate(count, PROMPT_CHARACTERS), share):
            context.note_limit(step, f"a second look is left out, at a limit: {wish}")
            continue
        data = {"seen_so_far": findings[at].observation, "query": query}

        def look(batch: FrameBatch, data: Mapping[str, object] = data) -> Finding:
            return _look(context, data, decode(context.footage, batch))

        batches = [FrameBatch(wish, spread(wish, count))]
        for _, second in context.map(step, context.models.vlm, look, batches):
            context.note_look(step, wish, f"on a second look: {second.observation}")
            if second.relevant and second.scores:
                # The first look said that it had not seen enough, so its guess gives way.
                findings[at] = replace(findings[at], scores={})
            findings.append(second)
    return findings


def _has_seen(findings: Sequence[Finding], wish: Segment, count: int) -> bool:
    """Say whether the looks so far cover a range on frames no further apart than `count` are."""
    as_dense = (
        finding.segment.range
        for finding in findings
        if finding.segment.window is wish.window
        and finding.frames * wish.seconds >= count * finding.segment.seconds
    )
    return ranges.covers(ranges.union(as_dense), *wish.range)


def _times_in(said: str) -> list[float]:
    found = _CLOCK.findall(said)
    return [3600 * int(hours or 0) + 60 * int(minutes) + float(s) for hours, minutes, s in found]


def _finding(context: AskContext, segment: Segment, reply: LookReply) -> Finding:
    answer = as_answer(reply.answer, context.options)
    scores = {answer: clamped(reply.confidence)} if answer else {}
    return Finding(segment, reply.observation, scores, reply.relevant)
