"""How an English question asks about words that are said or written."""

import re
from dataclasses import dataclass

from longtake.core.text.folding import folded_words
from longtake.query.schemas.base import Signal

_WRITTEN = re.compile(
    r"\b(?:written|writes?|wrote|text"
    r"|(?:sign|caption|title|headline|ticker|banner|label|slide|screen)s? (?:says?|reads?))\b",
    re.IGNORECASE,
)
_SAID = re.compile(
    r"\b(?:says?|said|saying|spoken|uttered|mention(?:s|ed)?|discuss(?:es|ed|ing)?"
    r"|(?:talk|speak)(?:s|ed|ing)? about)\b",
    re.IGNORECASE,
)
_RECITAL = re.compile(
    r"^\W*what(?:['\u2019]s| (?:is|was|are|does|did|do|words))(?: \w+){0,3}?"
    r" (?:said|say|saying|spoken|written|read|text)\b|^\W*what text\b",
    re.IGNORECASE,
)
_TALK = re.compile(
    r"^\W*what\b.*\b(?:(?:talk|speak)(?:s|ed|ing)? about|discuss(?:es|ed|ing)?)\b", re.IGNORECASE
)
_QUOTATION = re.compile(r'["\u201c]([^"\u201c\u201d]+)["\u201d]')
_VERB = re.compile(
    r"(?: (?:been|being|gets?))? \b(?:says?|said|spoken|uttered|mention(?:s|ed)?|written|write)\b",
    re.IGNORECASE,
)
_OCCURS = re.compile(
    r'^(?:the )?(?:(?:word|phrase) .+|(?:name )?["\u201c].+["\u201d])'
    r"(?= (?:appear|occur|come up|used|heard|shown|seen))",
    re.IGNORECASE,
)
_CIRCUMSTANCE = re.compile(
    r"\s*\b(?:in|on|at|by|during|before|after|so far|altogether|overall|throughout)\b.*",
    re.IGNORECASE,
)
_INTRODUCTION = re.compile(r"^\s*(?:(?:the|an?) )?(?:(?:word|phrase|name) )?", re.IGNORECASE)


@dataclass(frozen=True)
class CountedPhrase:
    words: str
    signals: tuple[Signal, ...]


def signal_asked(question: str) -> Signal | None:
    return "text" if _WRITTEN.search(question) else "speech" if _SAID.search(question) else None


def is_recital(question: str) -> bool:
    """The words themselves are the answer, as with "What is said?"."""
    return bool(_RECITAL.search(question))


def asks_what_is_said(question: str) -> bool:
    """No picture can answer one such as "What are they talking about?"."""
    return signal_asked(question) == "speech" and (
        is_recital(question) or bool(_TALK.search(question))
    )


def phrase_counted(counted: str) -> CountedPhrase | None:
    """Find the words in "swan said", "he say the word swan" or "the word swan appear"."""
    quotation, own = _QUOTATION.search(counted), _QUOTATION.sub('"_"', counted)
    signals: tuple[Signal, ...]
    if verb := _VERB.search(own):
        named = _CIRCUMSTANCE.sub("", own[verb.end() :]).strip(" .,") or own[: verb.start()]
        signals = (signal_asked(own) or "speech",)
    elif found := _OCCURS.search(own):
        named, signals = found[0], ("speech", "text")
    else:
        return None
    words = quotation[1] if quotation else _INTRODUCTION.sub("", named)
    return CountedPhrase(" ".join(folded_words(words)), signals) if folded_words(words) else None
