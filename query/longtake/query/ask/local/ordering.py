"""Questions of order, for models that cannot reason: find each event, and compare the times."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.local.frame_scores import Points
from longtake.query.ask.local.premises import LEAST_CHANCE, LEAST_POINTS
from longtake.query.ask.local.vision import listen_to, look_for
from longtake.query.ask.steps.conclusion import gist, standings
from longtake.query.ask.wording.question import Wording
from longtake.query.reading.windows import Window

STEP = "inspect.order"
_THEN = re.compile(r"\s*(?:[,;>\u2192]|->|\b(?:and )?then\b|\bfollowed by\b)\s*", re.IGNORECASE)
_MAX_EVENTS = 8
_HITS = 10
_SURE_MARGIN = 0.8
# An event is likelier near what the question itself describes than in another programme.
_SETTING_HITS, _SETTING_SECONDS, _ASTRAY_POINTS = 3, 240, 2.0


@dataclass(frozen=True)
class _EventHit:
    moment: Segment
    points: float
    astray: float

    @property
    def is_found(self) -> bool:
        return self.points >= LEAST_POINTS


@dataclass(frozen=True, eq=False)
class _Event:
    words: str
    moments: list[Segment]
    chances: Points
    is_found: bool


def answer_by_order(inquiry: AskContext, wording: Wording) -> Conclusion | None:
    """Return None unless the options are events to rank, or orders of the same events."""
    is_of_time = wording.kind == "temporal" or wording.events
    orders = _orders(inquiry.options, wording.events) if is_of_time else {}
    if not orders and wording.place is None:
        return None
    named = next(iter(orders.values())) if orders else list(inquiry.options.values())
    if not 2 <= len(named) <= _MAX_EVENTS or (wording.place or 0) >= len(named):
        return None
    found = [_find(inquiry, each) for each in named]
    if not all(found):
        return None
    stream = _best_stream(inquiry, found)
    events = [_within(stream, words, hits) for words, hits in zip(named, found, strict=True)]
    support, confirmed = _look_at(inquiry, [each for each in events if each.moments])
    present = [each for each in events if each.is_found or each.words in confirmed]
    if absent := [each.words for each in events if each not in present]:
        inquiry.note(STEP, f"not found in {stream.stream.name}: {', '.join(absent)}")
    if orders:
        chances, is_known = _of_orders(orders, events), not absent
    else:
        place = wording.place or 0
        # What is only in another stream is neither earlier nor later.
        is_split = len(present) == 1 and sum(hits[0].is_found for hits in found) > 1
        is_known = len(present) > max(place, 0) and not is_split
        chances = _of_places(inquiry.options, place, present or events)
    if wording.negated:
        chances = {letter: 1 - chances.get(letter, 0) for letter in inquiry.options}
    winner = max(chances, key=chances.__getitem__)
    inquiry.substitute("answer", f"by their times, in place of reasoning: {standings(chances)}")
    support = [each for each in support if each.observation not in absent]
    support.sort(key=lambda each: each.observation != inquiry.options[winner])
    second = max((each for letter, each in chances.items() if letter != winner), default=0)
    sure = chances[winner] - second >= _SURE_MARGIN and all(e.is_found for e in events)
    answer = inquiry.options[winner] if support and is_known else None
    return Conclusion(answer, winner, support, sure and confirmed >= set(named))


def _of_orders(orders: dict[str, list[str]], events: Sequence[_Event]) -> dict[str, float]:
    rows = dict(zip((gist(each.words) for each in events), _timelines(events), strict=True))
    return {letter: _chance_of([rows[gist(e)] for e in orders[letter]]) for letter in orders}


def _of_places(options: dict[str, str], place: int, events: Sequence[_Event]) -> dict[str, float]:
    rows, place = _timelines(events), place % len(events)
    chances = {each.words: _chance_at(place, n, rows) for n, each in enumerate(events)}
    return {letter: chances[option] for letter, option in options.items() if option in chances}


def _orders(options: dict[str, str], labelled: dict[str, str]) -> dict[str, list[str]]:
    def events_in(option: str) -> list[str]:
        labels = [each for word in folded_words(option) if word != "then" for each in word]
        if labels and set(labels) <= set(labelled):
            return [labelled[each] for each in labels]
        return [part for part in _THEN.split(option) if gist(part)]

    orders = {letter: events_in(option) for letter, option in options.items()}
    contents = {tuple(sorted(map(gist, parts))) for parts in orders.values()}
    is_one_set = len(contents) == 1 and all(len(set(each)) == len(each) for each in contents)
    return orders if is_one_set else {}


def _find(inquiry: AskContext, words: str) -> list[_EventHit]:
    setting = [hit for hit, _ in inquiry.footage.search(inquiry.question, _SETTING_HITS)]

    def astray(moment: Segment) -> float:
        near = (abs(e.time - moment.time) for e in setting if e.window is moment.window)
        return min(1, min(near, default=math.inf) / _SETTING_SECONDS) * _ASTRAY_POINTS

    hits = inquiry.footage.search(words, _HITS)
    return [_EventHit(moment, points, astray(moment)) for moment, points in hits]


def _best_stream(inquiry: AskContext, found: Sequence[list[_EventHit]]) -> Window:
    """Times in two streams cannot be compared, so take the one that has most of the events."""

    def merit(window: Window) -> tuple[int, int, float]:
        there = [own for hits in found if (own := [e for e in hits if e.moment.window is window])]
        points = sum(max(each.points - each.astray for each in hits) for hits in there)
        return sum(hits[0].is_found for hits in there), len(there), points

    return max(inquiry.footage.windows, key=merit)


def _within(window: Window, words: str, hits: list[_EventHit]) -> _Event:
    hits = [each for each in hits if each.moment.window is window]
    odds = np.exp([each.points - hits[0].points - each.astray for each in hits])
    is_found = any(each.is_found for each in hits)
    return _Event(words, [each.moment for each in hits], odds / (odds.sum() or 1), is_found)


def _timelines(events: Sequence[_Event]) -> list[Points]:
    """Return each event's chance at each of the moments, in time order."""
    times = sorted({moment.time for each in events for moment in each.moments})
    rows = [np.zeros(len(times)) for _ in events]
    for row, event in zip(rows, events, strict=True):
        for moment, chance in zip(event.moments, event.chances, strict=True):
            row[times.index(moment.time)] += chance
    return rows


def _earlier(row: Points) -> Points:
    """Return the chance that it came before each moment. A tie counts half."""
    return np.cumsum(row) - row / 2


def _chance_of(order: Sequence[Points]) -> float:
    so_far = order[0]
    for row in order[1:]:
        so_far = _earlier(so_far) * row
    return float(so_far.sum())


def _chance_at(place: int, event: int, rows: Sequence[Points]) -> float:
    ahead = np.zeros((len(rows), len(rows[event])))
    ahead[0] = rows[event]
    for other in (_earlier(row) for number, row in enumerate(rows) if number != event):
        ahead = ahead * (1 - other) + np.roll(ahead, 1, axis=0) * other
    return float(ahead[place].sum())


def _look_at(inquiry: AskContext, events: Sequence[_Event]) -> tuple[list[Finding], set[str]]:
    """Return each event's likeliest moment, and the events that the vision model sees there."""
    best = sorted(
        ((each.moments[int(each.chances.argmax())], each.words) for each in events),
        key=lambda each: each[0].time,
    )
    looks = look_for(inquiry, STEP, [each for each in best if each[0].has_picture])
    heard = [listen_to(inquiry, STEP, moment) for moment, _ in best if not moment.has_picture]
    confirmed = {words for _, words, chance in looks if chance >= LEAST_CHANCE}
    return [Finding(moment, words) for moment, words, _ in looks] + heard, confirmed
