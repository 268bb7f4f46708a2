"""Matches phrase watches against speech and on-screen text, as a quoted search does."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from longtake.core.index import Item
from longtake.core.schema.items import SpeechItem, TextItem, with_leading_space
from longtake.core.schema.journal import SpeechRecognized, TextRecognized
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.speech import MAX_PHRASE_WORDS, PHRASE_PAUSE_SECONDS
from longtake.core.text.folding import folded_words, phrase_positions, tokens
from longtake.query.search.candidates import words_start
from longtake.query.search.occurrences import occurrences_in
from longtake.query.search.passages import overlaps
from longtake.query.search.range_edges import is_shown_after
from longtake.query.watches.checks.events import is_same_text
from longtake.query.watches.checks.stream import WatchedStream, WatchMatch

_WORDS_BEFORE = 4


def said(
    text: str, entry: SpeechRecognized, footage: WatchedStream, since: float
) -> Iterator[WatchMatch]:
    phrase, earlier = folded_words(text), entry.before
    for line in entry.lines:
        runs_on = earlier and line.start - earlier[-1].end <= PHRASE_PAUSE_SECONDS
        lead = earlier[-MAX_PHRASE_WORDS:] if runs_on else []
        body = SpeechItem(words=line.words, before=lead, source=line.source, language=None)
        item = Item("speech", "", line.id, line.start, line.end, line.known_at, dict(body))
        is_known = line.known_at <= footage.window.known_by
        for hit in occurrences_in(item, phrase) if is_known else ():
            if overlaps(hit.start, hit.end, (since, math.inf)):
                evidence = f'said: "{_excerpt(phrase, hit.quote or "")}"'
                time, spoken = max(hit.time, since), words_start(replace(hit, phrase=0))
                yield WatchMatch(hit.start, hit.end, time, evidence, speech_start=spoken)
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
