"""Joins overlapping readings of a crawl into one text, and finds the items in it."""

import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import pairwise

BREAK = " | "
# In characters.
_MIN_OVERLAP = 6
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
    """Join pieces in the middle of what they share, since the letters at their ends are cut."""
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


def agreed(pieces: list[str]) -> list[str]:
    """Give every piece the breaks that any has, since one is missed more often than imagined."""
    for before, after in re.findall(r"(?<=([^|]{5})) \| (?=([^|]{5}))", "|".join(pieces)):
        pieces = [piece.replace(f"{before} {after}", before + BREAK + after) for piece in pieces]
    return pieces


def item_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for separator in _SEPARATOR.finditer(text):
        yield start, separator.start()
        start = separator.end()
    yield start, len(text)
