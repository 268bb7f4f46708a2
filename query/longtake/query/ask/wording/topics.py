"""Finds what an English question is about: its keywords, answer type and assumptions."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

from longtake.core.index.bm25 import is_stopword, stems
from longtake.core.text.folding import folded_words
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.spoken import asks_what_is_said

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
description highlights events important mainly recording programme program episode could would"""
_GENERIC = frozenset(_GENERIC_WORDS.split())
# As in "the key points" or "a short summary", where the word does not describe the footage.
_DESCRIBES_THE_REPLY = regex(r"\b(?:key|short) (?=\w)")
_DETERMINERS = ("the", "a", "an", "his", "her", "its", "their")
# Words that mark a question as English. Other languages have "a", "an", "her" and "was" too.
_ENGLISH_WORDS = """the what whats which who whos whom whose why how where when is are does did can
has have were this that there his their its of with and describe tell show find"""
_ENGLISH = frozenset(_ENGLISH_WORDS.split())
_AUXILIARIES = frozenset({"do", "does", "did", "can", "could", "will", "would", "should"})
# Common verbs that are seldom the name of a thing.
_ACTIONS = """arrive ask begin bring buy carry catch chase choose climb come cry decide eat enter
fall feel find follow get give go grab happen hear hide hit hold jump keep kick know laugh leave lie
live look lose make mean meet mention move need pick play pull push put reach react read run say
see sing sit sleep speak stand stay swim take talk tell think throw try turn use wait walk want wear
win"""
_VERBS = frozenset(_ACTIONS.split())
_ENDING = re.compile(r"(?:ing|ed|e?s)$")
_TOKEN = re.compile(r"[\w'\u2019-]+|[^\w\s]")
# Words that an answering sentence need not have: a speaker says "I", and not "the woman".
_FRAMING_WORDS = """man men woman women boy girl person people someone somebody anyone anybody guy
lady speaker narrator presenter host reporter guest character video clip footage film stream
recording according currently moment present nowadays today right say says said saying tell tells
told mention mentions mentioned talk talks talking speak speaks spoken discuss discussed discusses
discussing written write text screen slide title caption sign headline shown many much long often
kind sort type called please would could"""
_FRAMING = frozenset(_FRAMING_WORDS.split())
# Captures the "company" of "which company", a word that the answer need not repeat.
_SOUGHT = regex(
    r"\b(?:which|what|whose) (?:(?:kind|sort|type) of )?"
    r"((?:\w+ ){1,2}?)(?=(?:is|are|was|were|do|does|did|has|have|had|will|would|can)\b)"
)
_VISUAL = regex(
    r"\b(?:doing|wear(?:s|ing)?|dressed|holding|look(?:s|ed)? like|happen(?:s|ing)|going on|visible"
    r"|seen|appears?|background|foreground|(?:on|to) the (?:left|right))\b"
    r"|^\W*(?:(?:is|are) there|describe|who (?:says|said|shouts|asks|speaks))\b"
)
_NUMBER = (
    r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty"
    r"|forty|fifty|sixty|seventy|eighty|ninety|hundreds?|thousands?|[mb]illions?|dozens?|half|none"
    r"|once|twice|free)\b"
)
_TIME = (
    r"\b(?:\w*days?|tonight|tomorrow|morning|afternoon|evening|night|noon|midnight|weeks?|weekend"
    r"|months?|years?|hours?|minutes?|january|february|march|april|may|june|july|august"
    r"|\w+[eo]m?ber|spring|summer|autumn|winter|after|before|when|soon|ago|daily|weekly)\b"
)
_PLACE = (
    r"\b(?:in|inside|into|at|on|onto|to|from|by|near|under|over|behind|beside|between|across|along"
    r"|outside|for|home|abroad|upstairs|downstairs|north|south|east|west)\b"
)
_COLOUR = (
    r"\b(?:red|green|blue|yellow|white|black|gr[ae]y|brown|orange|pink|purple|gold(?:en)?|silver)\b"
)
_ANSWER_TYPES = [
    (regex(asked), regex(given))
    for asked, given in (
        (r"\bcolou?rs?\b", _COLOUR),
        (r"\bhow (?:many|much|old|far|tall|high)\b|\bwhat (?:number|temperature)\b", _NUMBER),
        (
            r"^\W*when\b|\bwhat (?:time|day|year|date)\b|\bhow (?:long|often)\b",
            f"{_NUMBER}|{_TIME}",
        ),
        (r"^\W*where\b", _PLACE),
    )
]
_PARTICIPLE = regex(r" \w+(?:ed|ing)$")
_WHY = regex(r"^\W*(?:why|how come)\b")
_REASON = regex(r"\b(?:because|since|so|due to|owing to|thanks to|in order to|reason)\b")
_YES_OR_NO = regex(r"^\W*(?:is|are|was|were|do|does|did|has|have|had|will|can)\b")


@dataclass(frozen=True)
class Topic:
    """A question's keywords, with tests of whether a sentence answers it."""

    question: str
    words: list[str]
    is_visual: bool

    @property
    def is_one_noun(self) -> bool:
        """Whether the only keyword is a noun, such as "table", that may be named in passing."""
        named = (
            word for before, word in pairwise(folded_words(self.question)) if before in _DETERMINERS
        )
        return len(self.words) == 1 and self.words[0] in named

    def share_in(self, sentence: str) -> float:
        """Return the share of the keywords that a sentence has."""
        said = stems(" ".join(folded_words(sentence)))
        return sum(stems(word) <= said for word in self.words) / max(1, len(self.words))

    def has_things(self, sentence: str) -> bool:
        """Say whether a sentence mentions every thing in the question, such as "the school"."""
        things = (new_stems(_PARTICIPLE.sub("", thing), "") for thing in things_in(self.question))
        return all(not thing or thing & new_stems(sentence, "") for thing in things)

    def has_answer_type(self, sentence: str) -> bool:
        """Say whether a sentence has the colour, number, time or place that is asked for."""
        asked = set(folded_words(self.question))
        new = " ".join(
            word for word in folded_words(sentence) if word not in asked or is_stopword(word)
        )
        return all(given.search(new) for kind, given in _ANSWER_TYPES if kind.search(self.question))

    def is_answered_by(self, sentence: str) -> bool:
        """Say whether a sentence states something new and, if asked "why", gives a reason."""
        if sentence.rstrip().endswith("?") or (
            _WHY.search(self.question) and not _REASON.search(sentence)
        ):
            return False
        return bool(_YES_OR_NO.search(self.question) or new_stems(sentence, self.question))


def topic_of(question: str) -> Topic:
    sought = set(folded_words(found[1])) if (found := _SOUGHT.search(question)) else set()
    words = _keywords(question)
    is_visual = bool(_VISUAL.search(question)) and not asks_what_is_said(question)
    return Topic(question, [word for word in words if word not in sought] or words, is_visual)


def new_stems(text: str, question: str) -> frozenset[int]:
    """Return the stems of a text's keywords, less those that the question has."""
    return stems(" ".join(_keywords(text))) - stems(" ".join(folded_words(question)))


def things_in(question: str) -> list[str]:
    """Return the things that a question assumes to be there, such as "the rabbit's scarf"."""
    tokens = _TOKEN.findall(question)
    if _ENGLISH.isdisjoint(re.sub("['\u2019]", "", word.lower()) for word in tokens):
        return []
    openings = (at for at, token in enumerate(tokens) if token.lower() in _DETERMINERS)
    runs = (" ".join(filter(_is_specific, _noun_phrase(tokens, at))) for at in openings)
    # Proper names are left out, since no picture shows a name.
    return list(dict.fromkeys(run for run in runs if run and not run.istitle()))


def has_subject(question: str) -> bool:
    """Say whether a question names anything specific. "What happens in this video?" does not."""
    return any(map(_is_specific, _TOKEN.findall(_DESCRIBES_THE_REPLY.sub("", question))))


def _keywords(text: str) -> list[str]:
    words = (word for word in dict.fromkeys(folded_words(text)) if not is_stopword(word))
    return [word for word in words if _FRAMING.isdisjoint({word, word.removesuffix("s")})]


def _noun_phrase(tokens: list[str], at: int) -> list[str]:
    """Return the noun phrase that follows the determiner at index `at`."""
    run = list(takewhile(_is_content, tokens[at + 1 :]))
    for length, word in enumerate(run[1:], 1):
        if _is_verb(word.lower()):
            return run[:length]
    # In "does the rabbit sniff the air", only the last of them can be the verb.
    is_subject = at > 0 and tokens[at - 1].lower() in _AUXILIARIES
    following = "".join(tokens[at + 1 + len(run) :][:1]).lower()
    return run[:-1] if is_subject and run[1:] and following in ("", "?", *_DETERMINERS) else run


def _is_verb(word: str) -> bool:
    stem = _ENDING.sub("", word)
    undoubled = re.sub(r"(.)\1$", r"\1", stem)
    return not _VERBS.isdisjoint({word, stem, f"{stem}e", undoubled, re.sub("i$", "y", stem)})


def _is_content(token: str) -> bool:
    return not all(map(is_stopword, folded_words(token)))


def _is_specific(token: str) -> bool:
    return any(word not in _GENERIC and not is_stopword(word) for word in folded_words(token))
