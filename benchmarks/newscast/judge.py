"""Judges an open answer as right, wrong or declined."""

import re
import unicodedata
from collections.abc import Sequence, Set
from decimal import Decimal
from typing import Literal

from num2words import num2words
from rapidfuzz.fuzz import ratio

from benchmarks.support.labels import Row, Spans, within

Verdict = Literal["right", "wrong", "declined"]

SHORT_WORDS = 8
QUOTE_WORDS = 60
MOMENT_TOLERANCE = 5
_EVIDENCE_COUNTED = 3
_NAME_LIKENESS = 75
_IGNORED = re.compile(
    "a|an|the|of|and|to|in|on|at|by|for|from|with|his|her|its|their|s"
    "|der|die|das|el|la|los|las|pounds|dollars|percent"
)
_SMALL_NUMBERS = {
    num2words(number, to=form): number
    for number in (*range(20), *range(20, 100, 10))
    for form in ("cardinal", "ordinal")
    if (number, form) != (2, "ordinal")  # "Second" is also a unit.
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[\u4e00-\u9fff]|[^\W\d_]+")
_TIME = re.compile(r"(?<![\d:])(?:(\d+):)?(\d+):(\d\d)(?![\d:])")


def _is_number(token: str) -> bool:
    return token[0].isdecimal()


def _with_figures(words: Sequence[str]) -> list[str]:
    """Return the words with each number as one token of figures, however it was written."""
    tokens: list[str | Decimal] = []
    room = 0  # A spelt number below this adds to the last: "forty" has room for "five".
    for word in words:
        last = tokens[-1] if tokens else ""
        if word in _SCALES:
            if isinstance(last, Decimal):
                # In "two thousand five hundred" the scale applies to the five alone.
                scaled = last % 1000 if word == "hundred" else last
                tokens[-1] = last - scaled + scaled * _SCALES[word]
            else:
                tokens.append(Decimal(_SCALES[word]))
            room = _SCALES[word]
        elif (value := _SMALL_NUMBERS.get(word)) is not None:
            if isinstance(last, Decimal) and value < room:
                tokens[-1] = last + value
            else:
                tokens.append(Decimal(value))
            room = 10 if value >= 20 else 0
        elif word != "and" or room < 100:
            tokens.append(Decimal(word) if _is_number(word) else word)
            room = 0
    return [each if isinstance(each, str) else f"{each.normalize():f}" for each in tokens]


def tokens_of(text: str) -> list[str]:
    """Return text's words, less case, accents, punctuation, articles and number formatting."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(each for each in decomposed if not unicodedata.combining(each))
    plain = re.sub(r"(?<=\d),(?=\d{3}(?!\d))|(?<=\d)(st|nd|rd|th)\b", "", plain)
    plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
    words = [word for word in _with_figures(_TOKEN.findall(plain)) if not _IGNORED.fullmatch(word)]
    return [word.removesuffix("s") if len(word) > 3 else word for word in words]


def _is_name(form: str) -> bool:
    return all(word[0].isupper() for word in form.split()) and not re.search(r"\d", form)


def _holds(said: list[str], gold: list[str]) -> bool:
    """Say whether the gold's words come close together in any order, as a date's may."""
    return any(set(gold) <= set(said[at : at + len(gold) + 1]) for at in range(len(said)))


def _holds_name(said: list[str], name: list[str], known: Set[str]) -> bool:
    """Say whether a name is there as it might be heard, or its last word is the whole answer."""
    runs = (said[at : at + size] for at in range(len(said)) for size in range(1, len(name) + 2))
    return said == name[-1:] or any(
        ratio("".join(run), "".join(name)) >= _NAME_LIKENESS
        # Ireland is no misspelling of Iceland if the footage has both, and half a name is none.
        and not (len(run) <= len(name) and set(run) <= known)
        for run in runs
    )


def _is_gist(said: list[str], gold: list[str]) -> bool:
    shared = len(set(said) & set(gold))
    return (
        len(gold) >= 3
        and shared >= max(0.75 * len(set(said)), 0.4 * len(set(gold)))
        and set(filter(_is_number, said)) == set(filter(_is_number, gold))
    )


def _matches(answer: str, form: str, known: Set[str]) -> bool:
    said, gold = tokens_of(answer), tokens_of(form)
    if gold in (["yes"], ["no"]):
        return said[:1] == gold
    return (
        _holds(said, gold)
        or _is_gist(said, gold)
        or (_is_name(form) and _holds_name(said, gold, known))
    )


def gives_moment(answer: str, spans: Spans) -> bool:
    time = _TIME.search(answer)
    if not time:
        return False
    hours, minutes, seconds = (int(part or 0) for part in time.groups())
    return within(3600 * hours + 60 * minutes + seconds, spans, MOMENT_TOLERANCE)


def is_short(answer: str) -> bool:
    return len(answer.split()) <= SHORT_WORDS


def judge(
    label: Row, answer: str | None, evidence: Spans, known: Set[str] = frozenset()
) -> Verdict:
    """Judge an answer, which is None if the question was declined.

    `evidence` is the answer's spans, best first. `known` is the tokens of the footage's true words.
    """
    if answer is None:
        return "declined"
    if not label["answers"]:
        return "wrong"
    if label["kind"] == "moment":
        return "right" if gives_moment(answer, label["spans"]) else "wrong"
    located = any(
        start < to and since < end
        for start, end in evidence[:_EVIDENCE_COUNTED]
        for since, to in label["spans"]
    )
    if not is_short(answer) and not (located and len(answer.split()) <= QUOTE_WORDS):
        return "wrong"
    opposite = {"yes": ["no"], "no": ["yes"]}.get(label["answers"][0])
    if tokens_of(answer)[:1] == opposite:
        return "wrong"
    return "right" if any(_matches(answer, form, known) for form in label["answers"]) else "wrong"
