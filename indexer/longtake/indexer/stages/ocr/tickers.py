"""Reads tickers: finds text that crawls leftwards, splices its readings, and splits the items."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import Match, SequenceMatcher
from itertools import combinations, pairwise, takewhile
from statistics import median
from typing import NamedTuple

from longtake.core.media.boxes import around, height, same_row, shared_width, width
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr.blocks import OcrBlock
from longtake.indexer.stages.ocr.pages import OcrLine, OcrPage, normalised, resembles
from longtake.indexer.stages.ocr.pixels import Grey, inked

BREAK = " | "
# In characters.
_MIN_OVERLAP, _MIN_ITEM, _MAX_LABEL = 6, 4, 24
_LEGIBLE = 0.7
# In widths of the picture. Anything narrower is a sign going by.
_MIN_WIDTH, _MIN_SPEED = 0.4, 0.02
_ALIGNED = 0.015
# In widths of the ticker: how far it moves before it is read again, and each step back in time.
_STRIDE, _HOP = 0.4, 0.6
_MAX_HOPS = 4
# The gap between two items, in heights of the line.
_ITEM_GAP = 0.8
# A line below this share of the band's height has lost the tops or the tails of its letters.
_MIN_HEIGHT = 0.6
# Bars, bullets, shapes, stars, runs such as +++, and wide spaces.
_SEPARATOR = re.compile(
    r"(?:\s*(?:[|\u2022\u2219\u25a0-\u27bf]|[+*/>\-]{2,}|(?<=\s)[*+\xb7\u30fb]|\xb7(?=\s)|\s\s)\s*)+"
)


def with_breaks(text: str) -> str:
    return _SEPARATOR.sub(BREAK, text)


def overlap(old: str, new: str) -> Match | None:
    match = SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
    return match if match.size >= _MIN_OVERLAP else None


def spliced(pieces: list[str]) -> tuple[str, list[int]]:
    """Join overlapping OCR readings of a ticker. Return the text, and each reading's offset in it.

    Each join is in the middle of the overlap, since the letters at a reading's ends are cut off.
    """
    text, offsets = pieces[0], [0]
    for piece, following in pairwise([*pieces[1:], ""]):
        tail = max(0, offsets[-1])
        if match := overlap(text[tail:], piece):
            offsets.append(tail + match.a - match.b)
            if offsets[-1] + len(piece) >= len(text):
                half = match.size // 2
                text = text[: tail + match.a + half] + piece[match.b + half :]
        elif overlap(text[tail:], following):
            offsets.append(offsets[-1])  # It was misread, and the next one makes up for it.
        else:
            offsets.append(len(text + BREAK))
            text += BREAK + piece
    return text, offsets


def with_shared_breaks(pieces: list[str]) -> list[str]:
    """Copy the separators between ticker items into every reading, since OCR often misses them."""
    for before, after in re.findall(r"(?<=([^|]{5})) \| (?=([^|]{5}))", "|".join(pieces)):
        pieces = [piece.replace(f"{before} {after}", before + BREAK + after) for piece in pieces]
    return pieces


def item_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for separator in _SEPARATOR.finditer(text):
        yield start, separator.start()
        start = separator.end()
    yield start, len(text)


ReadEarlier = Callable[[float], OcrPage | None]


class _TickerPiece(NamedTuple):
    page: OcrPage
    text: str


@dataclass(frozen=True)
class Ticker:
    """A row of text that crawls leftwards, at `speed` picture widths a second."""

    band: Box
    speed: float
    label: str = ""
    """Fixed text at the ticker's left end, which OCR may read as the start of the moving line."""

    def contains(self, box: Box) -> bool:
        is_inside = shared_width(self.band, box) > min(width(box), width(self.band)) / 2
        return is_inside and same_row(self.band, box) and height(box) < 2 * height(self.band)

    def as_whole_row(self, boxes: list[Box], grey: Grey) -> list[Box]:
        """Replace the boxes inside the ticker, which may miss words, with one for its whole row."""
        held = list(filter(self.contains, boxes))
        left, _, right, _ = around([self.band, *held])
        row = inked(grey, (left, self.band[1], right, self.band[3]))
        return [box for box in boxes if box not in held] + ([row] if row else [])

    def label_part(self, line: OcrLine) -> OcrLine:
        """If OCR read the ticker's label and its moving text as one line, return just the label."""
        rest = _without_label(self.label, line)
        if rest is line or not same_row(self.band, line.box):
            return line
        return replace(line, text=self.label, box=(*line.box[:2], rest.box[0], line.box[3]))

    def is_due(self, time: float, pages: list[OcrPage]) -> bool:
        since = max((piece.page.time for piece in self._pieces(pages)), default=0)
        return (time - since) * self.speed >= _STRIDE * width(self.band)

    def items(self, pages: list[OcrPage], read_at: ReadEarlier) -> list[OcrBlock]:
        """Return the headlines that end in these pages. `read_at` runs OCR at an earlier time."""
        pieces = self._pieces(pages)
        if not pieces:
            return []
        opening, *others = with_shared_breaks([piece.text for piece in pieces])[0].split(BREAK)
        was_running = pieces[0].page is pages[0] and pages[0].time > 0
        # The previous window has reported the first item, unless that item has only just ended.
        is_reported = was_running and bool(others) and len(opening) < 0.6 * len(pieces[0].text)
        needs_start = was_running and not is_reported
        earlier = self._earlier_pieces(pieces[0], read_at) if needs_start else []
        text, offsets = spliced(with_shared_breaks([piece.text for piece in earlier + pieces]))
        spans = list(item_spans(text))
        if is_reported or (earlier and BREAK in earlier[0].text):
            spans = spans[1:]
        if len(spans) > 1 and pieces[-1].page is pages[-1]:
            spans = spans[:-1]
        placed = list(zip(pieces, offsets[len(earlier) :], strict=True))
        found = [block for span in spans if (block := self._block(text, span, placed))]
        return [one for one in found if not any(_is_part(one.text, other.text) for other in found)]

    def _pieces(self, pages: list[OcrPage]) -> list[_TickerPiece]:
        return [piece for page in pages if (piece := self._piece(page))]

    def _piece(self, page: OcrPage) -> _TickerPiece | None:
        """Return the ticker's text in one sampled frame, with a separator at each wide space."""
        gap = _ITEM_GAP * height(self.band) / page.aspect
        text, edge = "", self.band[0] + gap
        for line in sorted(_legible(page), key=lambda line: line.box[0]):
            if self.contains(line.box) and height(line.box) > _MIN_HEIGHT * height(self.band):
                words = _without_label(self.label, line).text
                text += (BREAK if line.box[0] - edge > gap else " ") + words
                edge = line.box[2]
        ending = BREAK if self.band[2] - edge > 2 * gap else ""
        return _TickerPiece(page, with_breaks((text + ending).strip())) if text else None

    def _earlier_pieces(self, first: _TickerPiece, read_at: ReadEarlier) -> list[_TickerPiece]:
        """Read the ticker back in time to its first item's start. Return [] if that is too far."""
        pieces = [first]
        for hop in range(1, _MAX_HOPS + 1):
            page = read_at(max(0, first.page.time - hop * _HOP * width(self.band) / self.speed))
            piece = page and self._piece(page)
            if not piece or not overlap(piece.text, pieces[0].text):
                return pieces[:-1]
            pieces.insert(0, piece)
            if BREAK in piece.text or not piece.page.time:
                return pieces[:-1]
        return []

    def _block(
        self, text: str, span: tuple[int, int], placed: list[tuple[_TickerPiece, int]]
    ) -> OcrBlock | None:
        shown = [
            (visible, piece.page)
            for piece, offset in placed
            if (visible := min(span[1], offset + len(piece.text)) - max(span[0], offset)) > 0
        ]
        item = text[span[0] : span[1]].strip(" _-\u2212")
        if not shown or len(normalised(item)) < _MIN_ITEM:
            return None
        best = max(shown, key=lambda pair: pair[0])[1]
        first, last = shown[0][1], shown[-1][1]
        return OcrBlock(item, self.band, first.time, last.until, best.time, last.time, moving=True)


def find_tickers(pages: list[OcrPage]) -> list[Ticker]:
    found = []
    for ticker in _crawls(pages):
        rows = [[ln for ln in _legible(page) if same_row(ticker.band, ln.box)] for page in pages]
        label = _label([line for row in rows for line in row], ticker.band)
        bare = [
            replace(page, lines=[_without_label(label, line) for line in row])
            for page, row in zip(pages, rows, strict=True)
        ]
        found += [replace(crawl, label=label) for crawl in _crawls(bare)[:1]]
    return found


def _crawls(pages: list[OcrPage]) -> list[Ticker]:
    """Find ticker rows: those whose words move left at a steady speed in two or more samples."""
    steps = [step for number in range(len(pages)) for step in _steps(pages, number)]
    kinds = [
        [step for step in steps if same_row(step[2], box) and 0.6 < step[1] / speed < 1.6]
        for _, speed, box in steps
    ]
    found: list[Ticker] = []
    for alike in sorted(kinds, key=len, reverse=True):
        numbers, speeds, boxes = zip(*alike, strict=True)
        left, _, right, _ = around(boxes)
        band = left, median(box[1] for box in boxes), right, median(box[3] for box in boxes)
        is_new = not any(same_row(ticker.band, band) for ticker in found)
        if is_new and len(set(numbers)) > 1 and right - left >= _MIN_WIDTH:
            found.append(Ticker(band, median(speeds)))
    return found


def _label(row: list[OcrLine], band: Box) -> str:
    """Return the ticker's fixed label: the words that open two readings in the same place."""
    for one, other in combinations(row, 2):
        is_aligned = abs(one.box[0] - other.box[0]) < _ALIGNED and one.box[0] < band[0] + _ALIGNED
        pairs = zip(one.text.split(), other.text.split(), strict=False)
        label = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if is_aligned and _MIN_ITEM <= len(label) <= _MAX_LABEL:
            return label
    return ""


def _without_label(label: str, line: OcrLine) -> OcrLine:
    if not label or not resembles(label, line.text[: len(label)]):
        return line
    words = line.text[len(label) :].strip()
    left = line.box[2] - width(line.box) * len(words) / len(line.text)
    return replace(line, text=words, box=(left, *line.box[1:]))


def _steps(pages: list[OcrPage], number: int) -> Iterator[tuple[int, float, Box]]:
    for new in _legible(pages[number]):
        earlier = ((old, page) for page in reversed(pages[:number]) for old in _legible(page))
        for old, page in earlier:
            if same_row(old.box, new.box) and (shift := _shift(old, new)) is not None:
                if (speed := shift / (pages[number].time - page.time)) > _MIN_SPEED:
                    yield number, speed, around((old.box, new.box))
                break


def _shift(old: OcrLine, new: OcrLine) -> float | None:
    """Return how far left the words that both lines have in common have moved."""
    if old.text == new.text:
        return old.box[0] - new.box[0]
    if not (match := overlap(old.text, new.text)):
        return None
    # A crawl keeps the end of one piece as the start of the next. A changed word does not.
    if match.b > match.a or len(new.text) - match.b < len(old.text) - match.a - 2:
        return None
    was = old.box[0] + width(old.box) * (match.a + match.size / 2) / len(old.text)
    return was - new.box[0] - width(new.box) * (match.b + match.size / 2) / len(new.text)


def _legible(page: OcrPage) -> list[OcrLine]:
    whole = (line for line in page.lines if line.text and not line.is_partial)
    return [line for line in whole if line.confidence >= _LEGIBLE]


def _is_part(one: str, other: str) -> bool:
    return len(normalised(one)) < len(normalised(other)) and normalised(one) in normalised(other)
