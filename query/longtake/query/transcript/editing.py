"""Corrects lines of a stream's transcript, and lists and undoes the corrections."""

import time
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from uuid import uuid4

from longtake.core.errors import InputError, NotFound, Unavailable
from longtake.core.index import Index, Where
from longtake.core.models.protocols import TextEncoder
from longtake.core.schema.items import SpeechItem
from longtake.core.schema.speech import Correction, CorrectionEntry, text_of
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.corrections import CorrectionHistory, CorrectionLog, correction_log
from longtake.core.storage.progress import read_progress
from longtake.core.storage.transcript import all_items
from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock_tenths, parse_time
from longtake.core.vectors import pack
from longtake.query.reading.windows import Window, no_wall_clock, seconds_in
from longtake.query.schemas.transcript import (
    CorrectionMade,
    Corrections,
    CorrectRequest,
    LineCorrection,
)
from longtake.query.transcript.lines import SpokenLine, spoken_lines
from longtake.query.transcript.retiming import retimed

# How long a request waits for a running reducer to put a correction in the index.
PATIENCE_SECONDS = 10.0
_POLL_SECONDS, _REMINDER_SECONDS = 0.05, 1.0
# The terminal shows a line's start rounded down to this.
_SHOWN_SECONDS = 0.1


@dataclass(frozen=True)
class TranscriptEditor:
    index: Index
    window: Window
    text_model: TextEncoder
    apply: Callable[[], None]
    """Asks the stream's writer to put the log's new entries in the index."""

    @property
    def _log(self) -> CorrectionLog:
        return correction_log(self.window.archive, self.window.stream.id)

    def correct(self, request: CorrectRequest) -> CorrectionMade:
        when = parse_time(request.time)
        if not (isinstance(when, float) or self.window.aired or str(request.time)[0] == "-"):
            raise no_wall_clock()
        at, text = seconds_in(when, self.window) or 0, _valid_text(request.text)
        number = self._log.append(partial(self._correction, at, text, request.was))
        return self._made(number, number)

    def undo(self, number: int | None) -> CorrectionMade:
        def decide(history: CorrectionHistory) -> CorrectionEntry:
            if number is None and not history.standing:
                raise InputError(f"{self.window.stream.name!r} has no correction to undo")
            chosen = number or history.standing[-1]
            if chosen not in history.standing:
                was_made = chosen <= len(history) and history.entry(chosen).file
                fault = "is already undone" if was_made else "does not exist"
                raise NotFound(f"correction {chosen} {fault}; list the corrections")
            self._described(history, chosen)
            update = {"file": None, "undoes": chosen, "writer": uuid4().hex}
            return history.entry(chosen).model_copy(update=update)

        position = self._log.append(decide)
        return self._made(self._log.read().entry(position).undoes or 0, position)

    def corrections(self, before: int | None, limit: int) -> Corrections:
        history, horizon = self._log.read(), self.window.progress.expired.everything.time
        earlier = (n for n in reversed(history.standing) if before is None or n < before)
        kept = list(islice((n for n in earlier if history.entry(n).end > horizon), limit + 1))
        found = self.window.archive.map_reads(partial(self._described, history), kept[:limit])
        return Corrections(corrections=found, next=kept[limit - 1] if kept[limit:] else None)

    def _correction(
        self, at: float, text: str, was: str | None, history: CorrectionHistory
    ) -> CorrectionEntry:
        """Store the words of a correction, and return its entry for the log."""
        # Otherwise the line might be one that an earlier correction has already replaced.
        if not self._wait_for(len(history)):
            raise Unavailable(
                "an earlier correction still waits for the stream's reducer; try again"
            )
        line = self._line_at(at, was)
        if text == line.text:
            raise InputError(f"the line at {clock_tenths(line.start)} already says that")
        item, said = line.sentence, SpeechItem.model_validate(line.sentence.body)
        spaced = f" {text}" if line.words[0].text[:1].isspace() or not line.first_word else text
        head, tail = said.words[: line.first_word], said.words[line.first_word + len(line.words) :]
        words = [*head, *retimed(line.words, spaced), *tail]
        writer, heard = uuid4().hex, said.words
        key = f"c{len(history) + 1}"
        entry = CorrectionEntry(
            start=item.start, end=item.end, line=key, file=writer, writer=writer
        )
        if said.correction:
            earlier = history.entry(said.correction)
            entry = earlier.model_copy(update={"file": writer, "writer": writer})
            heard = made.heard if (made := self._log.correction(earlier)) else heard
        model = self.text_model
        correction = Correction(
            words=words,
            heard=heard,
            was=text_of(said.words),
            beside=self._said_beside(entry, item.key),
            source=said.source,
            language=said.language,
            known_at=item.known_at,
            vectors={model.name: pack(model.embed(text_of(words)))} if words else {},
        )
        self._log.store(entry, correction)
        return entry

    def _line_at(self, at: float, was: str | None) -> SpokenLine:
        window = self.window.between(max(0, at - _SHOWN_SECONDS), at + _SHOWN_SECONDS)
        near = list(spoken_lines(self.index, window))
        starting = [line for line in near if -0.001 < line.start - at < _SHOWN_SECONDS]
        exact = [line for line in starting if abs(line.start - at) < 0.0005]
        found = exact or starting or [line for line in near if line.start <= at <= line.end]
        if not found:
            raise NotFound(
                f"no line of {window.stream.name!r} is said at {clock_tenths(at)}; give a time "
                "from its transcript"
            )
        if was is not None:
            same = [line for line in near if line.text.split() == was.split()]
            if not same:
                raise InputError(f"the line at {clock_tenths(at)} now says {found[0].text!r}")
            found = [line for line in found if line in same][:1] or same[:1]
        if found[1:]:
            raise InputError(
                f"{len(found)} lines are said at {clock_tenths(at)}; say which by its text (--was)"
            )
        return found[0]

    def _said_beside(self, entry: CorrectionEntry, key: str) -> list[str]:
        where = Where("speech", [self.window.stream.id], entry.start, entry.end)
        others = (item for item in all_items(self.index, where) if item.key != key)
        lines = (SpeechItem.model_validate(item.body).words for item in others)
        during = ([w for w in words if entry.start <= w.middle <= entry.end] for words in lines)
        return [text_of(words) for words in during if words]

    def _made(self, number: int, position: int) -> CorrectionMade:
        described = self._described(self._log.read(), number)
        is_applied = self._wait_for(position)
        return CorrectionMade(**dict(described), undone=number != position, pending=not is_applied)

    def _described(self, history: CorrectionHistory, number: int) -> LineCorrection:
        entry = history.entry(number)
        if not (made := self._log.correction(entry)):
            raise NotFound(f"correction {number} has expired with its footage")
        span = {"start": entry.start, "end": entry.end}
        return LineCorrection(number=number, was=made.was, text=made.text, **span)

    def _wait_for(self, position: int) -> bool:
        """Wait until this many of the log's entries are in the index, and say whether they are."""
        stream, started, asked = self.window.stream, time.monotonic(), 0
        while read_progress(self.index, stream.id).corrections < position:
            if (waited := time.monotonic() - started) > PATIENCE_SECONDS:
                return False
            if waited < asked * _REMINDER_SECONDS:
                time.sleep(_POLL_SECONDS)
                continue
            # Asked again, since the reducer may have ended just after it was told.
            self.apply()
            asked += 1
            if (catalog := Catalog(self.window.archive)).is_removed(stream.id):
                catalog.erase_if_removed(stream.id, self.index)
                raise NotFound(f"{stream.name!r} has just been removed or replaced")
        return True


def _valid_text(typed: str) -> str:
    text = " ".join(typed.split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise InputError("a line cannot hold control characters")
    if text and not folded_words(text):
        raise InputError("that line has no word; give some, or no text at all to delete it")
    return text
