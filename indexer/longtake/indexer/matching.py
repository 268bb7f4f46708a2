"""Find written words among heard ones, allowing for mishearing and for what either leaves out."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from longtake.core.folding import folded
from longtake.core.speech import Word

# The share of the written words that must be heard. A translation shares names and little else.
LEAST_SHARE = 0.5
# Spellings this alike, of 100, count as part of a match: "Proog" and "Prog", "jewel" and "jewels".
_ALIKE = 75
_SAME, _NEARLY, _OTHER, _SKIPPED = 1.0, 0.45, -0.3, -0.25


class Token(NamedTuple):
    """A word as it is compared. One `Word` of a script without spaces may hold several."""

    text: str
    word: int
    """The number of its word."""
    time: float


class Match(NamedTuple):
    share: float
    pairs: list[tuple[int, int]]
    """The numbers of the written and heard tokens that agree, in order."""


def tokens_of(words: Sequence[Word]) -> list[Token]:
    return [
        Token(text, number, word.middle)
        for number, word in enumerate(words)
        for text in folded(word.text)
    ]


def best_match(written: Sequence[Token], heard: Sequence[Token], free: Container[int]) -> Match:
    """Align the written tokens with the run of `free` heard ones that suits them best.

    Of runs that suit them alike, the nearest in time is taken. This is Smith and Waterman's method.
    """
    nothing: tuple[float, tuple[tuple[int, int], ...]] = (0, ())
    best, best_rank = nothing, (0.0, 0.0)
    places = [place for place in range(len(heard)) if place in free]
    above: dict[int, tuple[float, tuple[tuple[int, int], ...]]] = {}
    for number, token in enumerate(written):
        row = {}
        for place in places:
            worth = _worth(token.text, heard[place].text)
            score, pairs = above.get(place - 1, nothing)
            cell = (score + worth, (*pairs, (number, place)) if worth > 0 else pairs)
            if worth > 0:
                rank = (round(cell[0], 2), -abs(token.time - heard[place].time))
                best, best_rank = (cell, rank) if rank > best_rank else (best, best_rank)
            for score, pairs in (above.get(place, nothing), row.get(place - 1, nothing)):
                cell = (score + _SKIPPED, pairs) if score + _SKIPPED > cell[0] else cell
            if cell[0] > 0:
                row[place] = cell
        above = row
    agreed = sum(_worth(written[one].text, heard[other].text) for one, other in best[1])
    return Match(agreed / max(1, len(written)), list(best[1]))


def _worth(written: str, heard: str) -> float:
    if written == heard:
        return _SAME
    return _NEARLY if ratio(written, heard, score_cutoff=_ALIKE) else _OTHER
