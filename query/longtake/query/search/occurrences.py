"""Finds a phrase in speech, text on screen and captions, ignoring case, accents and punctuation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longtake.core.index import Item, Where
from longtake.core.text.folding import APOSTROPHE, phrase_positions, word_variants
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.search.passages import SearchPassage, overlaps, passage_of
from longtake.query.search.people_filter import ItemFinder
from longtake.query.search.signals import SignalMatch, passage_match, range_filters

# A caption only reports the words, so it ranks below the words themselves.
POINTS: dict[Signal, float] = {"speech": 10.0, "text": 10.0, "caption": 6.0}
_PAGE = 512
# Enough to narrow any search down. The passage itself is checked for the rest.
_WORDS_LOOKED_UP = 16


def occurrences(
    index: ItemFinder, windows: Sequence[Window], signal: Signal, phrase: list[str], limit: int
) -> list[SignalMatch]:
    """Return a phrase's first `limit` occurrences, in time order, for each distinct time range."""
    assert signal != "visual"
    matches: list[SignalMatch] = []
    for where in range_filters(windows, signal):
        span = where.since or 0, math.inf if where.until is None else where.until
        found = (
            match
            for item in _items_with_words(index, where, phrase)
            for match in occurrences_in(item, phrase)
            if overlaps(match.start, match.end, span)
        )
        matches += (match for _, match in zip(range(limit), found, strict=False))
    return matches


def occurrences_in(item: Item, phrase: list[str]) -> Iterator[SignalMatch]:
    """Yield a phrase's occurrences in an item, including any begun in the previous speech line."""
    passage = passage_of(item)
    for at in _phrase_starts(phrase, passage):
        if (last := at + len(phrase) - 1) >= passage.context_length:
            yield passage_match(passage, [at, last], POINTS[passage.signal])
            if passage.signal != "speech":
                return


def _phrase_starts(phrase: list[str], passage: SearchPassage) -> Iterator[int]:
    if not APOSTROPHE.search(passage.text):  # A word has variants only if it has an apostrophe.
        yield from phrase_positions(phrase, passage.words)
        return
    spellings = [passage.text[token.start : token.end] for token in passage.tokens]
    last = len(phrase) - 1
    for at in range(len(spellings) - last):
        if all(
            word in word_variants(spellings[at + number], opens=number == 0, closes=number == last)
            for number, word in enumerate(phrase)
        ):
            yield at


def _items_with_words(index: ItemFinder, where: Where, phrase: list[str]) -> Iterator[Item]:
    """Page through the items that have the phrase's words in any order."""
    tags = sorted(set(phrase), key=lambda word: (-len(word), word))[:_WORDS_LOOKED_UP]
    seen: set[tuple[str, str]] = set()
    limit = _PAGE
    while True:
        page = index.tagged(where, tags, limit)
        yield from (item for item in page if (item.stream, item.key) not in seen)
        if len(page) < limit:
            return
        # The next page repeats the items that overlap the start of this page's last one.
        since = max(where.since or 0, page[-1].start - 1e-3)
        seen = {(item.stream, item.key) for item in page if item.end > since}
        where, limit = replace(where, since=since), len(seen) + _PAGE
