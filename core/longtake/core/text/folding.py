"""Splits text into words and folds them (drops case, accents and punctuation) for search."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"
# `\w` leaves out combining marks, and with them the vowels of Indian scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])"
_WORD = re.compile(
    rf"[{_UNSPACED}][\u3099\u309a\uff9e\uff9f]?|{_LETTER}+(?:['\u2019\u02bc]{_LETTER}+)*"
)
_PIECE = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")
# What `_WORD` finds in lower-case ASCII, much faster.
_ASCII_WORD = re.compile("[a-z0-9]+(?:'[a-z0-9]+)*")
APOSTROPHE = re.compile("['\u2019\u02bc]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f'\u2019\u02bc]")
# Letters whose stroke or ligature Unicode does not take apart.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
POSSESSIVE = re.compile("(?<=.)['\u2019\u02bc]s$", re.IGNORECASE)
# French, Italian and Catalan join these short words to the next.
_ELIDED = re.compile(
    "^(?:[cdjlmnst]|[a-z]*qu|un|(?:a|da|de|ne|su)ll)['\u2019\u02bc](?=.)", re.IGNORECASE
)


class WordToken(NamedTuple):
    word: str
    start: int
    end: int


def tokens(text: str) -> list[WordToken]:
    """Return each word of a text, without case or accents, with its start and end in the text."""
    if text.isascii():
        found = _ASCII_WORD.finditer(text.lower())
        return [WordToken(match[0].replace("'", ""), *match.span()) for match in found]
    found = _WORD.finditer(text)
    return [WordToken(word, *match.span()) for match in found if (word := _fold(match[0]))]


def folded_words(text: str) -> list[str]:
    if text.isascii() and "'" not in text:
        return _ASCII_WORD.findall(text.lower())
    return [token.word for token in tokens(text)]


def split_words(text: str) -> list[str]:
    """Split a text into words that join to give it again, each with its space and punctuation."""
    words: list[str] = []
    for piece in _PIECE.findall(text):
        if words and not (any(map(str.isalnum, piece)) and any(map(str.isalnum, words[-1]))):
            words[-1] += piece
        else:
            words.append(piece)
    return words


def token_starts(text: str) -> list[int]:
    """Return the offset in the text at which each of its words starts."""
    if text.isascii():
        return [match.start() for match in _ASCII_WORD.finditer(text.lower())]
    return [token.start for token in tokens(text)]


def word_variants(spelt: str, *, opens: bool = True, closes: bool = True) -> set[str]:
    """Return a word's folded forms, with and without an elided article or a possessive.

    The article ("l'") may be dropped if the word `opens` a phrase, and "'s" if it `closes` one.
    """
    forms = {spelt, _ELIDED.sub("", spelt)} if opens else {spelt}
    forms |= {POSSESSIVE.sub("", form) for form in forms if closes}
    return set(map(_fold, forms))


def word_tags(text: str) -> list[str]:
    """Return each word of a text in all its normalised forms, as index tags for phrase search."""
    return [word for spelt in _WORD.findall(text) for word in sorted(word_variants(spelt)) if word]


def phrase_positions(phrase: Sequence[str], words: Sequence[str]) -> Iterator[int]:
    """Yield each position in `words` at which the phrase starts."""
    for at in range(len(words) - len(phrase) + 1):
        if words[at] == phrase[0] and list(words[at : at + len(phrase)]) == list(phrase):
            yield at


# A search folds thousands of words, most of them again and again.
@lru_cache(20_000)
def _fold(word: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold()).translate(_PLAIN)
    return unicodedata.normalize("NFC", bare)
