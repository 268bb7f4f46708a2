"""Finds the things that an English question assumes to be in the picture."""

import re
from itertools import takewhile

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import POSSESSIVE, folded_words

# Words that describe the request, or would suit any footage.
_GENERIC_WORDS = """colour colours color colors kind kinds type types sort many much often times
total number name names called video videos footage clip clips stream film movie broadcast scene
scenes shot shots screen frame picture moment happen happens happening happened going show shows
shown showing see seen visible appear appears appearing describe tell summarise summarize main
first last next right start end beginning thing things something anything someone somebody anyone
anybody one whats whos please camera view course order sequence others rest earliest latest left
top bottom middle edge edges side leftmost rightmost give provide write explain list say says said
summary summaries overview recap synopsis outline gist topic topics subject theme themes idea ideas
point points brief briefly quick general overall whole entire content contents story plot
description highlights events important mainly recording programme program episode could would
front back background foreground air weather shape direction opposite real key short"""
_GENERIC = frozenset(_GENERIC_WORDS.split())
_DEFINITE = ("the", "his", "her", "its", "their")
_DETERMINERS = (*_DEFINITE, "a", "an", "what", "which")
_AUXILIARIES = frozenset({"do", "does", "did", "can", "could", "will", "would", "should"})
_RELATIVES = frozenset({"that", "which", "whom", "when", "while", "as", "where"})
# These end a noun phrase, and are not among the index's stop words.
_LINKS = frozenset(
    {"across", "along", "around", "behind", "beside", "inside", "like", "made", "near", "next"}
    | {"onto", "outside", "past", "seen", "shown", "towards"}
)
# Common verbs that are seldom the name of a thing.
_ACTIONS = """appear arrive ask begin bring buy carry catch chase choose climb come cry decide eat
enter fall feel find follow get give go grab hang happen hear hide hit hold jump keep kick know
laugh leave lie live look lose make mean meet mention move need pick play pull push put reach react
read run say see sing sit sleep speak stand stay swim take talk tell think throw try turn use wait
walk want wear win"""
_VERBS = frozenset(_ACTIONS.split())
_ENDING = re.compile(r"(?:ing|ed|e?s)$")
_TOKEN = re.compile(r"[\w'\u2019-]+|[^\w\s]")


def things_in(question: str, *, only_definite: bool = False) -> list[str]:
    """Return the things that a question assumes: "the dog's lead" gives a dog and a lead."""
    tokens = _TOKEN.findall(question)
    determiners = _DEFINITE if only_definite else _DETERMINERS
    openings = (at for at, token in enumerate(tokens) if token.lower() in determiners)
    phrases = (" ".join(filter(_is_specific, _noun_phrase(tokens, at))) for at in openings)
    parts = (part for phrase in phrases for part in re.split(r"['\u2019]s\b ?", phrase))
    # Proper names are left out, since no picture shows a name.
    return list(dict.fromkeys(part for part in parts if part and not part.istitle()))


def with_article(thing: str) -> str:
    if re.search(r"[^su]s$|\b(?:people|children|w?o?men)$", thing):
        return thing
    return f"an {thing}" if thing[0] in "aeiou" else f"a {thing}"


def has_subject(question: str) -> bool:
    """Say whether a question names anything specific. "What happens in this video?" does not."""
    return any(map(_is_specific, _TOKEN.findall(question)))


def _noun_phrase(tokens: list[str], at: int) -> list[str]:
    """Return the noun phrase that follows the determiner at index `at`."""
    run = list(takewhile(_is_content, tokens[at + 1 :]))
    following = "".join(tokens[at + 1 + len(run) :][:1]).lower()
    if tokens[at].lower() in ("what", "which"):
        # "What fruit is it?" assumes a fruit, but the word after "what" may also be a verb.
        return run if following in ("is", "are", *_AUXILIARIES) else []
    for length, word in enumerate(run[1:], 1):
        is_owned = POSSESSIVE.search(run[length - 1])
        if not is_owned and (_is_verb(word.lower()) or _is_participle(word, run[length + 1 :])):
            return run[:length]
    # In "does the rabbit sniff the air", only the last of them can be the verb.
    before = tokens[at - 1].lower() if at else ""
    is_subject = before in _AUXILIARIES | _RELATIVES or (at == 1 and before in ("is", "are"))
    return run[:-1] if is_subject and run[1:] and following in ("", "?", *_DETERMINERS) else run


def _is_participle(word: str, after: list[str]) -> bool:
    """Say whether a word ends its phrase as "cooking" ends "the chef cooking"."""
    return not after and bool(re.search(r"[aeiouy]\w*(?<!build)(?<!paint)ing$", word))


def _is_verb(word: str) -> bool:
    stem = _ENDING.sub("", word)
    undoubled = re.sub(r"(.)\1$", r"\1", stem)
    return not _VERBS.isdisjoint({word, stem, f"{stem}e", undoubled, re.sub("i$", "y", stem)})


def _is_content(token: str) -> bool:
    return token.lower() not in _LINKS and not all(map(is_stopword, folded_words(token)))


def _is_specific(token: str) -> bool:
    return any(word not in _GENERIC and not is_stopword(word) for word in folded_words(token))
