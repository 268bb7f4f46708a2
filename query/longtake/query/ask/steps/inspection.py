"""The map of goal-aware analysis: the vision model looks at each candidate's frames."""

from collections.abc import Sequence
from dataclasses import dataclass

from longtake.core.models.protocols import Form
from longtake.core.text.prompts import prompt
from longtake.core.text.times import clock
from longtake.query.ask.context.context import Inquiry, places_of
from longtake.query.ask.context.findings import Finding
from longtake.query.ask.context.replies import chance
from longtake.query.ask.context.segment import Segment, listed
from longtake.query.ask.local.vision import glance_at, listen_to
from longtake.query.ask.steps.stretches import Stretch, dense_stretches
from longtake.query.ask.wording.options import as_answer


class Seen(Form):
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
    inquiry: Inquiry, step: str, segments: Sequence[Segment], query: str, share: float = 1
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
    inquiry: Inquiry, step: str, segments: Sequence[Segment], query: str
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


def _look(inquiry: Inquiry, stretch: Stretch, query: str) -> Finding:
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


def _finding(inquiry: Inquiry, segment: Segment, seen: Seen) -> Finding:
    answer = as_answer(seen.answer, inquiry.options)
    backing = {answer: chance(seen.confidence)} if answer else {}
    return Finding(segment, seen.observation, backing, seen.relevant)
