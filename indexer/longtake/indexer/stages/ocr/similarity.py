"""Compares two OCR readings, allowing for the mistakes that OCR makes."""

import re
import unicodedata
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

CLOCK = re.compile(r"\d{1,3}(?:\s?[:\uff1a]\s?\d\d){1,3}(?!\d)(?:\s?[ap]\.?m\b\.?)?", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_LOOKALIKES = str.maketrans("oil", "011")
_MIN_SIMILARITY = 0.8
_MAX_SLIPS = 2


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
