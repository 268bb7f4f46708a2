"""Answers "which comes first" with small models: finds each event, and compares the times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import (
    Conclusion,
    Finding,
    Segment,
    format_scores,
    in_time_order,
    top,
)
from longtake.query.ask.local.pictures.frame_scores import MIN_FOUND_SCORE, Scores
from longtake.query.ask.local.pictures.frames import log_odds
from longtake.query.ask.steps.conclusion import normalised
from longtake.query.ask.wording import regex
from longtake.query.reading.windows import Window

_STEP = "inspect.order"
_THEN = regex(r"\s*(?:[,;>\u2192]|->|\b(?:and )?then\b|\bfollowed by\b)\s*")
_MAX_EVENTS = 8
_HITS = 10
_MAX_SCORE = 6.0
# An event is likelier near the hits of the question itself than in another programme. The penalty
# grows with the distance from them, up to this much at so many seconds.
_QUESTION_HITS, _MAX_PENALTY, _PENALTY_SECONDS = 3, 2.0, 240


class _EventHit(NamedTuple):
    moment: Segment
    score: float
    penalty: float

    @property
    def is_found(self) -> bool:
        return self.score >= MIN_FOUND_SCORE


@dataclass(frozen=True, eq=False)
class _LocatedEvent:
    """An event, with the moments at which it may happen and the chance of each."""

    words: str
    moments: list[Segment]
    chances: Scores
    score: float
    """The best search score among its moments."""

    @property
    def likeliest(self) -> Segment:
        return self.moments[int(self.chances.argmax())]


def answer_by_order(context: AskContext) -> Conclusion | None:
    """Answer a question about the order of events by locating each. Return None for others."""
    wording, options = context.wording, context.options
    is_temporal = wording.kind == "temporal" or wording.events
    orders = _parse_orders(options, wording.events) if is_temporal else {}
    if not orders and wording.position is None:
        return None
    named, position = next(iter(orders.values()), list(options.values())), wording.position or 0
    if not 2 <= len(named) <= _MAX_EVENTS or position >= len(named):
        return None
    if not all(found := [_search(context, words) for words in named]):
        return None
    window = _best_stream(context, found)
    events = [_locate(window, words, hits) for words, hits in zip(named, found, strict=True)]
    present = [event for event in events if event.score >= MIN_FOUND_SCORE]
    if absent := [event.words for event in events if event not in present]:
        context.note(_STEP, f"not found in {window.stream.name}: {', '.join(absent)}")
    if orders:
        chances = _chances_of_orders(orders, events)
    else:
        chances = _chances_at_position(options, position, present or events)
    if wording.negated:
        chances = {letter: 1 - chances.get(letter, 0) for letter in options}
    winner, detail = top(chances), format_scores(chances)
    context.note_substitute("answer", f"by their times, in place of reasoning: {detail}")
    support = in_time_order(Finding(event.likeliest, event.words) for event in present)
    support.sort(key=lambda finding: finding.observation != options[winner])
    features = {
        "found": min(_MAX_SCORE, *(event.score for event in events)),
        "chance": log_odds(chances[winner]),
    }
    answer = None if absent or wording.negated else options[winner]
    return Conclusion(
        answer, winner, support, kind="order", features=features, needs_able_model=bool(support)
    )


def _parse_orders(options: dict[str, str], labelled: dict[str, str]) -> dict[str, list[str]]:
    """Split each option into its events. Return {} unless all options list the same events."""

    def events_in(option: str) -> list[str]:
        labels = [label for word in folded_words(option) if word != "then" for label in word]
        if labels and set(labels) <= set(labelled):
            return [labelled[label] for label in labels]
        return [part for part in _THEN.split(option) if normalised(part)]

    orders = {letter: events_in(option) for letter, option in options.items()}
    contents = {tuple(sorted(map(normalised, parts))) for parts in orders.values()}
    is_one_set = len(contents) == 1 and all(len(set(parts)) == len(parts) for parts in contents)
    return orders if is_one_set else {}


def _search(context: AskContext, words: str) -> list[_EventHit]:
    setting = [hit for hit, _ in context.footage.search(context.question, _QUESTION_HITS)]

    def penalty(moment: Segment) -> float:
        near = (abs(hit.time - moment.time) for hit in setting if hit.window is moment.window)
        return min(1, min(near, default=math.inf) / _PENALTY_SECONDS) * _MAX_PENALTY

    return [
        _EventHit(hit, score, penalty(hit)) for hit, score in context.footage.search(words, _HITS)
    ]


def _best_stream(context: AskContext, found: Sequence[list[_EventHit]]) -> Window:
    """Return the window in which most events were found. Times compare only within a stream."""

    def merit(window: Window) -> tuple[int, int, float]:
        there = [own for hits in found if (own := [h for h in hits if h.moment.window is window])]
        score = sum(max(hit.score - hit.penalty for hit in hits) for hits in there)
        return sum(hits[0].is_found for hits in there), len(there), score

    return max(context.footage.windows, key=merit)


def _locate(window: Window, words: str, hits: list[_EventHit]) -> _LocatedEvent:
    hits = [hit for hit in hits if hit.moment.window is window]
    odds = np.exp([hit.score - hits[0].score - hit.penalty for hit in hits])
    score = max((hit.score for hit in hits), default=-_MAX_SCORE)
    return _LocatedEvent(words, [hit.moment for hit in hits], odds / (odds.sum() or 1), score)


def _chances_of_orders(
    orders: dict[str, list[str]], events: list[_LocatedEvent]
) -> dict[str, float]:
    """Return, for each option, the chance that the events happen in its order."""
    rows = dict(zip((normalised(event.words) for event in events), _timelines(events), strict=True))
    chances = {}
    for letter, order in orders.items():
        so_far, *later = (rows[normalised(words)] for words in order)
        for row in later:
            so_far = _earlier(so_far) * row
        chances[letter] = float(so_far.sum())
    return chances


def _chances_at_position(
    options: dict[str, str], position: int, events: list[_LocatedEvent]
) -> dict[str, float]:
    """Return, for each option, the chance that its event is number `position` in time order."""
    rows, chances = _timelines(events), {}
    for event, row in zip(events, rows, strict=True):
        # Row n is the chance, at each moment, that the event is there with n others before it.
        ahead = np.zeros((len(rows), len(row)))
        ahead[0] = row
        for other in (_earlier(other) for other in rows if other is not row):
            ahead = ahead * (1 - other) + np.roll(ahead, 1, axis=0) * other
        chances[event.words] = float(ahead[position % len(events)].sum())
    return {letter: chances[option] for letter, option in options.items() if option in chances}


def _timelines(events: list[_LocatedEvent]) -> list[Scores]:
    """Return a row for each event: its probability at each candidate time, in time order."""
    times = sorted({moment.time for event in events for moment in event.moments})
    rows = [np.zeros(len(times)) for _ in events]
    for row, event in zip(rows, events, strict=True):
        for moment, chance in zip(event.moments, event.chances, strict=True):
            row[times.index(moment.time)] += chance
    return rows


def _earlier(row: Scores) -> Scores:
    """Turn an event's chance at each time into its chance of being earlier. Ties count half."""
    return np.cumsum(row) - row / 2
