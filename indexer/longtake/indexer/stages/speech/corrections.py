"""Writes lines of speech to the index with users' corrections in place of the model's words.

A line that a correction touches is kept whole as an `overruled` item, which no search reads. So an
undo can bring it back, and later windows are joined to what the model heard.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from rapidfuzz import fuzz

from longtake.core.index import Index, Item, Point, Where
from longtake.core.models.protocols import TextEncoder
from longtake.core.ranges import Range
from longtake.core.schema.base import Record
from longtake.core.schema.items import SpeechItem, with_leading_space
from longtake.core.schema.journal import LineCorrected, SpeechRecognized
from longtake.core.schema.speech import (
    MAX_PHRASE_WORDS,
    PHRASE_PAUSE_SECONDS,
    Correction,
    CorrectionEntry,
    Line,
    Word,
    text_of,
)
from longtake.core.storage.corrections import CorrectionLog
from longtake.core.storage.transcript import all_items
from longtake.core.text.folding import folded_words, word_tags
from longtake.core.vectors import pack
from longtake.indexer.state.points import optional_embedding

# A line's item repeats the words that lead up to it, which may have been said this long before.
_LEAD_SECONDS = 30
# How far two models may disagree on the time of a sentence's first or last word.
_EDGE_SECONDS = 1.5


class HeardLine(Record):
    """A line as the model gave it. It is the body of an `overruled` item."""

    line: Line
    text_model: str


class _ShownLine(NamedTuple):
    key: str
    line: Line
    text_model: str
    correction: int | None = None


def line_point(
    stream: str, key: str, line: Line, model: str, lead: list[Word], correction: int | None = None
) -> Point:
    body = SpeechItem(
        words=line.words,
        before=lead,
        source=line.source,
        language=line.language,
        correction=correction,
    )
    fields = body.model_dump(mode="json")
    return Point(
        Item("speech", stream, key, line.start, line.end, line.known_at, fields),
        optional_embedding(model, line.vector),
        line.text,
        word_tags(f"{''.join(word.text for word in lead)} {line.text}"),
    )


def words_before(words: list[Word], time: float) -> list[Word]:
    """Return the last words before `time`, back to a pause, so a search can match across lines."""
    lead: list[Word] = []
    for word in reversed(words[-MAX_PHRASE_WORDS:]):
        if (lead[0].start if lead else time) - word.end > PHRASE_PAUSE_SECONDS:
            break
        lead.insert(0, word)
    return lead


def heard_lines(index: Index, where: Where, text_model: str) -> dict[str, HeardLine]:
    """Return a range's lines by id, as they were before any correction.

    A line that another text model embedded may come with no vector.
    """
    items = list(all_items(index, where))
    # The keys of corrections, and of what they leave of a line, are not all digits.
    plain = [item for item in items if item.key.isdigit()]
    embedded = index.with_vectors(where, text_model, len(items)) if plain else []
    vectors: dict[str, bytes] = {item.key: pack(vector) for item, vector in embedded}
    found = {}
    for item in plain:
        said = SpeechItem.model_validate(item.body)
        line = Line(
            words=said.words,
            source=said.source,
            language=said.language,
            vector=vectors.get(item.key, b""),
            known_at=item.known_at,
        )
        found[item.key] = HeardLine(line=line, text_model=text_model)
    for item in all_items(index, replace(where, kind="overruled")):
        found[item.key] = HeardLine.model_validate(item.body)
    return found


def embed_corrections(log: CorrectionLog, span: Range, model: TextEncoder) -> None:
    """Give the corrections in a range a vector from this text model, if they lack one."""
    history = log.read()
    for entry in map(history.entry, history.near(span)):
        made = log.correction(entry)
        if made and made.words and model.name not in made.vectors:
            vectors = made.vectors | {model.name: pack(model.embed(made.text))}
            log.store(entry, made.model_copy(update={"vectors": vectors}))


class CorrectionOverlay:
    """Publishes the journal entries of one stream's speech that lie near a correction."""

    def __init__(self, index: Index, log: CorrectionLog, stream: str) -> None:
        self._index = index
        self._log = log
        self._stream = stream

    def touches(self, entry: SpeechRecognized) -> bool:
        start, end = _span_of(entry)
        return bool(self._log.read().near((start - _LEAD_SECONDS, end + _LEAD_SECONDS)))

    def publish(self, entry: SpeechRecognized | LineCorrected, kept: Range) -> None:
        """Write the lines around an entry again. `kept` is the footage that the stream has."""
        start, end = _span_of(entry)
        since, until = start - _EDGE_SECONDS, end + _LEAD_SECONDS
        # Lines further out are read too, since their words lead up to those that are written.
        around = Where("speech", [self._stream], since - 2 * _LEAD_SECONDS, until + _LEAD_SECONDS)
        heard = heard_lines(self._index, around, entry.text_model)
        removed = entry.removed if isinstance(entry, SpeechRecognized) else []
        heard = {key: each for key, each in heard.items() if key not in removed}
        if isinstance(entry, SpeechRecognized):
            lines = [*entry.lines, *entry.kept]
            heard |= {line.id: HeardLine(line=line, text_model=entry.text_model) for line in lines}
        corrections = self._in_force(around, kept)
        shown = [*_corrected_lines(corrections, entry.text_model)]
        overruled = {}
        for key, each in heard.items():
            parts = uncorrected_parts(each.line, corrections.values())
            if parts == [each.line]:
                shown.append(_ShownLine(key, each.line, each.text_model))
                continue
            overruled[key] = each
            shown += (_ShownLine(f"{key}+{n}", p, each.text_model) for n, p in enumerate(parts))
        points = [*self._overruled_points(overruled), *self._line_points(shown)]

        def is_rewritten(item: Item) -> bool:
            return item.end >= since and item.start <= until

        # All the parts of a line are written together.
        due = {_line_id(point.item) for point in points if is_rewritten(point.item)} | {*removed}
        self._index.put([p for p in points if _line_id(p.item) in due and p.item.end > kept[0]])
        wanted = {(point.item.kind, point.item.key) for point in points}
        for kind in ("speech", "overruled"):
            stored = all_items(self._index, replace(around, kind=kind))
            keys = (item.key for item in stored if is_rewritten(item) or _line_id(item) in due)
            self._index.delete(kind, self._stream, [k for k in keys if (kind, k) not in wanted])

    def _in_force(self, where: Where, kept: Range) -> dict[int, tuple[CorrectionEntry, Correction]]:
        history, found = self._log.read(), {}
        for number in history.near((where.since or 0, where.until or 0)):
            entry = history.entry(number)
            # A replaced file's corrections wait for its footage.
            is_due = number in history.in_force and entry.start < kept[1]
            if is_due and (correction := self._log.correction(entry)):
                found[number] = entry, correction
        return found

    def _overruled_points(self, lines: dict[str, HeardLine]) -> Iterator[Point]:
        for key, each in lines.items():
            line, body = each.line, each.model_dump(mode="json")
            yield Point(
                Item("overruled", self._stream, key, line.start, line.end, line.known_at, body)
            )

    def _line_points(self, shown: list[_ShownLine]) -> Iterator[Point]:
        earlier: list[Word] = []
        for key, line, model, number in sorted(shown, key=lambda each: (each.line.start, each.key)):
            lead = words_before(earlier, line.start)
            yield line_point(self._stream, key, line, model, lead, number)
            earlier = [*lead, *with_leading_space(line.words)]


def _line_id(item: Item) -> str:
    return item.key.partition("+")[0]


def _span_of(entry: SpeechRecognized | LineCorrected) -> Range:
    times = [entry.start, entry.end]
    if isinstance(entry, SpeechRecognized):
        times += (time for line in (*entry.lines, *entry.kept) for time in (line.start, line.end))
        times += (int(key) / 1000 for key in entry.removed)
    return min(times), max(times)


def _corrected_lines(
    corrections: dict[int, tuple[CorrectionEntry, Correction]], text_model: str
) -> Iterator[_ShownLine]:
    for number, (entry, made) in corrections.items():
        if made.words:
            model = text_model if text_model in made.vectors else next(iter(made.vectors))
            origin = made.model_dump(include={"source", "language", "known_at"})
            line = Line(words=made.words, vector=made.vectors[model], **origin)
            yield _ShownLine(entry.line, line, model, number)


def uncorrected_parts(
    line: Line, corrections: Iterable[tuple[CorrectionEntry, Correction]]
) -> list[Line]:
    """Return the runs of a line's words that no correction replaces, each with its vector."""
    gone = {at for entry, made in corrections for at in _replaced(line.words, entry, made)}
    runs = groupby(enumerate(line.words), lambda pair: pair[0] in gone)
    kept = ([word for _, word in run] for is_gone, run in runs if not is_gone)
    return [line.model_copy(update={"words": words}) for words in kept]


def _replaced(words: Sequence[Word], entry: CorrectionEntry, made: Correction) -> range:
    """Return the places of the words that a correction replaces, whichever model timed them."""
    inside = [at for at, word in enumerate(words) if entry.start <= word.middle <= entry.end]
    if not inside:
        return range(0)
    first, last = inside[0], inside[-1]
    said = _plain(words[first : last + 1])
    readings = [reading for reading in (made.heard, made.words) if reading]
    likeness = max(fuzz.ratio(said, _plain(reading)) for reading in readings)
    if any(fuzz.ratio(said, " ".join(folded_words(other))) > likeness for other in made.beside):
        return range(0)
    openers, closers = ({_plain([reading[at]]) for reading in readings} for at in (0, -1))
    if first == last and len(words) > 1 and said not in openers | closers:
        return range(0)  # It is a neighbouring sentence's word, timed a little differently.

    def is_stray(at: int, inner: int, edges: set[str], time: float) -> bool:
        """Say whether the sentence's own first or last word was timed just outside its range."""
        is_near = 0 <= at < len(words) and abs(words[at].middle - time) <= _EDGE_SECONDS
        return is_near and _plain([words[at]]) in edges and _plain([words[inner]]) not in edges

    first -= is_stray(first - 1, first, openers, entry.start)
    last += is_stray(last + 1, last, closers, entry.end)
    return range(first, last + 1)


def _plain(words: Iterable[Word]) -> str:
    return " ".join(folded_words(text_of(words)))
