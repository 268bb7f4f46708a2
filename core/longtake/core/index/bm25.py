"""BM25 as a sparse dot product of a document's term frequencies and a query's IDF weights."""

import math
import re
import unicodedata
from functools import cache

from qdrant_edge import Bm25, Bm25Config, StopwordsSet, TokenizerType

Terms = dict[int, float]

# A caption, or a scene's speech, is about this many words. It is fixed so that a text's weights
# depend on no other text.
TYPICAL_WORDS = 40.0
# Weights are multiples of these, so that float32 adds their products exactly in any order.
FREQUENCY_STEP = 1 / 256
IDF_STEP = 1 / 128
MIN_SCORE = FREQUENCY_STEP * IDF_STEP

_KANA_OR_HAN = re.compile("[\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff]+")


def document_terms(text: str) -> Terms:
    vector = _bm25().embed_document(_with_cjk_bigrams(text, with_single_characters=True))
    weights = (_quantised(value, FREQUENCY_STEP) for value in vector.values)
    return dict(zip(vector.indices, weights, strict=True))


def query_terms(text: str) -> list[int]:
    return _bm25().embed_query(_with_cjk_bigrams(text, with_single_characters=False)).indices


def is_stopword(word: str) -> bool:
    """Say whether a case-folded word is an English stop word, such as an article or a pronoun."""
    return not _english().embed_query(word).indices


def idf(texts_with_term: int, texts: int) -> float:
    """Return a term's inverse document frequency, in the form that is always positive."""
    return _quantised(math.log((texts + 1) / (texts_with_term + 0.5)), IDF_STEP)


def _quantised(weight: float, step: float) -> float:
    return max(1, round(weight / step)) * step


def _with_cjk_bigrams(text: str, *, with_single_characters: bool) -> str:
    """Rewrite Japanese and Chinese as overlapping pairs of characters, each an ASCII word.

    The tokenizer guesses the language of each text. It takes a lone word in kanji for Chinese,
    and so cuts it differently from the same word inside a Japanese sentence.
    """

    def pairs(found: re.Match[str]) -> str:
        run = found.group()
        pieces = [run[at : at + 2] for at in range(len(run) - 1)]
        if with_single_characters or not pieces:
            pieces += run
        return "".join(f" u{piece.encode().hex()}0 " for piece in pieces)

    without_surrogates = text.encode(errors="replace").decode()
    return _KANA_OR_HAN.sub(pairs, unicodedata.normalize("NFKC", without_surrogates))


@cache
def _english() -> Bm25:
    return Bm25(Bm25Config(language="english"))


@cache
def _bm25() -> Bm25:
    return Bm25(
        Bm25Config(
            avg_len=TYPICAL_WORDS,
            tokenizer=TokenizerType.Multilingual,
            ascii_folding=True,
            stopwords=StopwordsSet(),
        )
    )


def stems(text: str) -> frozenset[int]:
    """Return a hash of the stem of each English word that is not a stop word."""
    return frozenset(_english().embed_query(text).indices)
