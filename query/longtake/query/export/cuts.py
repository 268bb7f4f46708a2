"""Chooses the ranges of footage that an export is made of.

A hit on words is widened to whole sentences, with a handle (spare footage) at each end.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from longtake.core.errors import InputError
from longtake.core.index import Index, Item, Where
from longtake.core.schema.clips import Clip
from longtake.core.schema.items import SpeechItem, TextItem
from longtake.core.schema.speech import PHRASE_PAUSE_SECONDS, Word
from longtake.core.storage.transcript import all_items
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.core.text.times import clock_range
from longtake.query.reading.windows import Window
from longtake.query.schemas.search import Hit
from longtake.query.search.candidates import LEAD_IN_SECONDS
from longtake.query.search.passages import overlaps

# A word may have zero duration, but its export needs some length.
_MIN_HIT_SECONDS = 0.1
HANDLE_SECONDS = 0.5
# A handle stops at the next word, if the pause before that is at least this long.
_MIN_HANDLE_SECONDS = 0.2
# How far from a hit to look for the rest of a sentence that spans several lines.
_REACH_SECONDS = 30
_MIN_TEXT_SECONDS = 1.0
_WITHIN_A_SENTENCE = ",;:\u3001\uff0c\u060c"


@dataclass(frozen=True)
class ExportCut:
    window: Window
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return round(self.end - self.start, 3)

    def clips(self) -> Iterator[Clip]:
        clips = self.window.recording.between(self.start, self.end)
        return takewhile(lambda clip: clip.start < self.end, clips)

    def __str__(self) -> str:
        return f"{self.window.stream.name!r} {clock_range(self.start, self.end)}"

    def not_recorded_error(self) -> InputError:
        return InputError(f"nothing of {self} is recorded; see the stream's coverage")


def range_cut(window: Window, start: float, end: float | None) -> ExportCut:
    """Return the recorded part of a range. Raise if it starts past the newest footage."""
    asked = ExportCut(window, round(start, 3), round(max(start, end or 0), 3))
    recorded_end = window.newest if end is None else min(asked.end, window.newest)
    cut = ExportCut(window, asked.start, recorded_end)
    if cut.seconds <= 0:
        raise asked.not_recorded_error()
    return cut


def hit_cut(window: Window, hit: Hit) -> ExportCut:
    return range_cut(window, hit.start, max(hit.end, hit.start + _MIN_HIT_SECONDS))


def as_exported(index: Index, window: Window, hit: Hit) -> Hit:
    """Return the hit with its range and quote fitted to whole sentences, or its text on screen."""
    start, end, quote = hit.start, hit.end, hit.quote
    if "voice" in hit.matched:
        # The rest of a sentence may be someone else's, so it is neither quoted nor played.
        near = Where("speech", [window.stream.id], start - HANDLE_SECONDS, end + HANDLE_SECONDS)
        words = [word for line in all_items(index, near) for word in _words(line)]
        start = max([start - HANDLE_SECONDS, *(w.end for w in words if w.end <= start)])
        end = min([end + HANDLE_SECONDS, *(w.start for w in words if w.start >= end)])
    elif "speech" in hit.matched:
        near = Where("speech", [window.stream.id], start - _REACH_SECONDS, end + _REACH_SECONDS)
        lines = list(all_items(index, near))
        if quoted := _whole_sentences(lines, _quoted_lines(lines, hit)):
            words = [word for line in lines for word in _words(line)]
            first = _handle_before(quoted[0].start, words)
            last = _handle_after(max(line.end for line in quoted), words)
            if hit.matched[0] == "speech":
                start, end, quote = first, last, " ".join(map(_text, quoted))
            else:
                start, end = min(start, first), max(end, last)
    elif hit.matched[:1] == ["text"]:
        start, end = _while_shown(index, window, hit)
    # A handle must not reach into video that has expired or is not recorded yet.
    start = max(start, min(hit.start, window.progress.expired.video.time), 0)
    end = min(end, max(hit.end, window.newest))
    return hit.model_copy(update={"start": round(start, 3), "end": round(end, 3), "quote": quote})


def _while_shown(index: Index, window: Window, hit: Hit) -> tuple[float, float]:
    """Return the part of a hit in which its text is on screen, with a margin at each end."""
    quote = set(folded_words(hit.quote or ""))
    blocks = [
        block
        for block in all_items(index, Where("text", [window.stream.id], hit.start, hit.end))
        if block.start <= hit.time <= block.end
        and quote.intersection(folded_words(TextItem.model_validate(block.body).text))
    ]
    start = max(hit.start, min((block.start for block in blocks), default=0) - HANDLE_SECONDS)
    end = min(hit.end, max((block.end for block in blocks), default=hit.end) + HANDLE_SECONDS)
    is_brief = end - start < _MIN_TEXT_SECONDS
    return (start - HANDLE_SECONDS, end + HANDLE_SECONDS) if is_brief else (start, end)


def _quoted_lines(lines: Sequence[Item], hit: Hit) -> list[int]:
    """Return the indices of the speech lines that a hit matched, among those said during it."""
    quote, opening = folded_words(hit.quote or ""), hit.time
    if hit.play_from is not None:
        opening = min(opening, hit.play_from + LEAD_IN_SECONDS + 0.001)
    span = hit.start, hit.end
    during = [number for number, line in enumerate(lines) if overlaps(line.start, line.end, span)]
    is_speech_hit = hit.matched[0] == "speech"
    return [
        number
        for number in during
        if (is_speech_hit and lines[number].start <= hit.time and lines[number].end > opening)
        or _is_in(lines[number], quote)
    ] or (during if is_speech_hit else [])


def _is_in(line: Item, quote: list[str]) -> bool:
    words = folded_words(_text(line))
    return bool(words) and next(phrase_positions(words, quote), None) is not None


def _whole_sentences(lines: Sequence[Item], quoted: list[int]) -> list[Item]:
    """Widen the quoted lines to whole sentences, which may each be stored as several lines."""
    if not quoted:
        return []

    def runs_on(number: int) -> bool:
        pause = lines[number + 1].start - lines[number].end
        return pause <= PHRASE_PAUSE_SECONDS and not _ends_sentence(lines[number])

    first, last = quoted[0], quoted[-1]
    while first and runs_on(first - 1):
        first -= 1
    while last + 1 < len(lines) and runs_on(last):
        last += 1
    # Without punctuation there are no sentence ends, so keep to the quoted lines.
    if not _ends_sentence(lines[last]):
        first, last = quoted[0], quoted[-1]
    return list(lines[first : last + 1])


def _ends_sentence(line: Item) -> bool:
    sign = _text(line)[-1:] or " "
    return unicodedata.category(sign) in ("Po", "Pe", "Pf") and sign not in _WITHIN_A_SENTENCE


def _handle_after(end: float, words: Sequence[Word]) -> float:
    """Return where to cut shortly after `end`: in a pause, or else between two words."""
    edge = end + HANDLE_SECONDS
    following = [word for word in words if word.end > end and word.start < edge]
    if not following:
        return edge
    if (pause_ends := min(word.start for word in following)) >= end + _MIN_HANDLE_SECONDS:
        return pause_ends
    return max(word.end for word in following)


def _handle_before(start: float, words: Sequence[Word]) -> float:
    return -_handle_after(-start, [Word(-word.end, -word.start, word.text) for word in words])


def _words(line: Item) -> list[Word]:
    return SpeechItem.model_validate(line.body).words


def _text(line: Item) -> str:
    return "".join(word.text for word in _words(line)).strip()
