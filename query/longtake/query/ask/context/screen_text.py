"""Lists the text on screen for a prompt: each showing once, and tickers and logos apart."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rapidfuzz import fuzz

from longtake.core import ranges
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.core.text.times import clock
from longtake.query.ask.context.findings import FootageLine, Segment

# A page of small print is cut short, so that it leaves room for the rest of a prompt.
MAX_TEXT_CHARACTERS = 600
# Text is timed by about one frame a second, so its stored range may run this far past a cut.
_EDGE_SECONDS = 1.0
# A text that is not read for this long is taken to have stayed.
_LAPSE_SECONDS = 2.0
# Scrolling text of several lines that is longer than this is what the scene shows, as credits are.
_MAX_LOGO_CHARACTERS = 40
# An overlay is another reading of an earlier one if it is this much like a part of it, of 100.
_SAME_TEXT = 80
_OVERLAYS_COMPARED = 50
_UNTIL = re.compile(r" \(until [\d:]+\)")
# A short text is a watermark, wherever it is, if it is read this many times over this long,
# with no longer lapse than this.
_WATERMARK_READINGS, _WATERMARK_SECONDS, _WATERMARK_LAPSE_SECONDS = 4, 25, 15


class TextListing:
    """Gives the fields for the text in each of one stream's segments, with nothing said twice."""

    def __init__(self, until: float = math.inf) -> None:
        self._until = until
        self._listed: set[tuple[str, float]] = set()
        self._overlays: list[str] = []

    def fields(self, segment: Segment, lines: Sequence[FootageLine]) -> dict[str, object]:
        shown, overlays = [], []
        for line in lines:
            text = line.quote or ""
            if not is_up_in(line, segment) or (text, line.start) in self._listed:
                continue
            self._listed.add((text, line.start))
            if not _is_overlay(line):
                stays = min(_surely_up(line)[1], self._until) > segment.end
                shown.append(
                    f"{text} (until {clock(min(line.end, self._until))})" if stays else text
                )
            elif not any(_is_reading_of(text, old) for old in self._overlays[-_OVERLAYS_COMPARED:]):
                self._overlays.append(text)
                overlays.append(text)
        listed = {"text_on_screen": shown, "overlays": overlays}
        return {name: one_line(texts) for name, texts in listed.items() if texts}


def showings(lines: Iterable[FootageLine]) -> list[FootageLine]:
    """Join the blocks, given in time order, that are one text read again after a short lapse.

    A watermark is marked as an aside.
    """
    joined: list[FootageLine] = []
    latest: dict[tuple[str, ...], int] = {}
    for line in lines:
        words = tuple(folded_words(line.text))
        at = latest.get(words)
        if at is not None and line.start - joined[at].end <= _LAPSE_SECONDS:
            joined[at] = replace(joined[at], end=max(joined[at].end, line.end))
        else:
            latest[words] = len(joined)
            joined.append(line)
    watermarks = _watermarks(joined)
    return [replace(e, is_aside=True) if at in watermarks else e for at, e in enumerate(joined)]


def is_up_in(line: FootageLine, segment: Segment) -> bool:
    start, end = _surely_up(line)
    return start < segment.end and (segment.start < end or segment.start <= line.time)


def as_shown(listed: str) -> str:
    """Return a listed text without the note of when it ends."""
    return _UNTIL.sub("", listed)


def one_line(blocks: Sequence[str]) -> str:
    distinct = dict.fromkeys(" ".join(block.split()) for block in blocks)
    return " | ".join(distinct)[:MAX_TEXT_CHARACTERS]


def _watermarks(lines: Sequence[FootageLine]) -> set[int]:
    """Return the positions of the lines that are readings of one text that hardly ever goes."""
    groups: list[list[int]] = []
    ends: dict[int, float] = {}
    for at, line in enumerate(lines):
        if len(line.text) > _MAX_LOGO_CHARACTERS or line.is_aside:
            continue
        ends = {n: end for n, end in ends.items() if line.start - end <= _WATERMARK_LAPSE_SECONDS}
        recent = list(ends)[-_OVERLAYS_COMPARED:]
        alike = (n for n in recent if _is_reading_of(line.text, lines[groups[n][0]].text))
        if (number := next(alike, len(groups))) == len(groups):
            groups.append([])
        groups[number].append(at)
        ends[number] = max(ends.get(number, 0), line.end)
    return {
        at
        for group in groups
        if len(group) >= _WATERMARK_READINGS
        and lines[group[-1]].end - lines[group[0]].start >= _WATERMARK_SECONDS
        for at in group
    }


def _surely_up(line: FootageLine) -> ranges.Range:
    return min(line.start + _EDGE_SECONDS, line.time), max(line.end - _EDGE_SECONDS, line.time)


def _is_overlay(line: FootageLine) -> bool:
    return line.is_aside and ("\n" not in line.text or len(line.text) <= _MAX_LOGO_CHARACTERS)


def _is_reading_of(text: str, earlier: str) -> bool:
    # A scoreboard differs from the one before only in a number.
    numbers, known = (re.findall(r"\d+", each) for each in (text, earlier))
    if numbers and not list(phrase_positions(numbers, known)):
        return False
    letters, spelt = ("".join(folded_words(each)) for each in (text, earlier))
    compare = fuzz.partial_ratio if len(letters) < len(spelt) else fuzz.ratio
    return compare(letters, spelt) >= _SAME_TEXT
