"""Limits a search to where a person is on screen, or to what a speaker says.

It stands in for the index's searches, so that it applies before any shortlist is cut off.
"""

import heapq
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from typing import Protocol

from longtake.core import ranges
from longtake.core.index import Embedding, Index, Item, ScoredItem, Where
from longtake.core.models.protocols import Models
from longtake.core.ranges import Range, Ranges
from longtake.core.schema.items import SpeechItem
from longtake.core.schema.speech import Word
from longtake.query.people.finding import PeopleFinder
from longtake.query.people.reader import Presence
from longtake.query.schemas.people import By, PersonRef
from longtake.query.transcript.lines import SpokenLine, lines_of

_WIDENING = 8
# A match counts if this much of it is in a span, or else half of the shorter of the two.
_ENOUGH_SECONDS = 1.0
_PART = "#"

_Place = tuple[str, Range]


class ItemFinder(Protocol):
    """The searches of `Index`."""

    def nearest(self, where: Where, query: Embedding, limit: int) -> list[ScoredItem]: ...

    def matching(self, where: Where, text: str, limit: int) -> list[ScoredItem]: ...

    def tagged(self, where: Where, tags: Sequence[str], limit: int) -> list[Item]: ...


class PeopleFilter(ItemFinder):
    """Finds only items from when `person` is seen and `speaker` is heard. Either may be None."""

    def __init__(
        self,
        index: Index,
        models: Models,
        people: PeopleFinder,
        person: PersonRef | None,
        speaker: PersonRef | None,
    ) -> None:
        self._index = index
        self._models = models
        self._db = people.reader.db
        self.person, self.speaker = person, speaker
        seen = spans_by_stream(people.appearances(person, "face")) if person else {}
        self._turns = spans_by_stream(people.appearances(speaker, "voice")) if speaker else {}
        self._spans = seen if person else self._turns
        if person and speaker:
            self._spans = {s: ranges.within(own, self._turns.get(s, [])) for s, own in seen.items()}
        self.windows = [w for w in people.windows if self._spans.get(w.stream.id)]
        """Those in which there is anything to find."""
        self._by_id = {window.stream.id: window for window in self.windows}

    @property
    def signals(self) -> list[By]:
        """The signals that it rests on."""
        whom: dict[By, PersonRef | None] = {"voice": self.speaker, "face": self.person}
        return [signal for signal, person in whom.items() if person]

    def nearest(self, where: Where, query: Embedding, limit: int) -> list[ScoredItem]:
        def find(part: Where) -> list[ScoredItem]:
            return self._index.nearest(part, query, limit)

        def rescored(found: ScoredItem) -> ScoredItem:
            """Score a part of a sentence by its own words, and not by the other speaker's."""
            if found.item.kind != "speech" or _PART not in found.item.key:
                return found
            said = "".join(word.text for word in SpeechItem.model_validate(found.item.body).words)
            return replace(found, score=float(self._models.text.embed(said.strip()) @ query.vector))

        return sorted(map(rescored, self._best(where, find, limit)), key=lambda each: -each.score)

    def matching(self, where: Where, text: str, limit: int) -> list[ScoredItem]:
        return self._best(where, lambda part: self._index.matching(part, text, limit), limit)

    def tagged(self, where: Where, tags: Sequence[str], limit: int) -> list[Item]:
        asked = limit
        while True:
            found = self._index.tagged(where, tags, asked)
            kept = [part for parts in self._parts(found, where) for part in parts]
            if len(kept) >= limit or len(found) < asked:
                return sorted(kept, key=lambda item: item.start)[:limit]
            asked *= _WIDENING

    def span_for(self, stream: str, start: float, end: float) -> Range | None:
        """Return the allowed span that holds most of a range, if one holds enough of it."""
        spans = self._spans.get(stream, [])
        first = bisect_right(spans, start, key=lambda span: span[1])
        near = spans[first : bisect_right(spans, end, key=lambda span: span[0])]

        def shared(span: Range) -> float:
            return min(end, span[1]) - max(start, span[0])

        def is_enough(span: Range) -> bool:
            return shared(span) >= min(_ENOUGH_SECONDS, (end - start) / 2, (span[1] - span[0]) / 2)

        return max(filter(is_enough, near), key=shared, default=None)

    def _best(
        self, where: Where, find: Callable[[Where], list[ScoredItem]], limit: int
    ) -> list[ScoredItem]:
        """Return the best allowed items, by branch and bound.

        One search covers a group of spans and all that lies between them. Its last score bounds
        what it did not reach, so the group is halved only while that could still be among the best.
        """
        places = [
            (stream, span) for stream in where.streams for span in self._spans.get(stream, [])
        ]
        order = count()
        groups = [(-math.inf, next(order), places)] if places else []
        kept: dict[tuple[str, str], ScoredItem] = {}
        best: list[ScoredItem] = []
        while groups and (len(best) < limit or -groups[0][0] > best[-1].score):
            group = heapq.heappop(groups)[2]
            found = find(_around(where, group))
            for scored, parts in zip(
                found, self._parts([e.item for e in found], where), strict=True
            ):
                kept |= {(part.stream, part.key): replace(scored, item=part) for part in parts}
            best = heapq.nlargest(limit, kept.values(), key=lambda each: each.score)
            if len(found) >= limit and (middle := len(group) // 2):
                for half in (group[:middle], group[middle:]):
                    heapq.heappush(groups, (-found[-1].score, next(order), half))
        return best

    def _parts(self, items: Sequence[Item], where: Where) -> list[list[Item]]:
        """Return what is allowed of each item: itself, nothing, or a speaker's parts of it."""
        if not (self.speaker and where.kind == "speech"):
            return [[i] if self.span_for(i.stream, i.start, i.end) else [] for i in items]
        with self._db.reading():
            return [[p for p in self._said(i) if p.end > (where.since or -1)] for i in items]

    def _said(self, sentence: Item) -> Iterable[Item]:
        stream, speaker = sentence.stream, self.speaker.id if self.speaker else None
        turns = self._turns.get(stream, [])
        is_near = ranges.within([(sentence.start, sentence.end + 1)], turns)
        for line in lines_of(self._by_id[stream], [sentence], speaker) if is_near else ():
            if self.person is None or self.span_for(stream, line.start, line.end):
                item = line_as_item(line)
                # The words before it may begin a phrase, so they too must be the speaker's.
                before = SpeechItem.model_validate(item.body).before
                own = takewhile(partial(_is_within, turns), reversed(before))
                yield replace(item, body=item.body | {"before": [*own][::-1]})


def _is_within(turns: Ranges, word: Word) -> bool:
    return ranges.covers(turns, word.middle, word.middle)


def line_as_item(line: SpokenLine) -> Item:
    """Return a line's sentence, or if it is only a part of that, an item of its own words."""
    whole = line.sentence
    if len(line.words) == len(whole.body["words"]):
        return whole
    before = [] if line.first_word else whole.body["before"]
    body = whole.body | {"words": line.words, "before": before}
    key = f"{whole.key}{_PART}{line.first_word}"
    return replace(whole, key=key, start=line.start, end=line.end, body=body)


def spans_by_stream(presences: Iterable[Presence]) -> dict[str, Ranges]:
    spans = defaultdict(list)
    for presence in presences:
        spans[presence.stream.stream].append((presence.start, presence.end))
    return {stream: ranges.union(own) for stream, own in spans.items()}


def _around(where: Where, group: Sequence[_Place]) -> Where:
    """Narrow a filter to a group's streams, and to the times from its first span to its last."""
    streams = list(dict.fromkeys(stream for stream, _ in group))
    since, until = min(span[0] for _, span in group), max(span[1] for _, span in group)
    return replace(where, streams=streams, since=since, until=until)
