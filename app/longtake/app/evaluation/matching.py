"""Grade an open answer with no judge. It knows no synonyms, so it errs on the low side."""

import re
from collections.abc import Sequence

from longtake.app.evaluation.cells import unlettered
from longtake.core.text.folding import folded, places

_ARTICLES = {"a", "an", "the"}
_DOUBTS = {
    "no",
    "not",
    "never",
    "neither",
    "nor",
    "or",
    "isnt",
    "arent",
    "wasnt",
    "doesnt",
    "didnt",
}
_SPELT = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_DIGITS = {word: str(number) for number, word in enumerate(_SPELT.split())}
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:[.:]\d+)*")
_ANY_NUMBER = rf"(?:\d+|\b(?:{'|'.join(_DIGITS)})\b)"
_BEFORE = (
    r"\b(?:at (?:the )?(?:very )?(?:least|most)|(?:more|less|fewer|greater) than|up to|upwards of"
    r"|(?:minimum|maximum) of|over|under|above|below|almost|nearly)\b|[<>≤≥]=?"
)
_AFTER = r"\+|\bplus\b|\bat (?:the )?(?:very )?(?:least|most)\b|\band (?:up|over|above)\W*$"
# "At least 3" does not say that there are 3.
_BOUND = re.compile(rf"({_BEFORE})[\s$€£-]*{_ANY_NUMBER}|{_ANY_NUMBER}(?: \w+)?[\s,%-]*({_AFTER})")


def matches(answer: str, target: str, options: Sequence[str] = ()) -> bool:
    """The answer must hold the target's words in order, and nothing that takes them back."""
    said, wanted = _words(answer), _words(target)
    if not wanted:
        return answer.strip() == target.strip()
    numbers = _numbers(target)
    if numbers and (_numbers(answer) != numbers or _bounds(answer) != _bounds(target)):
        return False
    if _DOUBTS & (set(said) - set(wanted)):
        return False
    choices = [words for each in options if (words := _words(unlettered(each)))]
    # The target may be a short form of the right option, which is then the only one to hold it.
    holders = [each for each in choices if _holds(each, wanted)]
    right = holders[0] if len(holders) == 1 else wanted
    if any(_holds(said, each) and not _holds(right, each) for each in choices):
        return False
    return _holds(said, wanted)


def _words(text: str) -> list[str]:
    words = [_DIGITS.get(word, word) for word in folded(_ungrouped(text))]
    return [word for word in words if word not in _ARTICLES] or words


def _numbers(text: str) -> set[str]:
    spelt = {_DIGITS[word] for word in folded(text) if word in _DIGITS}
    return spelt | set(_NUMBER.findall(_ungrouped(text)))


def _bounds(text: str) -> set[str]:
    found = _BOUND.findall(" ".join(text.casefold().split()))
    return {(before or after).rstrip(".! ") for before, after in found}


def _ungrouped(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)


def _holds(words: list[str], phrase: list[str]) -> bool:
    return next(places(phrase, words), None) is not None
