"""Counts by listing: the vision model marks each occurrence, and the list is the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext, numbered, places_of
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.steps.inspection import Stretch, dense_stretches
from longtake.query.ask.wording.options import letter_nearest

STEP = "inspect.count"
_TOUCHING_SECONDS = 0.01


class Marked(ResponseSchema):
    what: str
    first_picture: int
    last_picture: int


class Tally(ResponseSchema):
    observation: str
    occurrences: list[Marked]


class Same(ResponseSchema):
    numbers: list[int]


class Counted(ResponseSchema):
    reasoning: str
    distinct: list[Same]


@dataclass
class _Occurrence:
    segment: Segment
    what: str


def count_in(inquiry: AskContext, segments: Sequence[Segment], query: str) -> Conclusion:
    """For a vision model that can compare frames."""
    overlap = int(inquiry.models.vlm.max_pictures > 1)
    pictured = [each for each in segments if each.has_picture]
    stretches = dense_stretches(inquiry, STEP, pictured, 1, spare=overlap)
    stretches.sort(key=lambda each: each.segment.place)

    def mark(stretch: Stretch) -> Tally:
        segment, footage = stretch.segment, inquiry.footage
        data = {"query": query, "pictures_from": stretch.clocks, **footage.words_of(segment)}
        pictures = footage.pictures(segment.window, stretch.times)
        return inquiry.fill(
            prompt(__package__, "mark"), Tally, places_of([segment]), pictures, last=False, **data
        )

    shown = _overlapping(stretches) if overlap else stretches
    tallies = inquiry.map(STEP, inquiry.models.vlm, mark, shown)
    for stretch, tally in tallies:
        inquiry.has_looked_at(stretch.segment)
        inquiry.note(STEP, f"{stretch}: {len(tally.occurrences)} marked. {tally.observation}")
    found = [Finding(each.segment, each.what) for each in _joined(tallies)]
    if found and inquiry.can_reason:
        distinct = inquiry.one("answer", lambda: _distinct(inquiry, found))
        if distinct is not None:
            return counted(inquiry, distinct, sure=True)
    inquiry.substitute("answer", "every marked occurrence counts, with no check for repeats")
    return counted(inquiry, found) if tallies else Conclusion()


def counted(
    inquiry: AskContext, occurrences: Sequence[Finding], *, sure: bool = False
) -> Conclusion:
    count = len(occurrences)
    listing = [
        replace(each, observation=f"{number} of {count}: {each.observation}")
        for number, each in enumerate(occurrences, 1)
    ]
    choice = letter_nearest(count, inquiry.options)
    answer = f"at least {count}" if inquiry.limited or inquiry.failures else str(count)
    return Conclusion(answer if count else None, choice, listing, sure)


def _overlapping(stretches: list[Stretch]) -> list[Stretch]:
    """Begin each with the last frame of the one before, so that the model sees across the edge."""
    return [
        replace(each, times=[before.times[-1], *each.times])
        if before and _touch(before.segment, each.segment)
        else each
        for before, each in zip([None, *stretches], stretches, strict=False)
    ]


def _joined(tallies: list[tuple[Stretch, Tally]]) -> list[_Occurrence]:
    """One that lasts to a stretch's last frame, and is on the next one's first, is one."""
    found: list[_Occurrence] = []
    running: list[_Occurrence] = []
    before: Segment | None = None
    for stretch, tally in tallies:
        carried = running if before and _touch(before, stretch.segment) else []
        before, running, frames = stretch.segment, [], len(stretch.times)
        for marked in sorted(tally.occurrences, key=lambda each: each.first_picture):
            pictures = (marked.first_picture, marked.last_picture)
            first, last = sorted(min(max(number, 1), frames) for number in pictures)
            span = _span(stretch, first, last)
            if first == 1 and carried:
                occurrence = carried.pop(0)
                occurrence.segment = replace(occurrence.segment, end=span.end)
            else:
                found.append(occurrence := _Occurrence(span, marked.what))
            if last == frames:
                running.append(occurrence)
    return found


def _span(stretch: Stretch, first: int, last: int) -> Segment:
    """Reach halfway to the frames on either side, in which it was not seen."""
    segment, times = stretch.segment, stretch.times
    start = (times[first - 2] + times[first - 1]) / 2 if first > 1 else min(segment.start, times[0])
    end = (times[last - 1] + times[last]) / 2 if last < len(times) else segment.end
    return replace(segment, start=round(start, 3), end=round(end, 3), time=times[first - 1])


def _touch(one: Segment, following: Segment) -> bool:
    return one.window is following.window and abs(following.start - one.end) < _TOUCHING_SECONDS


def _distinct(inquiry: AskContext, found: list[Finding]) -> list[Finding]:
    listing = [
        {"number": number, "where": str(each.segment), "what": each.observation}
        for number, each in enumerate(found, 1)
    ]
    about = places_of(each.segment for each in found)
    reply = inquiry.fill(
        prompt(__package__, "add_up"), Counted, about, last=True, occurrences=listing
    )
    inquiry.note("answer", reply.reasoning)
    firsts, taken = [], set[int]()
    for same in reply.distinct:
        numbers = {number for number in same.numbers if 1 <= number <= len(found)}
        if numbers and taken.isdisjoint(numbers):
            firsts.append(min(numbers))
        taken |= numbers
    return numbered(sorted(firsts), found)
