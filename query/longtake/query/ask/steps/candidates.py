"""Picks segments to examine, with no language model: by search, by a given time, or evenly."""

import math

from longtake.core import ranges
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import AskFootage
from longtake.query.reading.sampling import evenly

# Looking at a frame takes a local model seconds.
MAX_SEARCH_CANDIDATES = 3
# A hit whose score is 3 below the best is a twentieth as likely, and not worth a look.
MIN_HIT_WEIGHT = math.exp(-3.0)
# The most footage on each side of an evenly spaced frame that it stands for.
_REACH_SECONDS = 2


def best_hits(context: AskContext) -> list[Segment]:
    hits = context.footage.search(context.question, MAX_SEARCH_CANDIDATES)
    return [hit for hit, _ in hits if hit.weight >= MIN_HIT_WEIGHT]


def all_footage(context: AskContext) -> list[Segment]:
    footage = context.footage
    return [Segment(w, *span, 0) for w in footage.windows for span in footage.recorded(w)]


def named_spans(context: AskContext) -> list[Segment]:
    """Return the footage at the time that the question names, as in "at 1:30".

    It is empty if no stream has that time, as with the 18:30 of a timetable.
    """
    if (named := context.wording.span) is None:
        return []
    return [
        Segment.between(window, start, end)
        for window in context.footage.windows
        for start, end in ranges.within(context.footage.recorded(window), [named])
    ]


def named_scenes(context: AskContext, limit: int) -> list[Segment]:
    """Return the scenes at the time that the question names, or the best `limit` of them."""
    footage, spans = context.footage, named_spans(context)
    parts = (s.within(span) for span in spans for s in footage.segments(span.window, *span.range))
    found = [part.at((part.start + part.end) / 2) for part in parts if part.seconds > 0]
    if len(found) > limit:
        text = context.wording.counted or context.question
        found = footage.search_in(text, limit, spans) or evenly(found, limit)
    return [footage.with_quote(scene, context.wording.signal) for scene in found]


def even_moments(footage: AskFootage, limit: int) -> list[Segment]:
    """Return up to `limit` moments, spread evenly over all recorded video, at most one a second."""
    spans = [
        (window, *span)
        for window in footage.windows
        for span in ranges.minus(footage.recorded(window), window.progress.done.sound_only)
    ]
    total = sum(end - start for _, start, end in spans)
    count = min(limit, max(1, int(total))) if total else 0
    offsets = [total * (n + 0.5) / count for n in range(count)]
    reach = min(_REACH_SECONDS, total / max(1, count) / 2)
    moments, passed = [], 0.0
    for window, start, end in spans:
        for time in (start + at - passed for at in offsets if 0 <= at - passed < end - start):
            first, last = max(start, time - reach), min(end, time + reach)
            moments.append(Segment(window, round(first, 3), round(last, 3), round(time, 3)))
        passed += end - start
    return moments
