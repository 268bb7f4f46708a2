"""Matches phrase watches against speech and on-screen text, as a quoted search does."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from longtake.core.index import Item, Where
from longtake.core.ranges import Range
from longtake.core.schema.items import SpeechItem, TextItem, with_leading_space
from longtake.core.schema.journal import LineCorrected, SpeechRecognized, TextRecognized
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.speech import MAX_PHRASE_WORDS, PHRASE_PAUSE_SECONDS
from longtake.core.storage.transcript import all_items
from longtake.core.text.folding import folded_words, phrase_positions, tokens
from longtake.query.search.candidates import words_start
from longtake.query.search.occurrences import occurrences_in
from longtake.query.search.passages import overlaps
from longtake.query.search.range_edges import is_shown_after
from longtake.query.watches.checks.events import is_same_text
from longtake.query.watches.checks.stream import WatchedStream, WatchMatch

_WORDS_BEFORE = 4
# A phrase is found in the line of its last word, which may start this long after its first.
_PHRASE_SECONDS = 30


def said(
    text: str, entry: SpeechRecognized | LineCorrected, footage: WatchedStream, since: float
) -> Iterator[WatchMatch]:
    phrase, (span, items) = folded_words(text), _lines_of(entry, footage)
    for item in items:
        is_known = item.known_at <= footage.window.known_by
        for hit in occurrences_in(item, phrase) if is_known else ():
            if overlaps(hit.start, hit.end, (max(since, span[0]), span[1])):
                evidence = f'said: "{_excerpt(phrase, hit.quote or "")}"'
                time, spoken = max(hit.time, since), words_start(replace(hit, phrase=0))
                yield WatchMatch(hit.start, hit.end, time, evidence, speech_start=spoken)


def _lines_of(
    entry: SpeechRecognized | LineCorrected, footage: WatchedStream
) -> tuple[Range, Iterable[Item]]:
    """Return the range in which an entry may give a match, and the lines to look in.

    Near a correction they come from the index, since the journal has only the model's words.
    """
    window, span = footage.window, (entry.start, entry.end)
    if isinstance(entry, SpeechRecognized):
        times = [*span, *(time for line in entry.lines for time in (line.start, line.end))]
        span = min(times), max(times)
        lead = min([span[0], *(word.start for word in entry.before[-MAX_PHRASE_WORDS:])])
        if not footage.corrections.near((lead, span[1])):
            return (0, math.inf), _journalled_lines(entry)
    where = Where("speech", [window.stream.id], span[0], span[1] + _PHRASE_SECONDS)
    return span, all_items(footage.index, where)


def _journalled_lines(entry: SpeechRecognized) -> Iterator[Item]:
    earlier = entry.before
    for line in entry.lines:
        runs_on = earlier and line.start - earlier[-1].end <= PHRASE_PAUSE_SECONDS
        lead = earlier[-MAX_PHRASE_WORDS:] if runs_on else []
        body = SpeechItem(words=line.words, before=lead, source=line.source, language=None)
        yield Item("speech", "", line.id, line.start, line.end, line.known_at, dict(body))
        earlier = [*lead, *with_leading_space(line.words)]


def written(
    text: str, entry: TextRecognized, footage: WatchedStream, since: float
) -> Iterator[WatchMatch]:
    phrase, window = folded_words(text), footage.window
    for block in sorted(entry.showings, key=lambda block: block.start):
        readings = chain([block], _rereadings(block, entry, footage))
        hits = (hit for reading in readings for hit in occurrences_in(_as_item(reading), phrase))
        is_shown = block.time >= since or is_shown_after(footage.index, window, block.end, since)
        if block.known_at <= window.known_by and is_shown and (hit := next(hits, None)):
            start, time = max(block.start, since), max(hit.time, since)
            evidence = f'on screen: "{_excerpt(phrase, hit.quote or "")}"'
            yield WatchMatch(start, block.end, time, evidence, text=block.text, moving=block.moving)


def _excerpt(phrase: list[str], quote: str) -> str:
    """Trim a quote to begin near the match, since a notification shows only its start."""
    at = next(iter(phrase_positions(phrase, folded_words(quote))), 0)
    if at <= 2 * _WORDS_BEFORE:
        return quote
    return f"\u2026{quote[tokens(quote)[at - _WORDS_BEFORE].start :]}"


def _rereadings(
    block: TextBlock, entry: TextRecognized, footage: WatchedStream
) -> Iterator[TextBlock]:
    """Yield later OCR readings of a text block, since the first may have caught it fading in."""
    if block.start < entry.start and (reading := footage.ocr_result(entry.start)):
        known = (later for later in reading.showings if later.known_at <= footage.window.known_by)
        yield from (later for later in known if is_same_text(later.text, block.text))


def _as_item(block: TextBlock) -> Item:
    body = TextItem(text=block.text, time=block.time, box=block.box)
    return Item("text", "", block.id, block.start, block.end, block.known_at, dict(body))
