"""Finds each place where a phrase is said or written, exactly but for case and accents."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longtake.core.index import Index, Item, Where
from longtake.core.text.folding import APOSTROPHE, phrase_positions, word_variants
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.search.passages import SearchPassage, overlaps, passage_of
from longtake.query.search.signals import SignalMatch, passage_match, range_filters

# A caption only reports the words, so it ranks below the words themselves.
POINTS: dict[Signal, float] = {"speech": 10.0, "text": 10.0, "caption": 6.0}
_PAGE = 512
# Enough to narrow any search down. The passage itself is checked for the rest.
_WORDS_LOOKED_UP = 16


def occurrences(
    index: Index, windows: Sequence[Window], signal: Signal, phrase: list[str], limit: int
) -> list[SignalMatch]:
    """Return the first ones in time order, for each distinct range."""
    assert signal != "visual"
    clues: list[SignalMatch] = []
    for where in range_filters(windows, signal):
        span = where.since or 0, math.inf if where.until is None else where.until
        found = (
            clue
            for item in _holding(index, where, phrase)
            for clue in occurrences_in(item, phrase)
            if overlaps(clue.start, clue.end, span)
        )
        clues += (clue for _, clue in zip(range(limit), found, strict=False))
    return clues


def occurrences_in(item: Item, phrase: list[str]) -> Iterator[SignalMatch]:
    """A phrase that runs over two lines belongs to the one that it ends in."""
    passage = passage_of(item)
    for at in _places(phrase, passage):
        if (last := at + len(phrase) - 1) >= passage.lead:
            yield passage_match(passage, [at, last], POINTS[passage.signal])
            if passage.signal != "speech":
                return


def _places(phrase: list[str], passage: SearchPassage) -> Iterator[int]:
    if not APOSTROPHE.search(passage.text):  # Then each word has one reading.
        yield from phrase_positions(phrase, passage.words)
        return
    spelt, last = [passage.text[each.start : each.end] for each in passage.tokens], len(phrase) - 1
    for at in range(len(spelt) - last):
        if all(
            word in word_variants(spelt[at + number], opens=number == 0, closes=number == last)
            for number, word in enumerate(phrase)
        ):
            yield at


def _holding(index: Index, where: Where, phrase: list[str]) -> Iterator[Item]:
    """Page through the items that have the phrase's words in any order."""
    tags = sorted(set(phrase), key=lambda word: (-len(word), word))[:_WORDS_LOOKED_UP]
    seen: set[tuple[str, str]] = set()
    limit = _PAGE
    while True:
        page = index.tagged(where, tags, limit)
        yield from (item for item in page if (item.stream, item.key) not in seen)
        if len(page) < limit:
            return
        # Those that are still running at the last one's start come again.
        since = max(where.since or 0, page[-1].start - 1e-3)
        seen = {(item.stream, item.key) for item in page if item.end > since}
        where, limit = replace(where, since=since), len(seen) + _PAGE
