"""Speech or captions as SRT or WebVTT, timed from the range's start as its MP4 is."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from longtake.core.index import Index, Item, Where
from longtake.core.schema.clips import Cue
from longtake.core.schema.items import SpeechItem
from longtake.core.schema.speech import Word
from longtake.query.reading.captions import CaptionReader
from longtake.query.reading.windows import Window
from longtake.query.schemas.export import Words

_PAGE = 500
# Two rows, for no longer than it takes to read them.
_ROW_CHARACTERS, _CUE_CHARACTERS, _CUE_SECONDS = 42, 80, 7
_JOINER = "\u2060"
# Players act on a tag, an entity, an escape such as \N, and the arrow between two times.
_SRT_SIGNS = re.compile(r"<|\\|&(?=#?\w+;)|-(?=>)")
# FFmpeg passes braces on to libass, which hides whatever is between them.
_WIDE_BRACES = str.maketrans("{}", "\uff5b\uff5d")


def cues(index: Index, window: Window, what: Words) -> Iterator[Cue]:
    start, end = window.span
    for page in _pages(index, window.where("speech" if what == "speech" else "scene")):
        found = (
            _said(page, start, end)
            if what == "speech"
            else _seen(page, CaptionReader(index, window))
        )
        for cue in found:
            first, last = max(cue.start, start), min(cue.end, end)
            if cue.text.strip() and first <= last:
                yield Cue(start=first - start, end=max(last, first + 0.001) - start, text=cue.text)


def srt(cues: Iterable[Cue]) -> Iterator[str]:
    """SRT has no escapes, so an invisible joiner breaks up what a player would act on."""
    for number, cue in enumerate(cues, 1):
        text = _SRT_SIGNS.sub(rf"\g<0>{_JOINER}", _rows(cue.text)).translate(_WIDE_BRACES)
        yield f"{number}\n{_stamp(cue.start, ',')} --> {_stamp(cue.end, ',')}\n{text}\n\n"


def vtt(cues: Iterable[Cue]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for cue in cues:
        text = html.escape(_rows(cue.text), quote=False)
        yield f"{_stamp(cue.start, '.')} --> {_stamp(cue.end, '.')}\n{text}\n\n"


def _pages(index: Index, where: Where) -> Iterator[list[Item]]:
    latest = -math.inf
    while page := [item for item in index.ordered(where, _PAGE) if item.start > latest]:
        yield page
        latest = page[-1].start
        where = replace(where, since=max(latest, where.since or 0))


def _said(lines: list[Item], start: float, end: float) -> Iterator[Cue]:
    for line in lines:
        held: list[Word] = []
        for word in SpeechItem.model_validate(line.body).words:
            if not start <= word.middle < end:
                continue
            characters = sum(len(each.text) for each in [*held, word])
            if held and (characters > _CUE_CHARACTERS or word.end - held[0].start > _CUE_SECONDS):
                yield _cue(held)
                held = []
            held.append(word)
        if held:
            yield _cue(held)


def _cue(words: list[Word]) -> Cue:
    return Cue(start=words[0].start, end=words[-1].end, text="".join(each.text for each in words))


def _seen(scenes: list[Item], captions: CaptionReader) -> Iterator[Cue]:
    found = captions.of([scene.key for scene in scenes])
    return (
        Cue(start=e.start, end=e.end, text=found[e.key].brief) for e in scenes if e.key in found
    )


def _rows(text: str) -> str:
    """A blank row would end the cue."""
    words = re.sub(r"[\s\0-\x1f\x7f-\x9f]+", " ", text).strip()
    return textwrap.fill(words, _ROW_CHARACTERS, break_long_words=False, break_on_hyphens=False)


def _stamp(seconds: float, point: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    clock = f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds // 1000:02d}"
    return f"{clock}{point}{milliseconds % 1000:03d}"
