"""When two readings are of the same words, and two boxes of the same place."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from longtake.core.schema.base import Box

CLOCK = re.compile(r"\d{1,3}(?:\s?[:\uff1a]\s?\d\d){1,3}(?!\d)(?:\s?[ap]\.?m\b\.?)?", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_LOOKALIKES = str.maketrans("oil", "011")
_MIN_SIMILARITY = 0.8
_MAX_SLIPS = 2


@lru_cache(4096)
def gist(text: str) -> str:
    """Drop what a reader gets wrong most often (case, accents, spaces, marks), and clocks."""
    plain = unicodedata.normalize("NFKD", CLOCK.sub("", text)).casefold()
    return "".join(filter(str.isalnum, plain)).translate(_LOOKALIKES)


def resembles(one: str, other: str) -> bool:
    return Levenshtein.normalized_similarity(gist(one), gist(other)) >= _MIN_SIMILARITY


def says_the_same(one: str, other: str) -> bool:
    """Allow for misread letters, but not for another number."""
    slips = Levenshtein.distance(gist(one), gist(other), score_cutoff=_MAX_SLIPS)
    is_close = slips <= min(_MAX_SLIPS, len(gist(one)) // 6)
    return not slips or (is_close and _digits(one) == _digits(other))


def is_part(one: str, other: str) -> bool:
    """Say whether one is the other cut short, as by typing or a lost word. 1 is no part of 10."""
    numbers = set(_NUMBER.findall(other))
    return gist(one) in gist(other) and numbers.issuperset(_NUMBER.findall(one))


def _digits(text: str) -> str:
    return "".join(_NUMBER.findall(CLOCK.sub("", text)))


def width(box: Box) -> float:
    return box[2] - box[0]


def height(box: Box) -> float:
    return box[3] - box[1]


def raised(box: Box, rise: float) -> Box:
    return box[0], box[1] - rise, box[2], box[3] - rise


def shared_width(one: Box, other: Box) -> float:
    """Negative for the gap between them."""
    return min(one[2], other[2]) - max(one[0], other[0])


def shared_height(one: Box, other: Box) -> float:
    return min(one[3], other[3]) - max(one[1], other[1])


def same_row(one: Box, other: Box) -> bool:
    return shared_height(one, other) >= 0.6 * min(height(one), height(other))


def same_place(one: Box, other: Box) -> bool:
    return same_row(one, other) and shared_width(one, other) >= 0.6 * min(width(one), width(other))


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
