"""Aligns subtitle words with transcribed words, allowing for errors and omissions in either."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from longtake.core.schema.speech import Word
from longtake.core.text.folding import folded_words
from longtake.indexer.stages.speech.phrases import runs_on

# A phrase can be matched far from its cue's time if it has this many words and this share agree.
SHORTEST_SURE, FAR_SHARE = 3, 0.7
_LONGEST_PAUSE_SECONDS = 4
# Spellings this similar, out of 100, partly match: "Proog" and "Prog", "jewel" and "jewels".
_ALIKE = 75
_SAME, _NEARLY, _OTHER, _SKIPPED = 1.0, 0.45, -0.3, -0.25
# Crossing a sentence's edge costs more, or a last "in" would be taken from the next sentence.
_EDGE = -0.6

_Cell = tuple[float, tuple[tuple[int, int], ...]]
"""A cell of the alignment table: the score so far, and the (written, heard) pairs matched."""


class AlignmentToken(NamedTuple):
    """A normalised word, for comparison. In a script without spaces, a `Word` gives several."""

    text: str
    word: int
    """The position, in the list of words, of the word that the token comes from."""
    start: float
    end: float
    is_edge: bool
    """The token's word is next to a full stop or a long pause."""

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


class Alignment(NamedTuple):
    share: float
    pairs: list[tuple[int, int]]
    """The positions of each subtitle token and the transcribed token that it matches, in order."""


def tokens_of(words: Sequence[Word]) -> list[AlignmentToken]:
    tokens = []
    breaks = [False, *(not runs_on([one], [other]) for one, other in pairwise(words)), False]
    for number, word in enumerate(words):
        texts, is_edge = folded_words(word.text), any(breaks[number : number + 2])
        for place, text in enumerate(texts):
            step = (word.end - word.start) / len(texts)
            start = word.start + place * step
            tokens.append(AlignmentToken(text, number, start, start + step, is_edge))
    return tokens


def align(
    written: Sequence[AlignmentToken], heard: Sequence[AlignmentToken], free: Iterable[int]
) -> Alignment:
    """Align the written tokens with the best run of heard ones, by Smith-Waterman local alignment.

    Only the heard tokens whose numbers are in `free` are used. The nearest in time wins a tie.
    """
    nothing: _Cell = (0, ())
    best, best_rank = nothing, (0.0, 0.0)
    places = sorted(free)
    above: dict[int, _Cell] = {}
    for number, token in enumerate(written):
        row: dict[int, _Cell] = {}
        for place in places:
            gain = _pair_score(token.text, heard[place].text)
            is_close = heard[place].start - heard[place - 1].end < _LONGEST_PAUSE_SECONDS
            before = place - 1 if is_close else -1
            score, pairs = above.get(before, nothing)
            edge = _EDGE * heard[place].is_edge
            cell = (score + gain + edge, pairs)
            if gain > 0:
                cell = (score + gain, (*pairs, (number, place)))
                rank = (round(cell[0], 2), -abs(token.middle - heard[place].middle))
                best, best_rank = (cell, rank) if rank > best_rank else (best, best_rank)
            skips = (
                (above.get(place, nothing), _SKIPPED),
                (row.get(before, nothing), _SKIPPED + edge),
            )
            for (score, pairs), cost in skips:
                cell = (score + cost, pairs) if score + cost > cell[0] else cell
            if cell[0] > 0:
                row[place] = cell
        above = row
    agreed = sum(_pair_score(written[one].text, heard[other].text) for one, other in best[1])
    return Alignment(agreed / max(1, len(written)), list(best[1]))


def _pair_score(written: str, heard: str) -> float:
    if written == heard:
        return _SAME
    return _NEARLY if ratio(written, heard, score_cutoff=_ALIKE) else _OTHER
