"""Answers "how many" by listing each occurrence, of an event in the frames or of a phrase."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from longtake.core import ranges
from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.core.text.times import clock_tenths
from longtake.query.ask.context.context import AskContext, Replaceable, by_number
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, format_segments
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.fitting import fitted
from longtake.query.ask.steps.frame_batches import StillBatch, dense_batches
from longtake.query.ask.steps.inspection import show
from longtake.query.ask.wording.options import accepts_a_count, letter_nearest
from longtake.query.reading.coverage import coverage_of, coverage_ranges
from longtake.query.schemas.base import Signal

Unit = Literal["events", "shots", "showings", "individuals"]
"""What a count counts. `prompts/unit_*.txt` say what makes one of each."""

COUNT_STEP = "inspect.count"
# A count has to see every occurrence, so it examines more segments than other questions do.
MAX_COUNTED_SEGMENTS = 32
_MAX_PHRASE_OCCURRENCES = 1000
_TOUCHING_SECONDS = 0.01
_UNIT_WORDS: dict[Unit, str] = {
    "shots": r"\bhow many (?:\w+ )?(?:camera shots|shots (?:show|of)|close-ups|cuts)\b",
    "individuals": r"\bhow many (?:different|distinct)\b",
    "showings": r"\b(?:replay(?:s|ed)?|shown|aired)\b",
}


class MarkedOccurrence(ResponseSchema):
    what: str
    first_picture: int
    last_picture: int


class MarksReply(ResponseSchema, title="Tally"):
    observation: str
    occurrences: list[MarkedOccurrence]


class SameOccurrence(ResponseSchema):
    numbers: list[int]


class DistinctReply(ResponseSchema, title="Counted"):
    reasoning: str
    distinct: list[SameOccurrence]


@Replaceable
def count_events(
    context: AskContext, segments: Sequence[Segment], query: str, unit: Unit | None = None
) -> Conclusion | None:
    """Count an event by having the vision model mark it. None if the options are not numbers.

    With no `unit`, the question's wording decides it.
    """
    if not accepts_a_count(context.options):
        return None
    unit = unit or unit_in(context.question)
    context.note(COUNT_STEP, f"it counts {unit}")
    overlap = int(context.models.vlm.max_pictures > 1)
    pictured = [segment for segment in segments if segment.has_picture]
    batches = dense_batches(context, COUNT_STEP, pictured, 1, spare=overlap)
    batches.sort(key=lambda batch: batch.segment.key)

    def mark(batch: StillBatch) -> MarksReply:
        repeats = batch.stills[0].time < batch.segment.start
        data = {"first_picture_repeats": repeats, "one_is": _one_is(unit), "query": query}
        return show(context, "mark", MarksReply, batch, data, numbered=True)

    shown = _with_cuts(context, batches, overlap=bool(overlap))
    marks = context.map(COUNT_STEP, context.models.vlm, mark, shown)
    for batch, reply in marks:
        detail = f"{len(reply.occurrences)} marked. {reply.observation}"
        context.note_look(COUNT_STEP, batch.segment, detail)
    found = _join_across_batches(marks, unit)
    if found and (distinct := drop_repeats(context, found, unit)) is not None:
        return as_count(context, distinct, sure=True)
    context.note_substitute("answer", "every marked occurrence counts, with no check for repeats")
    return as_count(context, found) if marks else Conclusion()


def unit_in(question: str) -> Unit:
    """Say what an English question counts, by its wording."""
    fitting = (unit for unit, words in _UNIT_WORDS.items() if re.search(words, question, re.I))
    return next(fitting, "events")


@Replaceable
def drop_repeats(context: AskContext, found: list[Finding], unit: Unit) -> list[Finding] | None:
    """Have the language model say which occurrences are distinct. Return None if the call fails."""
    listing = [
        {"number": number, "where": _where(finding.segment), "what": finding.observation}
        for number, finding in enumerate(found, 1)
    ]
    sources = [finding.segment for finding in found]
    data = {**fitted(context, "answer", {"occurrences": listing}, listing[::-1])}
    data["one_is"] = _one_is(unit)
    if not (reply := context.ask_llm("answer", "add_up", DistinctReply, sources, data, last=True)):
        return None
    context.note("answer", reply.reasoning)
    firsts, taken = [], set[int]()
    for same in reply.distinct:
        numbers = {number for number in same.numbers if 1 <= number <= len(found)}
        if numbers and taken.isdisjoint(numbers):
            firsts.append(min(numbers))
        taken |= numbers
    return by_number(sorted(firsts), found)


@Replaceable
def count_phrase(context: AskContext, *, zero_is_final: bool = False) -> Conclusion | None:
    """Answer "how often is X said or written" from the index. Return None for other questions.

    A count of zero also gives None, unless `zero_is_final`, since X may be there in other words.
    """
    footage, phrase = context.footage, context.wording.phrase
    if not (phrase and accepts_a_count(context.options)):
        return None
    spans = named_spans(context) or all_footage(context)
    everywhere = footage.occurrences(phrase.words, phrase.signals, _MAX_PHRASE_OCCURRENCES)
    found = [place for place in everywhere if any(map(place.overlaps, spans))]
    if not (found or zero_is_final):
        return None
    signals = " or ".join(phrase.signals)
    context.note(COUNT_STEP, f'each "{phrase.words}" in the {signals}: {format_segments(found)}')
    if len(everywhere) == _MAX_PHRASE_OCCURRENCES:
        context.note_limit(COUNT_STEP, "there are more occurrences than a count lists")
    for signal in phrase.signals:
        mark_words_read(context, signal, spans)
    is_whole = all(coverage_of(window, phrase.signals).whole for window in footage.windows)
    listing = [Finding(place, place.quote or phrase.words) for place in found]
    return as_count(context, listing, sure=is_whole)


def mark_words_read(context: AskContext, signal: Signal, spans: list[Segment]) -> None:
    """Record as examined the parts of `spans` whose speech, or on-screen text, is indexed."""
    for span in spans if signal not in context.without else ():
        indexed = coverage_ranges(span.window)["heard" if signal == "speech" else "read"]
        for start, end in ranges.within(indexed, [span.range]):
            context.mark_read(span.window, start, end)


def as_count(context: AskContext, found: Sequence[Finding], *, sure: bool = False) -> Conclusion:
    """Return a conclusion whose answer is the number of findings, with each as evidence."""
    count = len(found)
    listing = [
        replace(finding, observation=f"{number} of {count}: {finding.observation}")
        for number, finding in enumerate(found, 1)
    ]
    choice = letter_nearest(count, context.options)
    answer = f"at least {count}" if context.limited or context.failures else str(count)
    return Conclusion(answer if count else None, choice, listing, sure)


def _one_is(unit: Unit) -> str:
    return prompt(__package__, f"unit_{unit}")


def _where(segment: Segment) -> str:
    return f"{segment.window.stream.name} {clock_tenths(segment.start)}-{clock_tenths(segment.end)}"


def _with_cuts(
    context: AskContext, batches: list[StillBatch], *, overlap: bool
) -> list[StillBatch]:
    """Mark each cut between contiguous batches. With `overlap`, repeat the frame before there."""
    linked = []
    for before, batch in zip([None, *batches], batches, strict=False):
        stills = batch.stills
        if before and _touch(before.segment, batch.segment):
            last = before.stills[-1]
            cuts = context.footage.cuts(batch.segment.window, last.until, stills[0].time)
            repeated = [replace(last, follows_cut=False)] if overlap else []
            stills = [*repeated, replace(stills[0], follows_cut=bool(cuts)), *stills[1:]]
        linked.append(replace(batch, stills=stills))
    return linked


def _join_across_batches(marks: list[tuple[StillBatch, MarksReply]], unit: Unit) -> list[Finding]:
    """Turn marked occurrences into findings, merging any that continue into the next batch."""
    found: list[Finding] = []
    unfinished: list[int] = []
    before: Segment | None = None
    for batch, reply in marks:
        ends_here = unit == "shots" and batch.stills[0].follows_cut
        carried = unfinished if before and _touch(before, batch.segment) and not ends_here else []
        before, unfinished, frames = batch.segment, [], len(batch.stills)
        for mark in sorted(reply.occurrences, key=lambda mark: mark.first_picture):
            pictures = (mark.first_picture, mark.last_picture)
            first, last = sorted(min(max(number, 1), frames) for number in pictures)
            span = _span(batch, first, last)
            if first == 1 and carried:
                at = carried.pop(0)
                found[at] = replace(found[at], segment=replace(found[at].segment, end=span.end))
            else:
                at = len(found)
                found.append(Finding(span, mark.what))
            if last == frames:
                unfinished.append(at)
    return found


def _span(batch: StillBatch, first: int, last: int) -> Segment:
    """Return the range of pictures `first` to `last`, extended halfway to their neighbours."""
    edges, time = batch.edges, batch.stills[first - 1].time
    return replace(batch.segment, start=edges[first - 1], end=edges[last], time=time)


def _touch(one: Segment, following: Segment) -> bool:
    return one.window is following.window and abs(following.start - one.end) < _TOUCHING_SECONDS
