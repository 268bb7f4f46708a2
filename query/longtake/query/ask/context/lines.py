"""Turns the index's sentences and blocks of text into the lines that a question reads."""

import math
from collections.abc import Iterable
from dataclasses import replace

from longtake.core.index import Item
from longtake.core.media.boxes import is_in_corner
from longtake.core.schema.items import SpeechItem, TextItem
from longtake.query.ask.context.findings import FootageLine
from longtake.query.ask.context.screen_text import (
    MAX_TEXT_CHARACTERS,
    one_line,
)
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.search.candidates import play_from
from longtake.query.search.passages import overlaps
from longtake.query.search.people_filter import line_as_item
from longtake.query.transcript.lines import SpokenLine, lines_of


def lines_of_item(window: Window, item: Item) -> list[FootageLine]:
    if item.kind == "speech":
        return speech_lines(window, lines_of(window, [item]))
    return list(filter(None, [footage_line(window, item)]))


def speech_lines(window: Window, said: Iterable[SpokenLine]) -> list[FootageLine]:
    lines = ((footage_line(window, line_as_item(each)), each.speaker) for each in said)
    return [replace(line, speaker=speaker) for line, speaker in lines if line]


def footage_line(window: Window, item: Item) -> FootageLine | None:
    """Turn a sentence or a block of text into a line, less any words outside the window."""
    span = window.trim(0, math.inf)
    start, end = window.trim(item.start, item.end)
    if item.kind == "text":
        shown = TextItem.model_validate(item.body)
        quote, time = one_line([shown.text]), shown.time
        text, is_aside = shown.text[:MAX_TEXT_CHARACTERS], shown.moving or is_in_corner(shown.box)
    else:
        words = SpeechItem.model_validate(item.body).words
        quote = "".join(word.text for word in words if overlaps(word.start, word.end, span)).strip()
        text, is_aside, time = quote, False, round((start + end) / 2, 3)
    play = max(play_from(start), window.progress.expired.everything.time)
    place = window, start, end, min(max(time, start), end)
    signal: Signal = "text" if item.kind == "text" else "speech"
    line = FootageLine(
        *place, quote=quote, play_from=play, signal=signal, text=text, is_aside=is_aside
    )
    return line if quote and start <= end else None
