"""Parses an English question with regular expressions: its kind, counts, times and orders."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from longtake.core.text.folding import folded_words
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.asked import is_english
from longtake.query.ask.wording.spoken import CountedPhrase, phrase_counted, signal_asked
from longtake.query.ask.wording.things import has_subject, things_in
from longtake.query.schemas.base import Signal

QuestionKind = Literal["causal", "temporal", "descriptive"]

# A "now" may mean the newest footage, or "these days".
_NOW = regex(
    r"(?<!until )(?<!till )(?<!up to )(?<!by )\bnow\b"
    r"|\b(?:currently|presently|at (?:the|this) (?:very )?moment|at present)\b"
)
_ANOTHER_MOMENT = regex(r"\b(?:when|while|after|before|earlier|ago|so far)\b")
_IDIOMATIC_NOW = regex(
    r"^\W*(?:(?:and|so|ok|okay),? )?now,|\b(?:for|from) now\b"
    r"|\bnow(?:-| (?:that|and (?:then|again))\b)"
    r"|\bmoment (?:of|that)\b|\b(?:nowadays|these days)\b"
)
# The simple present describes habits and states, except with verbs such as these.
_SIMPLE_PRESENT = regex(r"\b(?:do|does)\b")
_PERCEPTION_VERB = regex(
    r"\b(?:see|hear|show|display|look|wear|hold|appear|seem|stand|sit|point|say|read|do now)\b"
)
_LASTING = regex(
    r"\b(?:work(?:s|ed)?|working (?:for|at|as|with)|lives|living|based|employe[dr]|studying|owns"
    r"|owned|runs the|in charge|married|dating|known as|retired|how old|costs?|worth|earns?"
    r"|job|profession|occupation|salary|company|capital|population|headquarter(?:s|ed)|law|policy"
    r"|plans?|planning|according)\b|\bwhere\b.*\bworking\b"
    r"|\bwho(?: is|['\u2019]s)\b.*\b(?:president|minister|mayor|ceo|boss|chair(?:man|woman)|manager"
    r"|director|owner|leader|head of)\b"
)
_IN_VIEW = regex(
    r"\b(?:doing|wearing|holding|saying|speaking|talking|standing|sitting|happening|shown|showing"
    r"|visible|written|on (?:the )?screen|in (?:shot|view))\b"
)
_REPORTED = regex(r"\b(?:say|says|said|claims?|explains?) (?:that |s?he |they |is |are )")
_QUOTED = regex(r'["\u201c][^"\u201c\u201d]*["\u201d]')
_CAUSAL = regex(
    r"^\W*(?:why|how come)\b|, why\b|\b(?:reasons?|purpose|cause[sd]?)\b|\bwhat (?:makes|made)\b"
)
_TEMPORAL = regex(
    r"\b(?:before|after|while|during|first|last|next|orders?|sequences?|then|chronolog\w+)\b"
)
_HOW_OFTEN = regex(r"\bhow (?:many (?:\w+ )?times|often)\b(?: in (?:total|all))?(?: \w+)?(.+)")
_HOW_MANY = regex(r"\bhow many (?:of the |different |distinct |separate )*(.+)")
_OVER_TIME = regex(
    r"\b(?:in total|in all|altogether|overall|so far|one after another|throughout"
    r"|different|distinct|separate|shots|scenes|in the (?:whole |entire )?(?:video|stream))\b"
)
_ANCHOR = regex(r"\b(before|after) ([^,?]+)")
_POSITIONS = {"first": 0, "earliest": 0, "second": 1, "third": 2, "fourth": 3}
_POSITIONS |= {"last": -1, "latest": -1}
_ORDINAL = "|".join(_POSITIONS)
_FOOTAGE = r"(?:the|this) (?:video|clip|stream|film|footage)\b"
_SHOWING = r"(?:shown|seen|appear|happen|occur|mentioned|introduced|featured|displayed|heard)"
# "Which comes first?" and "What is the first animal shown?" rank the options. "What does the
# first man wear?" and "What is the first prize?" do not.
_RANKING = regex(
    rf"\b(?:which|what|who)(?: \w+){{0,2}} (?:is|was)(?: not|n['\u2019]t)? the ({_ORDINAL})\b"
    r"(?! (?:names?|time)\b)"
    r"(?=\s*(?:[?,:;]|$)| (?:of|one|thing|scene|shot|event|action|step)\b"
    rf"|(?: [\w-]+){{0,4}} (?:{_SHOWING}|to\b|in {_FOOTAGE})"
    r"|(?<!latest)(?: [\w-]+){1,2} (?:that|he|she|they|we|(?<!of )(?<!in )(?<!for )the)\b)"
    rf"|(?<!\bthe )(?<!\bat )(?<!\ba )(?<!\bper )\b({_ORDINAL})"
    r"(?=\s*(?:[?,:;]|$)| (?:out of|of|among|in|on|while|when|during|after|before)\b)"
)
# A rank in a contest, or a title such as First Minister, is not a position in time.
_CONTEST_RANK = regex(
    rf"\b(?:finish(?:e[sd])?|rank(?:s|ed)?|placed|who (?:came|comes)) (?:in )?(?:{_ORDINAL})\b"
    rf"(?! in {_FOOTAGE})"
    rf"|\b(?:came|comes?|is|was) (?:the )?(?:{_ORDINAL}) (?:in|at|on) (?:\w+ ){{1,3}}"
    r"(?:race|contest|competition|election|poll|vote|league|table|rankings?|final|tournament)\b"
    rf"|\bthe (?=(?-i:[A-Z][a-z]+ [A-Z]))(?:{_ORDINAL})\b"
)
_EXTREME = regex(r"\b(before|after) (?:all )?(?:of )?the (?:others|rest)\b")
_NEGATED = regex(
    r"\b(?:not|never|cannot|no|none|nobody|nothing|neither|except|without|incorrect|wrong|false)\b"
    r"|n['\u2019]t\b"
)
_LABEL = regex(r"(?:^|(?<=[\s:]))(?:\(?([1-9a-h])\)|([1-9])\.(?= )|([\u2460-\u2468]))")
_LOOSE_ENDS = regex(r"^ |[,;.?]?(?: and)? ?$")
_CLOCK = r"\d{1,2}(?::[0-5]\d){1,2}"
_SPAN = regex(
    rf"\b(?:at|from|between|around|during) ({_CLOCK})(?:\s*(?:-|\u2013|to|and)\s*({_CLOCK}))?"
    r"(?![:\d]| ?[ap]\.?m\b)"
)
_BOUND = regex(rf"\b(?:(before|until|up to|by)|after|since) ({_CLOCK})(?![:\d]| ?[ap]\.?m\b)")


@dataclass(frozen=True)
class TimeAnchor:
    """The event that a question is relative to, as in "after the bell rings"."""

    event: str
    side: Literal["before", "after"]


@dataclass(frozen=True)
class Wording:
    """What regular expressions can tell about a question from its text."""

    kind: QuestionKind
    about_now: bool
    is_lasting: bool
    """The question is about a lasting state, so a "now" in it means "these days"."""
    counted: str | None
    """The thing or event to count over time. None if one frame would show the number."""
    anchor: TimeAnchor | None
    position: int | None
    """The position in time order that the question asks for: 0 for "first", -1 for "last"."""
    negated: bool
    """It asks what is not so, where the best match may be the opposite of the answer."""
    span: tuple[float, float] | None
    """The time range that the question gives, as in "at 1:30"."""
    events: dict[str, str]
    """The events that the question lists for ordering, by label: "(1) a goal, (2) a foul"."""
    things: list[str]
    """The things that the question assumes are in the footage, such as "the rabbit's scarf"."""
    signal: Signal | None
    """Whether the question is about what is said (`speech`) or what is written (`text`)."""
    phrase: CountedPhrase | None
    """The phrase to count, if the question asks how often one is said or written."""


def parse_wording(question: str) -> Wording:
    plain = " ".join(question.split())
    # Quoted words come from the footage, so they are blanked out before the rules are applied.
    unquoted = _QUOTED.sub(lambda found: "_" * len(found[0]), plain)
    counted, lasting = _counted(plain, unquoted), _is_lasting(unquoted)
    says_now = bool(_NOW.search(unquoted)) and not _ANOTHER_MOMENT.search(unquoted)
    return Wording(
        kind=_kind(unquoted),
        about_now=says_now and not lasting,
        is_lasting=lasting,
        counted=counted,
        anchor=_anchor(plain, unquoted),
        position=_position(unquoted),
        negated=bool(_NEGATED.search(unquoted)),
        span=_span(unquoted) or (_bound(unquoted) if counted else None),
        events=_events(plain, unquoted),
        things=things_in(plain) if is_english(plain) else [],
        signal=signal_asked(unquoted),
        phrase=phrase_counted(counted) if counted else None,
    )


def has_subject_besides_now(question: str) -> bool:
    """Say whether a question names anything to search for. "What is happening now?" does not."""
    rest = _NOW.sub("", question)
    return has_subject(re.sub(r"\b(?:written|text|spoken|saying)\b", "", rest)) or bool(
        re.search(r"\b(?:s?he|they|her|his|their)\b", rest, re.IGNORECASE)
    )


def _is_lasting(question: str) -> bool:
    """Say whether a question is about a lasting state, such as a job, and not this moment."""
    if _IDIOMATIC_NOW.search(question):
        return True
    if _IN_VIEW.search(question):
        return False
    if _LASTING.search(question) or _REPORTED.search(question):
        return True
    return bool(_SIMPLE_PRESENT.search(question)) and not _PERCEPTION_VERB.search(question)


def _kind(unquoted: str) -> QuestionKind:
    if _CAUSAL.search(unquoted):
        return "causal"
    return "temporal" if _TEMPORAL.search(unquoted) else "descriptive"


def _counted(question: str, unquoted: str) -> str | None:
    found = _HOW_OFTEN.search(unquoted) or (
        _OVER_TIME.search(unquoted) and _HOW_MANY.search(unquoted)
    )
    if not found:
        return None
    return _BOUND.sub("", _SPAN.sub("", question[found.start(1) :])).strip(" ?")


def _position(unquoted: str) -> int | None:
    if extreme := _EXTREME.search(unquoted):
        return 0 if extreme[1].lower() == "before" else -1
    found = None if _CONTEST_RANK.search(unquoted) else _RANKING.search(unquoted)
    return _POSITIONS[(found[1] or found[2]).lower()] if found else None


def _events(question: str, unquoted: str) -> dict[str, str]:
    labels = list(_LABEL.finditer(unquoted))
    ends = [*(label.start() for label in labels[1:]), len(question)]
    return {
        folded_words(label[0])[0]: _LOOSE_ENDS.sub("", question[label.end() : end])
        for label, end in zip(labels, ends, strict=False)
    }


def _span(unquoted: str) -> tuple[float, float] | None:
    if not (found := _SPAN.search(unquoted)):
        return None
    times = [_seconds(time) for time in found.groups() if time]
    return min(times), max(times) + 1


def _bound(unquoted: str) -> tuple[float, float] | None:
    """Parse "before 1:30" or "after 1:30" as a range."""
    if not (found := _BOUND.search(unquoted)):
        return None
    return (0, _seconds(found[2])) if found[1] else (_seconds(found[2]), math.inf)


def _seconds(clock: str) -> float:
    return sum(int(part) * 60.0**power for power, part in enumerate(reversed(clock.split(":"))))


def _anchor(question: str, unquoted: str) -> TimeAnchor | None:
    if not (found := _ANCHOR.search(unquoted)):
        return None
    event = question[slice(*found.span(2))]
    return TimeAnchor(event, "before" if found[1].lower() == "before" else "after")
