"""What an English question's wording tells of how to answer it, with no model to read it."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from longtake.core.text.folding import folded_words
from longtake.query.ask.wording.spoken import CountedPhrase, phrase_counted, signal_asked
from longtake.query.ask.wording.tenses import is_lasting, says_now
from longtake.query.ask.wording.things import things_in
from longtake.query.schemas.base import Signal

Kind = Literal["causal", "temporal", "descriptive"]
Side = Literal["before", "after"]


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_QUOTED = _pattern(r'["\u201c][^"\u201c\u201d]*["\u201d]')
_CAUSAL = _pattern(
    r"^\W*(?:why|how come)\b|, why\b|\b(?:reasons?|purpose|cause[sd]?)\b|\bwhat (?:makes|made)\b"
)
_TEMPORAL = _pattern(
    r"\b(?:before|after|while|during|first|last|next|orders?|sequences?|then|chronolog\w+)\b"
)
_HOW_OFTEN = _pattern(r"\bhow (?:many (?:\w+ )?times|often)\b(?: in (?:total|all))?(?: \w+)?(.+)")
_HOW_MANY = _pattern(r"\bhow many (?:of the |different |distinct |separate )*(.+)")
_OVER_TIME = _pattern(
    r"\b(?:in total|in all|altogether|overall|so far|one after another|throughout"
    r"|different|distinct|separate|shots|scenes|in the (?:whole |entire )?(?:video|stream))\b"
)
_ANCHOR = _pattern(r"\b(before|after) ([^,?]+)")
_PLACES = {
    "first": 0,
    "earliest": 0,
    "second": 1,
    "third": 2,
    "fourth": 3,
    "last": -1,
    "latest": -1,
}
_ORDINAL = "|".join(_PLACES)
_FOOTAGE = r"(?:the|this) (?:video|clip|stream|film|footage)\b"
_SHOWING = r"(?:shown|seen|appear|happen|occur|mentioned|introduced|featured|displayed|heard)"
# "Which comes first?" and "What is the first animal shown?" rank the options. "What does the
# first man wear?" and "What is the first prize?" do not.
_RANKING = _pattern(
    rf"\b(?:which|what|who)(?: \w+){{0,2}} (?:is|was)(?: not|n['\u2019]t)? the ({_ORDINAL})\b"
    r"(?! (?:names?|time)\b)"
    r"(?=\s*(?:[?,:;]|$)| (?:of|one|thing|scene|shot|event|action|step)\b"
    rf"|(?: [\w-]+){{0,4}} (?:{_SHOWING}|to\b|in {_FOOTAGE})"
    r"|(?<!latest)(?: [\w-]+){1,2} (?:that|he|she|they|we|(?<!of )(?<!in )(?<!for )the)\b)"
    rf"|(?<!\bthe )(?<!\bat )(?<!\ba )(?<!\bper )\b({_ORDINAL})"
    r"(?=\s*(?:[?,:;]|$)| (?:out of|of|among|in|on|while|when|during|after|before)\b)"
)
# A place in a contest, or a title such as First Minister, is no place in time.
_STANDING = _pattern(
    rf"\b(?:finish(?:e[sd])?|rank(?:s|ed)?|placed|who (?:came|comes)) (?:in )?(?:{_ORDINAL})\b"
    rf"(?! in {_FOOTAGE})"
    rf"|\b(?:came|comes?|is|was) (?:the )?(?:{_ORDINAL}) (?:in|at|on) (?:\w+ ){{1,3}}"
    r"(?:race|contest|competition|election|poll|vote|league|table|rankings?|final|tournament)\b"
    rf"|\bthe (?=(?-i:[A-Z][a-z]+ [A-Z]))(?:{_ORDINAL})\b"
)
_EXTREME = _pattern(r"\b(before|after) (?:all )?(?:of )?the (?:others|rest)\b")
# The denial must be of the place or the order: "Which bird that is not red comes first?" has none.
_WRONG = "(?:incorrect|wrong|false)"
_NEGATED = _pattern(
    rf"(?:\b(?:not|never|cannot)|n['\u2019]t)(?: (?:comes?|be|an?|the|in|show|{_SHOWING}s?))*"
    rf" (?:(?:{_ORDINAL})\b|(?:before|after) (?:all )?(?:of )?the (?:others|rest)\b"
    r"|(?:(?:correct|right|true|chronological) )*(?:order|sequence)\b|(?:correct|right|true)\W*$)"
    rf"|\b(?:is|are|in)(?: the| an?)? {_WRONG} (?:order|sequence)\b"
    rf"|\b(?:is|are) (?:{_WRONG}|out of order)\W*$"
)
_LABEL = _pattern(r"(?:^|(?<=[\s:]))(?:\(?([1-9a-h])\)|([1-9])\.(?= )|([\u2460-\u2468]))")
_LOOSE_ENDS = _pattern(r"^ |[,;.?]?(?: and)? ?$")
_CLOCK = r"\d{1,2}(?::[0-5]\d){1,2}"
_SPAN = _pattern(
    rf"\b(?:at|from|between|around|during) ({_CLOCK})(?:\s*(?:-|\u2013|to|and)\s*({_CLOCK}))?"
    r"(?![:\d]| ?[ap]\.?m\b)"
)
_BOUND = _pattern(rf"\b(?:(before|until|up to|by)|after|since) ({_CLOCK})(?![:\d]| ?[ap]\.?m\b)")


@dataclass(frozen=True)
class TimeAnchor:
    """The event that a question counts from, as in "after the bell rings"."""

    event: str
    side: Side


@dataclass(frozen=True)
class Wording:
    kind: Kind
    about_now: bool
    is_lasting: bool
    """It asks about a state of affairs, so that a "now" in it means "these days"."""
    counted: str | None
    """What is to be counted over time. A number that one frame shows is no count."""
    anchor: TimeAnchor | None
    place: int | None
    """Which of the options it asks for, in the order of their showing, as an index."""
    negated: bool
    """It asks which option is not in that place, or which order is wrong."""
    span: tuple[float, float] | None
    """The time in the footage that it names."""
    events: dict[str, str]
    """What it lists to be put in order, by label, as in "(1) a goal, (2) a foul"."""
    things: list[str]
    words: Signal | None
    """Whether it asks about what is said, or what is written."""
    phrase: CountedPhrase | None
    """The words to be counted."""


def read_wording(question: str) -> Wording:
    plain = " ".join(question.split())
    # Words within a quotation are the footage's, and say nothing of the question.
    own = _QUOTED.sub(lambda found: "_" * len(found[0]), plain)
    counted = _counted(plain, own)
    return Wording(
        kind=_kind(own),
        about_now=says_now(own) and not is_lasting(own),
        is_lasting=is_lasting(own),
        counted=counted,
        anchor=_anchor(plain, own),
        place=_place(own),
        negated=bool(_NEGATED.search(own)),
        span=_span(own) or (_bound(own) if counted else None),
        events=_events(plain, own),
        things=things_in(plain),
        words=signal_asked(own),
        phrase=phrase_counted(counted) if counted else None,
    )


def _kind(own: str) -> Kind:
    if _CAUSAL.search(own):
        return "causal"
    return "temporal" if _TEMPORAL.search(own) else "descriptive"


def _counted(question: str, own: str) -> str | None:
    found = _HOW_OFTEN.search(own) or (_OVER_TIME.search(own) and _HOW_MANY.search(own))
    if not found:
        return None
    return _BOUND.sub("", _SPAN.sub("", question[found.start(1) :])).strip(" ?")


def _place(own: str) -> int | None:
    if extreme := _EXTREME.search(own):
        return 0 if extreme[1].lower() == "before" else -1
    found = None if _STANDING.search(own) else _RANKING.search(own)
    return _PLACES[(found[1] or found[2]).lower()] if found else None


def _events(question: str, own: str) -> dict[str, str]:
    labels = list(_LABEL.finditer(own))
    ends = [*(each.start() for each in labels[1:]), len(question)]
    return {
        folded_words(label[0])[0]: _LOOSE_ENDS.sub("", question[label.end() : end])
        for label, end in zip(labels, ends, strict=False)
    }


def _span(own: str) -> tuple[float, float] | None:
    if not (found := _SPAN.search(own)):
        return None
    times = [_seconds(each) for each in found.groups() if each]
    return min(times), max(times) + 1


def _bound(own: str) -> tuple[float, float] | None:
    if not (found := _BOUND.search(own)):
        return None
    return (0, _seconds(found[2])) if found[1] else (_seconds(found[2]), math.inf)


def _seconds(clock: str) -> float:
    return sum(int(part) * 60.0**power for power, part in enumerate(reversed(clock.split(":"))))


def _anchor(question: str, own: str) -> TimeAnchor | None:
    if not (found := _ANCHOR.search(own)):
        return None
    side: Side = "before" if found[1].lower() == "before" else "after"
    return TimeAnchor(question[slice(*found.span(2))], side)
