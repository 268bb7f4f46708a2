"""Recognises English questions about words that are said or written, and the words to count."""

from dataclasses import dataclass

from longtake.core.text.folding import folded_words
from longtake.query.ask.wording import regex
from longtake.query.schemas.base import Signal

_WRITTEN = regex(
    r"\b(?:written|writes?|wrote|text"
    r"|(?:sign|caption|title|headline|ticker|banner|label|slide|screen)s? (?:says?|reads?))\b"
)
_SAID = regex(
    r"\b(?:says?|said|saying|spoken|uttered|mention(?:s|ed)?|discuss(?:es|ed|ing)?"
    r"|(?:talk|speak)(?:s|ed|ing)? about)\b"
)
_QUOTE_REQUEST = regex(
    r"^\W*what(?:['\u2019]s| (?:is|was|are|does|did|do|words))(?: \w+){0,3}?"
    r" (?:said|say|saying|spoken|written|read|text)\b|^\W*what text\b"
)
_TALK = regex(r"^\W*what\b.*\b(?:(?:talk|speak)(?:s|ed|ing)? about|discuss(?:es|ed|ing)?)\b")
_QUOTATION = regex(r'["\u201c]([^"\u201c\u201d]+)["\u201d]')
_VERB = regex(
    r"(?: (?:been|being|gets?))? \b(?:says?|said|spoken|uttered|mention(?:s|ed)?|written|write)\b"
)
_OCCURS = regex(
    r'^(?:the )?(?:(?:word|phrase) .+|(?:name )?["\u201c].+["\u201d])'
    r"(?= (?:appear|occur|come up|used|heard|shown|seen))"
)
_CIRCUMSTANCE = regex(
    r"\s*\b(?:in|on|at|by|during|before|after|so far|altogether|overall|throughout)\b.*"
)
_INTRODUCTION = regex(r"^\s*(?:(?:the|an?) )?(?:(?:word|phrase|name) )?")


@dataclass(frozen=True)
class CountedPhrase:
    words: str
    signals: tuple[Signal, ...]


def signal_asked(question: str) -> Signal | None:
    return "text" if _WRITTEN.search(question) else "speech" if _SAID.search(question) else None


def asks_for_a_quote(question: str) -> bool:
    """Say whether a question asks for the exact words, as "What is said?" does."""
    return bool(_QUOTE_REQUEST.search(question))


def asks_what_is_said(question: str) -> bool:
    """Say whether only speech can answer, as with "What are they talking about?"."""
    return signal_asked(question) == "speech" and (
        asks_for_a_quote(question) or bool(_TALK.search(question))
    )


def phrase_counted(counted: str) -> CountedPhrase | None:
    """Extract the phrase to count from the rest of a "how often" question, as in "swan said"."""
    quotation, unquoted = _QUOTATION.search(counted), _QUOTATION.sub('"_"', counted)
    signals: tuple[Signal, ...]
    if verb := _VERB.search(unquoted):
        named = (
            _CIRCUMSTANCE.sub("", unquoted[verb.end() :]).strip(" .,") or unquoted[: verb.start()]
        )
        signals = (signal_asked(unquoted) or "speech",)
    elif found := _OCCURS.search(unquoted):
        named, signals = found[0], ("speech", "text")
    else:
        return None
    words = quotation[1] if quotation else _INTRODUCTION.sub("", named)
    return CountedPhrase(" ".join(folded_words(words)), signals) if folded_words(words) else None
