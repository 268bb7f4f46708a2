"""Tells whether one frame can answer an English question, and describes the frame to look for.

A picture that fits a question's topic says nothing about prices, dates or promises. So a question
goes to the frames only if its wording asks for something visible.
"""

import re
from typing import Literal

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.asked import is_english
from longtake.query.ask.wording.question import Wording

Sought = Literal[
    "sight", "yes_or_no", "presence", "moment", "person", "number", "reasoning", "fact"
]
"""What a question asks for. A `sight` is a visible thing, colour, action or place."""

_COLOURS = "red|green|blue|yellow|white|black|gr[ae]y|brown|orange|pink|purple"
_BE = r"(?:is|are|was|were)"
_SEEN = (
    r"(?:appears?|appearing|shown|showing|seen|visible|pictured|filmed|on (?:the )?screen"
    r"|in (?:shot|view)|(?:we|you|i) (?:\w+ )?see|(?:is|are) there)"
)
# Bodily actions, which one frame may show. Their past tense usually reports news, and is left out.
_ACTS = """aim bite carry catch chase chew climb cook crawl cross dance dig drink drive drop eat
fall feed float fly glide grab hang hide hold hug jump kick kiss kneel land lean lie lift paint
perch pick play point pour pull push rest ride run sit sleep smile smoke sniff stand swim swing
throw touch walk wash wave wear"""
_ACT = rf"(?:(?:{'|'.join(_ACTS.split())})(?:e?s)?|carries|flies|comes?(?= out))"
# The stems of verbs for what is said or decided.
_UNSEEN_STEMS = """accord admitt advertis announc argu ask be blam call caus chang claim consider
demand deny discuss expect explain fund hop investigat mention offer pay plann promis propos quitt
recommend report resign say speak spend suggest talk tell think try urg warn work"""
_ACTING = rf"(?!(?:{'|'.join(_UNSEEN_STEMS.split())}|\w*th|dur|morn|even)ing\b)\w{{2,}}ing"
# As in "standing for mayor", or "doing about the floods".
_LITERALLY = r"\b(?! (?:about|against|for|to)\b)"
_PLACED = (
    r"(?:on|in|inside|at|under|behind|beside|near|next to|above|below|around|over|between|through"
    r"|out of)"
)
_THINGS = (
    r"(?:animal|bird|insect|creature|pet|fish|plant|flower|tree|fruit|vegetable|food|dish|drink"
    r"|vehicle|object|tool|toy|weapon|instrument|sport|clothe|clothing|furniture|room|landscape)s?"
)
_IS = r"(?: is| are|['\u2019]s)"
_LOOKS = regex(
    rf"\b(?:colou?r(?:s|ed)?|wear(?:s|ing)?|wore|dressed|looks? like|{_SEEN}|background|foreground"
    r"|(?:on|to) the (?:left|right)|made (?:of|from)|what shape|the weather like)\b"
    rf"|^\W*describe\b|\b(?:{_COLOURS})(?: one| thing| object)?\W*$"
)
_PRESENT_SIGHT = regex(
    rf"\b(?:do|does) (?:the|an?|s?he|they|it)\b.* (?:{_ACT}|do){_LITERALLY}"
    rf"|\b(?:what|which|who)(?: \w+)? {_ACT} {_PLACED}\b|\bhappens\b(?! if| to| when)"
    rf"|(?:^\W*(?:is|are)|{_IS})\b(?! being).* (?<!the )(?<!\ba ){_ACTING}{_LITERALLY}"
    rf"|^\W*what(?: \w+| (?:kind|sort|type) of \w+)?{_IS}(?: \w+ed| stuck)? {_PLACED} "
    rf"|\b(?:what|which)(?: (?:kind|sort|type) of)? {_THINGS}\b"
    rf"|^\W*what{_IS} (?:this|that|these|those)\b(?!.*\b(?:about|for)\b)"
    rf"|^\W*where{_IS} (?:the|s?he|they|it)\b(?!.*\bbeing\b)"
)
_FUTURE = regex(r"\b(?:will|going to)\b")
_PAST_OR_FUTURE = regex(r"\b(?:did|was|were|had|has been|have been|will|would|should|going to)\b")
# Names, figures and words must be read or heard, so no frame is asked for them.
_READ_OR_HEARD = regex(
    r"\b(?:names?d?|called|titled?|brand|logo|words?|numbers?|price|costs?|score|date|temperature|percent(?:age)?"
    r"|come from|where\b.*\b(?:located|based|held|from))\b"
    r"|\bhow (?:much|old|long|far|fast|tall|high|big)\b"
    r"|\b(?:what|which) (?:time|year|day|month|city|town|country|state|street|company|team|party"
    r"|channel|language|make|model)\b"
)
_WHEN = regex(
    r"^\W*(?:when(?![^,]+, ?(?:wh|how))|at wh(?:at|ich) (?:point|time|moment)"
    r"|where in the (?:video|clip|film|footage|stream))\b"
)
_IN_FOOTAGE = regex(r"\b(?:at wh(?:at|ich) (?:point|moment)|in the (?:video|clip|film|footage))\b")
_WHO = regex(r"^\W*who(?:['\u2019]s)?\b")
_POINTED_AT = regex(
    r"^\W*who(?: is|['\u2019]s) (?:th(?:is|at)\b|s?he\b|at \d|the (?:\w+ ){0,3}"
    r"(?:man|woman|person|boy|girl|lady|guy|one)\b)"
)
_HOW_MANY = regex(r"\bhow many\b")
_PLACED_THINGS = regex(rf"\bare {_PLACED} (?:the|his|her)\b")
_YES_OR_NO = regex(rf"^\W*(?:{_BE}|do|does|can)\b")
_EITHER = regex(r"\bor\b")
_COLOUR = regex(rf"\b(?:{_COLOURS})\b")
# One frame can show that something is in the footage, but not that it is nowhere in it.
_PRESENCE = regex(rf"\b(?:{_SEEN}|ever)\b")
_ABSTRACT = regex(r"\bthere (?:\w+ ){1,2}(?:of|for|that|to)\b")
_SEQUENCE = regex(
    r"\b(?:before|after|then|next(?! to)|first|second|third|last|order|sequence|earlier|later)\b"
)
_FIRST = regex(r"\b(?:first|for the first time)\b")
_REQUEST = regex(
    r"^\W*(?:(?:what|which)(?: colou?rs?| (?:kind|sort|type) of)?|who|when|where|how many|describe"
    r"|at wh(?:at|ich) \w+)?(?:['\u2019]s\b| in the (?:video|clip|film|footage|stream))?"
    rf"\s*(?:(?:{_BE}|do|does|did|can)\b)?"
)
_ABOUT_FOOTAGE = regex(
    rf"\b(?:{_SEEN}|in (?:the|this) (?:video|clip|film|footage|stream)|there|(?:right )?now"
    r"|is|are|do|does|doing|happen(?:s|ing)|going on"
    r"|(?:(?:at|from|to|and|between|around) )?\d+(?::\d\d)+)\b"
)


def sought_by(question: str, wording: Wording) -> Sought:
    """Say what a question asks for. Whatever the rules do not recognise is a fact."""
    is_present = not _PAST_OR_FUTURE.search(question)
    is_visible = _LOOKS.search(question) or (is_present and _PRESENT_SIGHT.search(question))
    if not is_english(question):
        return "fact"
    if wording.kind == "causal" or wording.counted or wording.position is not None:
        return "reasoning"
    if wording.signal or _READ_OR_HEARD.search(_WHEN.sub("", question)):
        return "fact"
    if wording.negated:
        return "reasoning" if is_visible else "fact"
    if _WHEN.search(question):
        if _FUTURE.search(question) or not (is_visible or _IN_FOOTAGE.search(question)):
            return "fact"
        return "reasoning" if _SEQUENCE.search(_FIRST.sub("", question)) else "moment"
    if _SEQUENCE.search(question):
        return "reasoning" if is_visible or (is_present and wording.anchor) else "fact"
    if _WHO.search(question):
        return "person" if is_visible or _POINTED_AT.search(question) else "fact"
    if _HOW_MANY.search(question):
        return "number" if is_visible or _PLACED_THINGS.search(question) else "fact"
    if _YES_OR_NO.search(question) and not _EITHER.search(question):
        if _PRESENCE.search(question) and not (wording.about_now or wording.span):
            return "fact" if _ABSTRACT.search(question) else "presence"
        is_pointed = wording.about_now or wording.span
        return "yes_or_no" if is_visible or is_pointed or _COLOUR.search(question) else "fact"
    is_either_colour = _EITHER.search(question) and _COLOUR.search(question)
    return "sight" if is_visible or is_either_colour else "fact"


def asks_for_the_first(question: str) -> bool:
    return bool(_FIRST.search(question))


def description_of(question: str) -> str:
    """Reduce a question to the picture that it describes: "Where is the dog?" gives "the dog"."""
    rest = _ABOUT_FOOTAGE.sub("", _FIRST.sub("", _REQUEST.sub("", question)))
    return " ".join(rest.split()).strip(" ?.")


def capitalised_words(text: str) -> set[str]:
    """Return, folded, the words that have a capital though they do not start a sentence."""
    names = re.findall(r"(?<=[^.?!\s])\s+\W?([A-Z\u00c0-\u00de]\w+)", text)
    return {
        word
        for name in names
        for word in folded_words(name)
        if not (is_stopword(word) or word == "tv")
    }
