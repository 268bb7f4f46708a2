"""Scores a passage by how many of a query's words it has, in any order and loosely spelt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rapidfuzz import fuzz, process

from longtake.core.index.bm25 import is_stopword
from longtake.core.ranges import Range
from longtake.core.text.folding import folded_words
from longtake.query.search.parsing import ParsedQuery
from longtake.query.search.passages import SearchPassage

_COMMON_WEIGHT = 0.2
_SHORT_WEIGHT = 0.5
# In a shorter word, one wrong letter makes another word.
_FUZZY_LETTERS = 5
_MIN_SIMILARITY = 80
# A shorter word can never reach that similarity with a word of `_FUZZY_LETTERS` letters.
_MIN_LETTERS = 4
# A passage with this share of the query is as likely as not to be what was meant.
_EVEN_SHARE = 0.7
_POINTS_FOR_SHARE = 8.0
_POINTS_PER_WORD = 1.0
_POINTS_PER_PAIR = 0.7
_MAX_WORDS = 5
_MAX_PAIRS = 4


@dataclass(frozen=True)
class WordMatch:
    points: float
    positions: list[int]
    """The matched words' positions in the passage, without stopwords unless only they matched."""
    is_whole: bool = False
    """Whether the passage itself has all of the query's words, other than stopwords."""


class WordMatcher:
    """Scores how many of a query's words a passage has, allowing for misheard or misread ones."""

    def __init__(self, query: ParsedQuery) -> None:
        self._words = folded_words(query.subject)
        self._weights = {word: _weight(word) for word in self._words}
        self._fuzzy = {
            word for word in self._words if len(word) >= _MIN_LETTERS and not word.isdigit()
        }
        self._optional = query.framing
        self._is_all_common = all(map(is_stopword, self._words))

    def match_in(
        self, passage: SearchPassage, span: Range, others: Sequence[SearchPassage] = ()
    ) -> WordMatch | None:
        """Score a passage's words in a span. Those outside it, or beside it, only add to them."""
        own, words = passage.own_positions_in(span), passage.words
        nearby = [*words[own.stop :], *words[: own.start]] or passage.words_beside(others)
        found = self._match(words[own.start : own.stop], nearby)
        return found and replace(found, positions=[own.start + at for at in found.positions])

    def _match(self, words: Sequence[str], nearby: Sequence[str]) -> WordMatch | None:
        """Score a passage's words against the query. `nearby` words add only if some match."""
        own = self._locate(words)
        distinctive = [at for word, (_, at) in own.items() if self._weights[word] > _COMMON_WEIGHT]
        if not (distinctive or (own and self._is_all_common)):
            return None
        credit = {word: 0.8 * share for word, (share, _) in self._locate(nearby).items()}
        credit |= {word: max(share, credit.get(word, 0)) for word, (share, _) in own.items()}
        matched = sum(self._weights[word] * share for word, share in credit.items())
        absent = self._optional - credit.keys()
        asked = sum(weight for word, weight in self._weights.items() if word not in absent)
        in_order = set(pairwise([*nearby, *words]))
        pairs = sum(
            (self._weights[first] + self._weights[second]) / 2
            for first, second in set(pairwise(self._words)) & in_order
        )
        points = (
            _POINTS_FOR_SHARE * (matched / asked - _EVEN_SHARE)
            + _POINTS_PER_WORD * (min(matched, _MAX_WORDS) - 1)
            + _POINTS_PER_PAIR * min(pairs, _MAX_PAIRS)
        )
        lacking = self._weights.keys() - own.keys() - self._optional
        is_whole = all(map(is_stopword, lacking))
        return WordMatch(points, sorted(distinctive or [at for _, at in own.values()]), is_whole)

    def _locate(self, words: Sequence[str]) -> dict[str, tuple[float, int]]:
        """Map each query word that is in `words` to its similarity, from 0 to 1, and position."""
        if not words:
            return {}
        # A compound may be written as one word or as two, on either side.
        positions = {first + second: at for at, (first, second) in enumerate(pairwise(words))}
        positions |= {word: at for at, word in reversed(list(enumerate(words)))}
        found = {}
        for word in self._weights:
            if word in positions:
                found[word] = (1.0, positions[word])
            elif word in self._fuzzy and (near := _nearest(word, words, positions)):
                found[word] = near
        for first, second in pairwise(self._words):
            if len(joined := first + second) >= _FUZZY_LETTERS and joined in words:
                found[first] = found[second] = (1.0, positions[joined])
        return found


def _nearest(
    word: str, words: Sequence[str], positions: dict[str, int]
) -> tuple[float, int] | None:
    best = process.extractOne(word, words, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    if best and max(len(word), len(best[0])) >= _FUZZY_LETTERS:
        return (best[1] / 100) ** 2, positions[best[0]]
    return None


def _weight(word: str) -> float:
    if is_stopword(word):
        return _COMMON_WEIGHT
    return _SHORT_WEIGHT if len(word) <= 2 and not word.isdigit() else 1.0
