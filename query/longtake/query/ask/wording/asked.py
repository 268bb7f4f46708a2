"""Tells what form of answer an English question wants from the words: a span, a quote or a time."""

from dataclasses import dataclass
from typing import Literal

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.spoken import asks_what_is_said

Form = Literal["span", "quote", "yes_or_no", "moment"]

# Words that mark a question as English. Other languages have "a", "in", "was" and "will" too.
_ENGLISH = regex(
    r"\b(?:the|what|whats|which|who|whos|whom|whose|why|how|where|when|is|are|does|did|can|has|have"
    r"|were|this|that|there|his|their|its|of|with|and|describe|tell|show|see|find)\b"
)
_YES_OR_NO = regex(r"^\W*(?:is|are|was|were|do|does|did|has|have|had|will|would|can)(?:n.?t)?\b")
_EITHER = regex(r"\bor\b(?! not)")
_INDIRECT = regex(
    r"^\W*(?:please,? )?(?:(?:can|could|would|will) you (?:please )?)?(?:(?:tell|show|remind) me "
    r"|(?:do|does|did) (?:you|we|they|s?he|it|any\w+|the \w+) (?:know|say|mention|explain) )?"
    r"(?=(?:wh(?:o|at|en|ere|y|ich|ose)|how|summari[sz]e|sum up|give me|name|describe|list)\b)"
)
_EXPLANATION = regex(r"^\W*(?:why|how come)\b|\babout\W*$|^\W*what happen")
_SAID_ABOUT = regex(
    r"^\W*what (?:(?:is|was) (?:being )?said|(?:do|does|did) (.+) (?:say|think))"
    r" (?:about|of) (?!(?:him|her|it|them|this|that)\W*$)([^?]+)"
)
_FOOTAGE = r"(?:the|this) (?:video|clip|film|footage|stream|recording|broadcast|programm?e?|show)"
_WHEN = regex(
    rf"^\W*(?:when(?![^,]+, ?(?:wh|how))|(?:at )?wh(?:at|ich) time"
    r"|(?P<place>(?:at )?wh(?:at|ich) (?:point|moment)"
    rf"|(?:where|how far) in(?:to)?(?= {_FOOTAGE})))"
    rf"(?: (?:in )?(?P<footage>{_FOOTAGE}))?,? (?P<rest>.+)"
)
_PART = regex(r"^\w+ the (?:bit|part|item|story|report|piece|segment|section) (?:about|on) (.+)")
_PRESENT = regex(r"^(?:do|does)\b")
_TALK = (
    r"(?:mention(?:s|ed)?|(?:talk|speak)(?:s|ed|ing)? about|discuss(?:es|ed)?|(?:comes?|came) up"
    r"|(?:bring|brings|brought) up|covered)"
)
_OF_TALK = regex(
    rf"^(?!will\b).*\b(?:mention(?:s|ed)?|(?:comes?|came) up|in {_FOOTAGE}|(?:we|i|you) hear)\b"
    rf"|^(?:is|are|do|does|did (?:they|s?he))\b.*\b{_TALK}\b"
)
_FRAME = regex(
    rf"^\w+ (?:(?:they|we|s?he|someone|anyone|it|i) )?(?:(?:first|start|begin) )?|\b{_TALK}\b"
    rf"|\bin {_FOOTAGE}\b"
)
_THIS = (
    r"(?:it|this|that|these|(?:the|this|that) (?:\w+ )?(?:video|clip|film|footage|stream|recording"
    r"|broadcast|program(?:me)?|show|story|item|report|segment|part|section|scene|advert|ad|episode"
    r"|news|interview|talk|lecture|meeting|conversation))"
)
_TIMES = r"\d+(?::\d\d)+(?: ?(?:to|and|-) ?\d+(?::\d\d)+)?"
_WHERE = rf"(?: (?:right )?now| here| so far| in {_THIS}| (?:at|from|between|around) {_TIMES})?\W*$"
_OVERVIEW = regex(
    rf"^\W*(?:what(?: is| was| are|.?s) {_THIS}(?: at [\d:]+)?(?: all| mainly)? about"
    rf"|what {_THIS} is(?: all)? about"
    r"|what(?: is| was|.?s) (?:(?:being )?advertised|th(?:is|e) (?:advert|ad|commercial) for)"
    r"|what (?:is|are|was|were) (?:they |s?he |being )?(?:talk(?:ing|ed) about|discuss(?:ing|ed))"
    r"|what(?: is| are|.?s) the (?:main )?(?:topics?|subjects?|stories|story|headlines|gist|points)"
    rf"(?: of {_THIS})?|what happens(?= in | so far|\W*$)|what does {_THIS} cover"
    rf"|(?:please )?(?:summari[sz]e|sum up|give me an? (?:summary|overview)(?: of)?)(?: {_THIS})?)"
    rf"{_WHERE}"
    r"|^\W*(?:worum geht(?: es|.?s)|de qu[e\u00e9] (?:se )?trata|de quoi (?:parle|s.agit))"
    r"(?:\W+(?:hier|in|im|dies\w+|de[mr]|es[toa]+e?|este|el|la|le|ce|cette|il"
    r"|v.d.o|film|clip))*\W*$"
)
_ADVERT = regex(r"\b(?:advert\w*|ads?|commercials?)\b")
_ALL_SPEECH = regex(
    r"^\W*what(?:.?s| is| was| does| did| do| are) "
    r"(?:(?:they|s?he|the (?:man|woman|person|speaker|narrator)) )?(?:being )?"
    rf"(?:said|say|saying|spoken){_WHERE}"
)
_WHO_SAID = regex(
    r"^\W*who(?: (?:is|was) it (?:that|who))? (?:said|says|claim(?:s|ed)(?= that))"
    r"(?: that)? ([^?]+)"
)
_TAKES_BACK = regex(
    r"^\W*(?:(?:oh|well|but)\W+)*(?:no\W*(?:[,.!]|$)|no,? wait|wrong\b|correction\b|actually\b"
    r"|(?:i.m )?(?:so )?sorry\b|i.m afraid\b|i mean\b|don.t lie|that.s (?:not|wrong|a lie)\b"
    r"|(?:s?he|it|they) (?:is|was|are|were|did|does)n.t\W*$)"
)
# Words that describe the request, and that the answer need not have.
_FRAMING_WORDS = """say says said tell tells told mention mentions mentioned talk talks talking
discuss discussed video clip footage recording bit part many much long"""
_FRAMING = frozenset(_FRAMING_WORDS.split())


@dataclass(frozen=True)
class Asked:
    question: str
    form: Form
    query: str
    """What the passages are matched against."""
    english: str
    """The query in English, with any speaker whom it names."""
    event: str | None = None
    """For a "when" that a time in the footage may answer: a yes-or-no question that finds it."""

    @property
    def keywords(self) -> str:
        words = dict.fromkeys(folded_words(f"{self.query} {self.english}"))
        return " ".join(word for word in words if not (is_stopword(word) or word in _FRAMING))


def as_direct(question: str) -> str:
    """Drop the opening of "Can you tell me who won?", which is no yes-or-no question."""
    opening = _INDIRECT.search(question)
    return question[opening.end() :] if opening and folded_words(opening[0]) else question


def takes_back(sentence: str) -> bool:
    """Say whether a sentence opens as a denial or a correction of the one before it does."""
    return bool(_TAKES_BACK.search(sentence))


def is_english(question: str) -> bool:
    return bool(_ENGLISH.search(question))


def asks_for_an_overview(question: str) -> bool:
    return bool(_OVERVIEW.search(" ".join(question.split())))


def asks_about_adverts(question: str) -> bool:
    return bool(_ADVERT.search(question))


def asks_for_all_speech(question: str) -> bool:
    """Say whether a question is "What is said?", with no topic and no named speaker."""
    plain = " ".join(question.split())
    return bool(_ALL_SPEECH.search(plain)) and asks_what_is_said(plain)


def parse_asked(question: str, english: str) -> Asked:
    """Parse a question. `english` is its translation, or else the question again."""
    if when := _WHEN.search(english):
        rest = when["rest"].strip(" ?")
        if when["place"] or when["footage"] or _OF_TALK.search(rest) or _PART.search(rest):
            subject = " ".join(_FRAME.sub("", rest).split()) or rest
            if part := _PART.search(rest):
                subject, rest = part[1], f"do they talk about {part[1]}"
            return Asked(question, "moment", subject, subject, f"{rest}?")
        # "When does she confess?" may want a moment, but "When did she resign?" wants a date.
        event = f"{rest}?" if _PRESENT.search(rest) else None
        return Asked(question, "span", question, english, event)
    if is_english(english) and _YES_OR_NO.search(english) and not _EITHER.search(english):
        return Asked(question, "yes_or_no", question, english)
    if said := _SAID_ABOUT.search(english):
        speaker, topic = said.groups("")
        return Asked(question, "quote", topic, f"{speaker} {topic}".strip())
    if claim := _WHO_SAID.search(english):
        return Asked(question, "span", claim[1], claim[1])
    wants_quote = asks_what_is_said(english) or _EXPLANATION.search(english)
    return Asked(question, "quote" if wants_quote else "span", question, english)
