"""Writes the text exports: speech as SRT, WebVTT or plain text, and tables as CSV or JSONL."""

import csv
import html
import io
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from pydantic import BaseModel

from longtake.core.index import Index, Item
from longtake.core.ranges import Range
from longtake.core.schema.speech import Word, text_of
from longtake.core.text.times import clock
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.scenes.captions import CaptionReader
from longtake.query.schemas.export import Words
from longtake.query.transcript.lines import SpokenLine, speaker_id, spoken_lines

# A cue has at most two rows, and lasts no longer than it takes to read them.
_ROW_CHARACTERS, _CUE_CHARACTERS, _CUE_SECONDS = 42, 80, 7
_JOINER = "\u2060"
# Players act on a tag, an entity, an escape such as \N, and the arrow between two times.
_SRT_SIGNS = re.compile(r"<|\\|&(?=#?\w+;)|-(?=>)")
# FFmpeg passes braces on to libass, which hides whatever is between them.
_WIDE_BRACES = str.maketrans("{}", "\uff5b\uff5d")
_FORMULA_SIGNS = ("=", "+", "-", "@")
# Control characters, which terminals obey and parsers may stop at. A line feed is safe in a cell.
_CONTROLS = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class SpokenCue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None = None


def cues(
    index: Index, window: Window, what: Words, speaker: str | None, *, whole_lines: bool
) -> Iterator[SpokenCue]:
    """Yield a window's speech or captions as cues, timed from the window's start.

    A long line is divided into cues that can be read on screen, unless `whole_lines` is set.
    """
    start, end = window.span
    if what == "speech":
        lines = spoken_lines(index, window, speaker_id(window, speaker))
        found = (
            cue for line in lines for cue in _speech_cues(line, window.span, is_whole=whole_lines)
        )
    else:
        scenes = pages(index, window.where("scene"))
        found = (
            cue for page in scenes for cue in _caption_cues(page, CaptionReader(index, window))
        )
    for cue in found:
        first, last = max(cue.start, start), min(cue.end, end)
        if cue.text.strip() and first <= last:
            yield cue._replace(start=first - start, end=max(last, first + 0.001) - start)


def srt(cues: Iterable[SpokenCue]) -> Iterator[str]:
    """Yield the cues as SRT. SRT has no escapes, so an invisible character breaks up markup."""
    for number, cue in enumerate(cues, 1):
        text = _SRT_SIGNS.sub(rf"\g<0>{_JOINER}", _rows(_with_speaker(cue))).translate(_WIDE_BRACES)
        yield f"{number}\n{_timestamp(cue.start, ',')} --> {_timestamp(cue.end, ',')}\n{text}\n\n"


def vtt(cues: Iterable[SpokenCue]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for cue in cues:
        text = html.escape(_rows(cue.text), quote=False)
        if cue.speaker:
            # A name that ends in two hyphens would make an arrow of the tag's end.
            voice = html.escape(_one_row(cue.speaker), quote=False).replace("--", "-&#45;")
            text = f"<v {voice}>{text}"
        yield f"{_timestamp(cue.start, '.')} --> {_timestamp(cue.end, '.')}\n{text}\n\n"


def plain(cues: Iterable[SpokenCue], since: float) -> Iterator[str]:
    """Yield a row of text for each cue, with its time in the stream. Cues count from `since`."""
    for cue in cues:
        text = _one_row(_CONTROLS.sub(" ", _with_speaker(cue)))
        yield f"[{clock(round(since + cue.start, 3))}] {text}\n"


def _with_speaker(cue: SpokenCue) -> str:
    return f"{cue.speaker}: {cue.text}" if cue.speaker else cue.text


def _speech_cues(line: SpokenLine, span: Range, *, is_whole: bool) -> Iterator[SpokenCue]:
    def cue(words: list[Word]) -> SpokenCue:
        return SpokenCue(words[0].start, words[-1].end, text_of(words), line.speaker_name)

    pending: list[Word] = []
    for word in line.words:
        if not span[0] <= word.middle < span[1]:
            continue
        is_full = sum(len(other.text) for other in [*pending, word]) > _CUE_CHARACTERS
        if pending and not is_whole and (is_full or word.end - pending[0].start > _CUE_SECONDS):
            yield cue(pending)
            pending = []
        pending.append(word)
    if pending:
        yield cue(pending)


def _caption_cues(scenes: list[Item], captions: CaptionReader) -> Iterator[SpokenCue]:
    found = captions.of([scene.key for scene in scenes])
    for scene in scenes:
        if (caption := found.get(scene.key)) and caption.brief:
            yield SpokenCue(scene.start, scene.end, caption.brief)


def _rows(text: str) -> str:
    """Wrap a cue's text into rows. None is blank, since a blank row would end the cue."""
    words = _one_row(text)
    return textwrap.fill(words, _ROW_CHARACTERS, break_long_words=False, break_on_hyphens=False)


def _one_row(text: str) -> str:
    return re.sub(r"[\s\0-\x1f\x7f-\x9f]+", " ", text).strip()


def _timestamp(seconds: float, point: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    clock = f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds // 1000:02d}"
    return f"{clock}{point}{milliseconds % 1000:03d}"


def jsonl_lines(records: Iterable[BaseModel]) -> Iterator[str]:
    # In ASCII, since some readers also end a line at U+2028.
    return (record.model_dump_json(ensure_ascii=True) + "\n" for record in records)


def csv_lines(kind: type[BaseModel], records: Iterable[BaseModel]) -> Iterator[str]:
    rows = (map(_cell, record.model_dump(mode="json").values()) for record in records)
    for row in chain([kind.model_fields], rows):
        line = io.StringIO()
        # Quoting keeps text in one cell, even in a spreadsheet that splits at semicolons.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(row)
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = ", ".join(part["name"] if isinstance(part, dict) else part for part in value)
    if not isinstance(value, str):
        return value
    value = _CONTROLS.sub(" ", value)
    opening = next((sign for sign in value if sign.isprintable() and not sign.isspace()), "")
    is_formula = unicodedata.normalize("NFKC", opening).startswith(_FORMULA_SIGNS)
    return f"'{value}" if is_formula else value
