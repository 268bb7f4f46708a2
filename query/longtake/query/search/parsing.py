"""Parses a query into its quoted phrases, its subject, and hints such as "says" or "title"."""

import re
from dataclasses import dataclass

from longtake.core.text.folding import folded_words
from longtake.query.schemas.base import Signal

# A mark after a letter or digit is an inch sign or an apostrophe, and opens nothing.
_QUOTED = re.compile(
    r'(?<![A-Za-z\d])["\u201c\u201d\u201e]([^"\u201c\u201d\u201e]+)["\u201c\u201d]'
    r"|[\u00ab\u00bb\u300c\u300e]([^\u00ab\u00bb\u300d\u300f]+)[\u00ab\u00bb\u300d\u300f]"
)
_OF_SPEECH = (
    r"say(?:s|ing)?|said|ask(?:s|ed|ing)?|tell(?:s|ing)?|told|mention(?:s|ed|ing)?"
    r"|(?:talk|speak)(?:s|ed|ing)? (?:about|of)|explain(?:s|ed|ing)?|discuss(?:es|ed|ing)?"
    r"|shout(?:s|ed)?|whisper(?:s|ed)?|warn(?:s|ed|ing)|repl(?:y|ies|ied)|announce[sd]?"
    r"|answer(?:s|ed)|spoken|dialogue|narrator|voice(?:-?over)?"
)
_OF_TEXT = (
    r"on[- ]screen|text|titles?(?: card| screen)?|credits?|captions?|headlines?|tickers?"
    r"|(?:name )?straps?|lower third|slides?|banners?|signs?|labels?|logos?|scoreboards?"
    r"|words?|writing|written|reads|reading|say(?:s|ing)?"
)
_HINTS: dict[Signal, re.Pattern[str]] = {
    "speech": re.compile(rf"\b(?:{_OF_SPEECH})\b", re.IGNORECASE),
    "text": re.compile(rf"\b(?:{_OF_TEXT})\b", re.IGNORECASE),
}
_FRAMING = re.compile(rf"\b(?:{_OF_SPEECH}|{_OF_TEXT}|some(?:one|body))\b", re.IGNORECASE)
_ADDRESSING = (
    r"(?:tells|told|asks|asked|warns|warned) (?:him|her|them|(?:the|a|his|her|their) \S+) "
    r"(?:to|that|about|whether|if)"
)
_LEAD_IN = re.compile(
    rf"^(?:\S+ ){{0,4}}?(?:{_ADDRESSING}|{_OF_SPEECH}|reads|reading):? (?:that |about |whether )?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ParsedQuery:
    text: str
    phrases: list[list[str]]
    """The words of each quoted phrase, without case, accents or punctuation."""
    subject: str
    """The words to look for: the quoted ones, or the query less a lead-in such as "she says"."""
    framing: frozenset[str]
    """Words such as "says" or "sign", which a matching passage need not contain."""
    hinted_signals: frozenset[Signal]

    @property
    def reports_speech(self) -> bool:
        return "speech" in self.hinted_signals and self.subject != self.text


def parse_query(text: str) -> ParsedQuery:
    quoted = [found[1] or found[2] for found in _QUOTED.finditer(text)]
    quoted = [phrase for phrase in quoted if folded_words(phrase)]
    around = _QUOTED.sub(" ", text)
    subject = " ".join(quoted) or _LEAD_IN.sub("", text)
    framing = frozenset(folded_words(" ".join(_FRAMING.findall(around))))
    return ParsedQuery(
        text=text,
        phrases=[folded_words(phrase) for phrase in quoted],
        subject=subject,
        framing=frozenset() if quoted or framing >= set(folded_words(subject)) else framing,
        hinted_signals=frozenset(
            signal for signal, pattern in _HINTS.items() if pattern.search(around)
        ),
    )
