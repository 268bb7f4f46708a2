"""The lines that OCR found in each sampled frame: how to compare them, and which went unread."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from longtake.core import ranges
from longtake.core.media.boxes import height, same_place, shared_height, shared_width, width
from longtake.core.models.local.lettering import may_be_cyrillic
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr.pixels import Grey

_WELL_READ = 0.9
# A line is long at this many times its height. A shorter one counts as unread only if it stays.
_LONG = 4
# Line heights, as shares of the picture. The detector may take a speck or a landscape for a word.
_MIN_HEIGHT, _MAX_HEIGHT = 0.04, 0.3
_NEARBY_PAGES = 2
_STARS = "*\u2605\u2606"
# A flag's stars are found singly or in short columns. This is the most stars, and the widest box.
_MAX_STARS, _STAR_ASPECT = 5, 1.5

CLOCK = re.compile(r"\d{1,3}(?:\s?[:\uff1a]\s?\d\d){1,3}(?!\d)(?:\s?[ap]\.?m\b\.?)?", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_LOOKALIKES = str.maketrans("oil", "011")
_MIN_SIMILARITY = 0.8
_MAX_SLIPS = 2


@dataclass(frozen=True)
class OcrLine:
    text: str
    confidence: float
    box: Box
    contrast: float
    pixels: Grey = field(compare=False, repr=False)
    rise: float = 0
    """How far the line has scrolled up since the last sampled frame, in picture heights."""
    tries: int = 1
    is_partial: bool = False
    """Some of the line's characters could not be read."""

    @property
    def is_well_read(self) -> bool:
        return self.confidence >= _WELL_READ

    @property
    def is_clear_text(self) -> bool:
        return self.is_well_read and len(self.text) > 2


@dataclass(frozen=True)
class OcrPage:
    """The lines of one sampled frame, which stands for the time from `time` to `until`."""

    time: float
    until: float
    aspect: float
    lines: list[OcrLine]
    partial: list[OcrLine] = field(default_factory=list)
    """The lines with characters that could not be read, including lines that gave no text."""
    follows_a_cut: bool = False
    is_skimmed: bool = False
    """Only parts of the picture were searched for text."""
    is_over_budget: bool = False
    """The window's OCR budget ran out before this page's last line."""


def without_lookalikes(lines: list[OcrLine], aspect: float) -> list[OcrLine]:
    """Drop empty lines and, if a long line is unreadable, any that may be misread Cyrillic."""
    is_foreign = any(line.is_partial and not line.text and _is_long(line, aspect) for line in lines)
    return [line for line in lines if line.text and not (is_foreign and may_be_cyrillic(line.text))]


def _is_long(line: OcrLine, aspect: float) -> bool:
    return aspect * width(line.box) >= _LONG * height(line.box)


def unread_spans(pages: list[OcrPage]) -> Iterator[ranges.Range]:
    """Yield the ranges in which there was text on screen that could not be read."""
    stars = {line.box for page in pages for line in page.lines if _reads_as_stars(line)}
    for number, page in enumerate(pages):
        nearby = pages[max(0, number - _NEARBY_PAGES) : number + _NEARBY_PAGES + 1]
        others = [other for other in nearby if other is not page]
        doubtful = (line for line in page.partial if not _is_among(stars, line, page.aspect))
        has_unread = any(_counts_as_unread(line, page, others) for line in doubtful)
        if page.is_over_budget or has_unread:
            yield page.time, page.until
            # The text may also have been in a neighbouring sample that was not searched in full.
            beside = pages[max(0, number - 1) : number + 2]
            yield from ((other.time, other.until) for other in beside if other.is_skimmed)


def _reads_as_stars(line: OcrLine) -> bool:
    return 2 * sum(map(line.text.count, _STARS)) >= len(line.text)


def _is_among(stars: set[Box], line: OcrLine, aspect: float) -> bool:
    """Say whether a line is stars too, which the recogniser often takes for Chinese characters."""
    across = aspect * width(line.box)
    if not 0 < len(line.text.replace(" ", "")) <= _MAX_STARS:
        return False
    return across <= _STAR_ASPECT * height(line.box) and any(
        min(aspect * shared_width(line.box, star), shared_height(line.box, star)) >= -across
        for star in stars
    )


def _counts_as_unread(line: OcrLine, page: OcrPage, others: list[OcrPage]) -> bool:
    """Say whether a partly read line is lost text, and not noise or a title that is fading in."""
    is_long = _is_long(line, page.aspect)
    if not (is_long or _MIN_HEIGHT <= height(line.box) <= _MAX_HEIGHT):
        return False
    if is_long and (line.is_well_read or not line.text):
        return True
    there = [seen for other in others for seen in other.lines if same_place(line.box, seen.box)]
    read = (seen.text for seen in there if seen.is_clear_text and not seen.is_partial)
    if any(resembles(line.text, text) for text in read):
        return False
    return any(same_place(line.box, seen.box) for other in others for seen in other.partial)


@lru_cache(4096)
def normalised(text: str) -> str:
    """Normalise text for comparison: drop case, accents, spaces, punctuation and clock times."""
    plain = unicodedata.normalize("NFKD", CLOCK.sub("", text)).casefold()
    return "".join(filter(str.isalnum, plain)).translate(_LOOKALIKES)


def resembles(one: str, other: str) -> bool:
    return Levenshtein.normalized_similarity(normalised(one), normalised(other)) >= _MIN_SIMILARITY


def says_the_same(one: str, other: str) -> bool:
    """Say whether two readings differ only by a misread letter or two, and in no number."""
    slips = Levenshtein.distance(normalised(one), normalised(other), score_cutoff=_MAX_SLIPS)
    is_close = slips <= min(_MAX_SLIPS, len(normalised(one)) // 6)
    return not slips or (is_close and _digits(one) == _digits(other))


def is_part(one: str, other: str) -> bool:
    """Say whether `one` is part of `other`, with its numbers whole: 1 is no part of 10."""
    numbers = set(_NUMBER.findall(other))
    return normalised(one) in normalised(other) and numbers.issuperset(_NUMBER.findall(one))


def _digits(text: str) -> str:
    return "".join(_NUMBER.findall(CLOCK.sub("", text)))
