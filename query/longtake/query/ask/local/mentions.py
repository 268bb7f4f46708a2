"""How far the words said or written at a moment speak for each of a question's options."""

from rapidfuzz import fuzz

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words

_MIN_LIKENESS = 80
# In a shorter word, one wrong letter makes another word.
_FUZZY_LETTERS = 5
# In a list, what belongs to the question's words stands beside them.
_HALVING_WORDS = 4
_LINE_BREAK = [""] * _HALVING_WORDS


def mentions(words: str, question: str, options: dict[str, str]) -> dict[str, float]:
    """Return the share of each option that is there, going by the words that only it has."""
    said = [word for line in words.splitlines() for word in (*folded_words(line), *_LINE_BREAK)]
    asked = set(folded_words(question))
    own = {letter: set(folded_words(option)) - asked for letter, option in options.items()}
    shared = set.intersection(*own.values())
    cues = _cues(said, {word for word in asked if not is_stopword(word)})
    shares, gaps = {}, {}
    for letter, option in own.items():
        places = [_places(word, said) for word in _telling(option - shared)]
        shares[letter] = sum(map(bool, places)) / max(1, len(places))
        gaps[letter] = min((abs(a - b) for e in places for a in e for b in cues), default=0)
    nearest = min((gaps[e] for e in shares if shares[e] == max(shares.values())), default=0)
    return {
        letter: share * 0.5 ** (max(0, gaps[letter] - nearest) / _HALVING_WORDS)
        for letter, share in shares.items()
    }


def _telling(words: set[str]) -> set[str]:
    """Common words tell only in an option such as "I don't", which has no others."""
    return {word for word in words if not is_stopword(word)} or (words if len(words) > 1 else set())


def _cues(said: list[str], asked: set[str]) -> list[int]:
    return [at for word in asked for at in _places(word, said)]


def _places(word: str, said: list[str]) -> list[int]:
    fuzzy = len(word) >= _FUZZY_LETTERS and not word.isdigit()
    return [
        at
        for at, each in enumerate(said)
        if each == word or (fuzzy and fuzz.ratio(word, each, score_cutoff=_MIN_LIKENESS))
    ]
