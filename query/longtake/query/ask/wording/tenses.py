"""Tells a "now" that means the newest footage from one that means "these days"."""

import re

from longtake.query.ask.wording.things import has_subject


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NOW = _pattern(
    r"(?<!until )(?<!till )(?<!up to )(?<!by )\bnow\b"
    r"|\b(?:currently|presently|at (?:the|this) (?:very )?moment|at present)\b"
)
_ANOTHER_MOMENT = _pattern(r"\b(?:when|while|after|before|earlier|ago|so far)\b")
_NO_TIME = _pattern(
    r"^\W*(?:(?:and|so|ok|okay),? )?now,|\b(?:for|from) now\b"
    r"|\bnow(?:-| (?:that|and (?:then|again))\b)"
    r"|\bmoment (?:of|that)\b|\b(?:nowadays|these days)\b"
)
# The simple present tells of habits and states, except with verbs such as these.
_SIMPLE_PRESENT = _pattern(r"\b(?:do|does)\b")
_OF_THE_SENSES = _pattern(
    r"\b(?:see|hear|show|display|look|wear|hold|appear|seem|stand|sit|point|say|read|do now)\b"
)
_LASTING = _pattern(
    r"\b(?:work(?:s|ed)?|working (?:for|at|as|with)|lives|living|based|employe[dr]|studying|owns"
    r"|owned|runs the|in charge|married|dating|known as|retired|how old|costs?|worth|earns?"
    r"|job|profession|occupation|salary|company|capital|population|headquarter(?:s|ed)|law|policy"
    r"|plans?|planning|according)\b|\bwhere\b.*\bworking\b"
    r"|\bwho(?: is|['\u2019]s)\b.*\b(?:president|minister|mayor|ceo|boss|chair(?:man|woman)|manager"
    r"|director|owner|leader|head of)\b"
)
_IN_VIEW = _pattern(
    r"\b(?:doing|wearing|holding|saying|speaking|talking|standing|sitting|happening|shown|showing"
    r"|visible|written|on (?:the )?screen|in (?:shot|view))\b"
)
_REPORTED = _pattern(r"\b(?:say|says|said|claims?|explains?) (?:that |s?he |they |is |are )")


def says_now(question: str) -> bool:
    return bool(_NOW.search(question)) and not _ANOTHER_MOMENT.search(question)


def is_lasting(question: str) -> bool:
    """It asks about a state of affairs, which may have been told of at any time."""
    if _NO_TIME.search(question):
        return True
    if _IN_VIEW.search(question):
        return False
    if _LASTING.search(question) or _REPORTED.search(question):
        return True
    return bool(_SIMPLE_PRESENT.search(question)) and not _OF_THE_SENSES.search(question)


def has_a_subject_of_its_own(question: str) -> bool:
    """One such as "What is happening now?" has none, so only its "now" says where to look."""
    rest = _NOW.sub("", question)
    return has_subject(re.sub(r"\b(?:written|text|spoken|saying)\b", "", rest)) or bool(
        re.search(r"\b(?:s?he|they|her|his|their)\b", rest, re.IGNORECASE)
    )
