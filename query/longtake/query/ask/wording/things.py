"""The things that an English question takes for granted, such as "the rabbit's scarf"."""

import re
from itertools import takewhile

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words

# These are about the asking, or about footage of any kind.
_OF_ANY_QUESTION = """colour colours color colors kind kinds type types sort many much often times
total number name names called video videos footage clip clips stream film movie broadcast scene
scenes shot shots screen frame picture moment happen happens happening happened going show shows
shown showing see seen visible appear appears appearing describe tell summarise summarize main
first last next right start end beginning thing things something anything someone somebody anyone
anybody one whats whos please camera view course order sequence others rest earliest latest left
top bottom middle edge edges side leftmost rightmost give provide write explain list say says said
summary summaries overview recap synopsis outline gist topic topics subject theme themes idea ideas
point points brief briefly quick general overall whole entire content contents story plot
description highlights events important mainly recording programme program episode could would"""
_IDLE = frozenset(_OF_ANY_QUESTION.split())
# In "the key points" and "a short summary", but not in "the key" or "the short man".
_OF_THE_REPLY = re.compile(r"\b(?:key|short) (?=\w)", re.IGNORECASE)
DETERMINERS = ("the", "a", "an", "his", "her", "its", "their")
# Other languages have "a", "an", "her" and "was" too.
_OF_ENGLISH = """the what whats which who whos whom whose why how where when is are does did can
has have were this that there his their its of with and describe tell show find"""
_ENGLISH = frozenset(_OF_ENGLISH.split())
_AUXILIARIES = frozenset({"do", "does", "did", "can", "could", "will", "would", "should"})
# Common verbs that are seldom the name of a thing.
_ACTIONS = """arrive ask begin bring buy carry catch chase choose climb come cry decide eat enter
fall feel find follow get give go grab happen hear hide hit hold jump keep kick know laugh leave lie
live look lose make mean meet mention move need pick play pull push put reach react read run say
see sing sit sleep speak stand stay swim take talk tell think throw try turn use wait walk want wear
win"""
_VERBS = frozenset(_ACTIONS.split())
_ENDING = re.compile(r"(?:ing|ed|e?s)$")
_PIECE = re.compile(r"[\w'\u2019-]+|[^\w\s]")


def things_in(question: str) -> list[str]:
    pieces = _PIECE.findall(question)
    if _ENGLISH.isdisjoint(re.sub("['\u2019]", "", each.lower()) for each in pieces):
        return []
    openings = (at for at, piece in enumerate(pieces) if piece.lower() in DETERMINERS)
    runs = (" ".join(filter(_tells, _noun_phrase(pieces, at))) for at in openings)
    # No picture shows a name.
    return list(dict.fromkeys(each for each in runs if each and not each.istitle()))


def has_subject(question: str) -> bool:
    """One such as "What happens in this video?" has none, and so suits any footage."""
    return any(map(_tells, _PIECE.findall(_OF_THE_REPLY.sub("", question))))


def _noun_phrase(pieces: list[str], at: int) -> list[str]:
    """Return the words after a determiner, up to their verb."""
    run = list(takewhile(_is_content, pieces[at + 1 :]))
    for length, word in enumerate(run[1:], 1):
        if _is_verb(word.lower()):
            return run[:length]
    # In "does the rabbit sniff the air", only the last of them can be the verb.
    is_subject = at > 0 and pieces[at - 1].lower() in _AUXILIARIES
    following = "".join(pieces[at + 1 + len(run) :][:1]).lower()
    return run[:-1] if is_subject and run[1:] and following in ("", "?", *DETERMINERS) else run


def _is_verb(word: str) -> bool:
    stem = _ENDING.sub("", word)
    undoubled = re.sub(r"(.)\1$", r"\1", stem)
    return not _VERBS.isdisjoint({word, stem, f"{stem}e", undoubled, re.sub("i$", "y", stem)})


def _is_content(piece: str) -> bool:
    return not all(map(is_stopword, folded_words(piece)))


def _tells(piece: str) -> bool:
    return any(word not in _IDLE and not is_stopword(word) for word in folded_words(piece))
