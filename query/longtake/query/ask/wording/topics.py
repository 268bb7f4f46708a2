"""Finds the keywords of an English question or answer."""

from longtake.core.index.bm25 import is_stopword, stems
from longtake.core.text.folding import folded_words

# Words that an answering sentence need not have: a speaker says "I", and not "the woman".
_FRAMING_WORDS = """man men woman women boy girl person people someone somebody anyone anybody guy
lady speaker narrator presenter host reporter guest character video clip footage film stream
recording according currently moment present nowadays today right say says said saying tell tells
told mention mentions mentioned talk talks talking speak speaks spoken discuss discussed discusses
discussing written write text screen slide title caption sign headline shown many much long often
kind sort type called please would could"""
_FRAMING = frozenset(_FRAMING_WORDS.split())


def new_stems(text: str, question: str) -> frozenset[int]:
    """Return the stems of a text's keywords, less those that the question has."""
    return stems(" ".join(keywords(text))) - stems(" ".join(folded_words(question)))


def keywords(text: str) -> list[str]:
    words = (word for word in dict.fromkeys(folded_words(text)) if not is_stopword(word))
    return [word for word in words if _FRAMING.isdisjoint({word, word.removesuffix("s")})]
