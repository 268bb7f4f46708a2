"""Phrases match as a quoted search does, in what is said and in what is written."""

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
        for clue in (
            occurrences_in(item, phrase) if line.known_at <= footage.window.known_by else ()
        ):
            if overlaps(clue.start, clue.end, (since, math.inf)):
                evidence = f'said: "{_from_near(phrase, clue.quote or "")}"'
                time, opening = max(clue.time, since), words_start(replace(clue, phrase=0))
                yield WatchMatch(clue.start, clue.end, time, evidence, opening=opening)
        earlier = [*lead, *with_leading_space(line.words)]


def written(
    text: str, entry: TextRecognized, footage: WatchedStream, since: float
) -> Iterator[WatchMatch]:
    phrase = folded_words(text)
    for each in sorted(entry.showings, key=lambda each: each.start):
        readings = chain([each], _read_again(each, entry, footage))
        clues = (clue for reading in readings for clue in occurrences_in(_as_item(reading), phrase))
        is_known = each.known_at <= footage.window.known_by
        is_shown = each.time >= since or is_shown_after(
            footage.index, footage.window, each.end, since
        )
        if is_known and is_shown and (clue := next(clues, None)):
            start, time = max(each.start, since), max(clue.time, since)
            evidence = f'on screen: "{_from_near(phrase, clue.quote or "")}"'
            yield WatchMatch(start, each.end, time, evidence, text=each.text, moving=each.moving)


def _from_near(phrase: list[str], quote: str) -> str:
    """Begin close to the match, since a notification or a row shows only a quote's start."""
    at = next(iter(phrase_positions(phrase, folded_words(quote))), 0)
    if at <= 2 * _WORDS_BEFORE:
        return quote
    return f"\u2026{quote[tokens(quote)[at - _WORDS_BEFORE].start :]}"


def _read_again(
    showing: TextBlock, entry: TextRecognized, footage: WatchedStream
) -> Iterator[TextBlock]:
    """A text keeps its first reading, which may be from while it was still fading in."""
    if showing.start < entry.start and (reading := footage.reading(entry.start)):
        known = (each for each in reading.showings if each.known_at <= footage.window.known_by)
        yield from (each for each in known if is_same_text(each.text, showing.text))


def _as_item(showing: TextBlock) -> Item:
    body = TextItem(text=showing.text, time=showing.time, box=showing.box)
    return Item("text", "", showing.id, showing.start, showing.end, showing.known_at, dict(body))
