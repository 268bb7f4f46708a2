"""What a sentence must hold to answer an English question: its topic, and the kind of answer."""

import re
from dataclasses import dataclass
from itertools import pairwise

from longtake.core.index.bm25 import is_stopword, stems
from longtake.core.text.folding import folded_words
from longtake.query.ask.wording.spoken import asks_what_is_said
from longtake.query.ask.wording.things import DETERMINERS, things_in


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# Speakers say "I", and nobody says "according to the video".
_OF_THE_ASKING = """man men woman women boy girl person people someone somebody anyone anybody guy
lady speaker narrator presenter host reporter guest character video clip footage film stream
recording according currently moment present nowadays today right say says said saying tell tells
told mention mentions mentioned talk talks talking speak speaks spoken discuss discussed discusses
discussing written write text screen slide title caption sign headline shown many much long often
kind sort type called please would could"""
_IDLE = frozenset(_OF_THE_ASKING.split())
# An answer stands in for the "company" of "which company", and need not repeat it.
_SOUGHT = _pattern(
    r"\b(?:which|what|whose) (?:(?:kind|sort|type) of )?"
    r"((?:\w+ ){1,2}?)(?=(?:is|are|was|were|do|does|did|has|have|had|will|would|can)\b)"
)
_OF_PICTURES = _pattern(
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
_KINDS = [
    (_pattern(asked), _pattern(given))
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
_PARTICIPLE = _pattern(r" \w+(?:ed|ing)$")
_WHY = _pattern(r"^\W*(?:why|how come)\b")
_REASON = _pattern(r"\b(?:because|since|so|due to|owing to|thanks to|in order to|reason)\b")
_YES_OR_NO = _pattern(r"^\W*(?:is|are|was|were|do|does|did|has|have|had|will|can)\b")


@dataclass(frozen=True)
class Topic:
    question: str
    words: list[str]
    """What the sentence should speak of."""
    is_of_pictures: bool

    @property
    def is_mere_thing(self) -> bool:
        """A sentence may name "the table" and say nothing of what is on it."""
        named = (
            word for before, word in pairwise(folded_words(self.question)) if before in DETERMINERS
        )
        return len(self.words) == 1 and self.words[0] in named

    def share_in(self, sentence: str) -> float:
        said = stems(" ".join(folded_words(sentence)))
        return sum(stems(word) <= said for word in self.words) / max(1, len(self.words))

    def has_its_things(self, sentence: str) -> bool:
        """Say whether it names each thing that the question does, such as "the school"."""
        things = (news_in(_PARTICIPLE.sub("", each), "") for each in things_in(self.question))
        return all(not each or each & news_in(sentence, "") for each in things)

    def fits(self, sentence: str) -> bool:
        """Say whether it holds a colour for a colour, a number for a number, and so on."""
        asked = set(folded_words(self.question))
        new = " ".join(
            word for word in folded_words(sentence) if word not in asked or is_stopword(word)
        )
        return all(given.search(new) for kind, given in _KINDS if kind.search(self.question))

    def is_settled_by(self, sentence: str) -> bool:
        """Say whether it states something more than the question does, of the kind asked for."""
        if sentence.rstrip().endswith("?") or (
            _WHY.search(self.question) and not _REASON.search(sentence)
        ):
            return False
        return bool(_YES_OR_NO.search(self.question) or news_in(sentence, self.question))


def topic_of(question: str) -> Topic:
    sought = set(folded_words(found[1])) if (found := _SOUGHT.search(question)) else set()
    words = _telling(question)
    return Topic(
        question,
        [each for each in words if each not in sought] or words,
        bool(_OF_PICTURES.search(question)) and not asks_what_is_said(question),
    )


def news_in(text: str, question: str) -> frozenset[int]:
    """Return the stems of a text that the question does not have."""
    return stems(" ".join(_telling(text))) - stems(" ".join(folded_words(question)))


def _telling(text: str) -> list[str]:
    return [e for e in dict.fromkeys(folded_words(text)) if not (_is_idle(e) or is_stopword(e))]


def _is_idle(word: str) -> bool:
    return word in _IDLE or word.removesuffix("s") in _IDLE
