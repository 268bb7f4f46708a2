"""Writes the text exports: subtitles as SRT or WebVTT, and tables as CSV or JSONL."""

import csv
import html
import io
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain

from pydantic import BaseModel

from longtake.core.index import Index, Item
from longtake.core.schema.clips import Cue
from longtake.core.schema.items import SpeechItem
from longtake.core.schema.speech import Word
from longtake.query.reading.captions import CaptionReader
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.schemas.export import Words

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


def cues(index: Index, window: Window, what: Words) -> Iterator[Cue]:
    """Yield a window's speech or captions as subtitle cues, timed from the window's start."""
    start, end = window.span
    for page in pages(index, window.where("speech" if what == "speech" else "scene")):
        if what == "speech":
            found = _speech_cues(page, start, end)
        else:
            found = _caption_cues(page, CaptionReader(index, window))
        for cue in found:
            first, last = max(cue.start, start), min(cue.end, end)
            if cue.text.strip() and first <= last:
                yield Cue(start=first - start, end=max(last, first + 0.001) - start, text=cue.text)


def srt(cues: Iterable[Cue]) -> Iterator[str]:
    """Yield the cues as SRT. SRT has no escapes, so an invisible character breaks up markup."""
    for number, cue in enumerate(cues, 1):
        text = _SRT_SIGNS.sub(rf"\g<0>{_JOINER}", _rows(cue.text)).translate(_WIDE_BRACES)
        yield f"{number}\n{_timestamp(cue.start, ',')} --> {_timestamp(cue.end, ',')}\n{text}\n\n"


def vtt(cues: Iterable[Cue]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for cue in cues:
        text = html.escape(_rows(cue.text), quote=False)
        yield f"{_timestamp(cue.start, '.')} --> {_timestamp(cue.end, '.')}\n{text}\n\n"


def _speech_cues(lines: list[Item], start: float, end: float) -> Iterator[Cue]:
    for line in lines:
        pending: list[Word] = []
        for word in SpeechItem.model_validate(line.body).words:
            if not start <= word.middle < end:
                continue
            characters = sum(len(other.text) for other in [*pending, word])
            is_full = characters > _CUE_CHARACTERS
            if pending and (is_full or word.end - pending[0].start > _CUE_SECONDS):
                yield _cue(pending)
                pending = []
            pending.append(word)
        if pending:
            yield _cue(pending)


def _cue(words: list[Word]) -> Cue:
    return Cue(start=words[0].start, end=words[-1].end, text="".join(word.text for word in words))


def _caption_cues(scenes: list[Item], captions: CaptionReader) -> Iterator[Cue]:
    found = captions.of([scene.key for scene in scenes])
    for scene in scenes:
        if (caption := found.get(scene.key)) and caption.brief:
            yield Cue(start=scene.start, end=scene.end, text=caption.brief)


def _rows(text: str) -> str:
    """Wrap a cue's text into rows. None is blank, since a blank row would end the cue."""
    words = re.sub(r"[\s\0-\x1f\x7f-\x9f]+", " ", text).strip()
    return textwrap.fill(words, _ROW_CHARACTERS, break_long_words=False, break_on_hyphens=False)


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
