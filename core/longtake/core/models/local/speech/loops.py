"""Finds where Whisper has repeated itself, or has written words that take no time to say."""

import re
from collections.abc import Sequence
from itertools import groupby

from longtake.core.schema.speech import Word

# A phrase three times running, a word four times, or a few letters eight times.
_REPEATS = re.compile(r"(.{10,100}?)\1\1|( \S+)\2{3}|([^\W\d]{1,9}?)\3{7}", re.IGNORECASE)
_SHORTEST_LOOP_TOKENS = 8
# Alignment gives a short word no time now and then, but not this many in a row.
_INSTANT_SECONDS, _FEWEST_INSTANT_WORDS = 0.03, 3


def has_repeats(text: str) -> bool:
    """Say whether a text may be a loop. People repeat themselves too, so it is no proof."""
    return bool(_REPEATS.search(text))


def loop_start(tokens: Sequence[int]) -> int | None:
    """Return where the cycle starts that these tokens end in, or None if they end in none."""
    starts = []
    for period in range(1, len(tokens) // 2 + 1):
        start = len(tokens) - period
        while start and tokens[start - 1] == tokens[start - 1 + period]:
            start -= 1
        if len(tokens) - start >= max(2 * period, _SHORTEST_LOOP_TOKENS):
            starts.append(start)
    return min(starts, default=None)


def without_instant_words(words: list[Word]) -> list[Word]:
    """Drop each run of words that have no time in the sound, as an invented phrase has not."""
    kept: list[Word] = []
    for is_instant, group in groupby(words, lambda word: word.end - word.start < _INSTANT_SECONDS):
        run = list(group)
        if not (is_instant and len(run) >= _FEWEST_INSTANT_WORDS):
            kept += run
    return kept
