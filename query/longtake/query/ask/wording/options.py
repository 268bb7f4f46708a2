"""Gives a question's options their letters, and finds which option a reply or a count picks."""

import math
import re
from collections.abc import Sequence
from string import ascii_uppercase

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words

_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty"""
_VALUES = {word: value for value, word in enumerate(_NUMBERS.split())}
_VALUES |= {"none": 0, "never": 0, "once": 1, "twice": 2, "thrice": 3}
_AT_MOST = re.compile(r"\b(?:at most|up to|not? more than|or (?:fewer|less))\b")
_AT_LEAST = re.compile(r"\b(?:at least|not? (?:fewer|less) than|(?:or|and) (?:more|over|above))\b")
_ABOVE = re.compile(r"\b(?:(?:more|greater) than|over|above)\b")
_BELOW = re.compile(r"\b(?:(?:fewer|less) than|under|below)\b")
_BETWEEN = re.compile(r"\d ?[-\u2013~] ?\d|\b(?:to|or|between)\b", re.IGNORECASE)


def lettered(options: Sequence[str]) -> dict[str, str]:
    """Key the options by letter, removing any "A." or "(a)" that they all came with."""
    letters = ascii_uppercase[: len(options)]
    bare = [
        re.fullmatch(rf"\(?{letter}[.):]\s*(.+)", option, re.IGNORECASE | re.DOTALL)
        for letter, option in zip(letters, options, strict=True)
    ]
    texts = [found[1] for found in bare if found] if all(bare) else options
    return dict(zip(letters, texts, strict=True))


def letter_in(reply: str, options: dict[str, str]) -> str | None:
    """Return the letter of the option that a reply gives, by its letter or by its words."""
    said = re.sub(r"^\W*(?:the )?(?:answer|option)(?: is)?\W*", "", reply.strip(), flags=re.I)
    for letter, option in options.items():
        if said.casefold().rstrip(".") == option.casefold().rstrip("."):
            return letter
    found = re.match(r"\(?([A-Za-z])(?:$|[.):,\n])", said)
    return found[1].upper() if found and found[1].upper() in options else None


def letter_quoted(quote: str, question: str, options: dict[str, str]) -> str | None:
    """Return the letter of the only option whose keywords, less the question's, are in a quote."""
    said, asked = set(folded_words(quote)), set(folded_words(question))
    keywords = {
        letter: {word for word in folded_words(option) if not is_stopword(word)} - asked
        for letter, option in options.items()
    }
    present = [letter for letter, words in keywords.items() if words and words <= said]
    return present[0] if len(present) == 1 else None


def accepts_a_count(options: dict[str, str]) -> bool:
    """Say whether a count can answer the question: it has no options, or one with a number."""
    return not options or any(map(_counts_in, options.values()))


def has_yes_or_no(options: dict[str, str]) -> bool:
    """Say whether any option is yes, no, true or false, which word matching cannot judge."""
    words = {" ".join(folded_words(option)) for option in options.values()}
    return not words.isdisjoint({"yes", "no", "true", "false"})


def letter_nearest(count: int, options: dict[str, str]) -> str | None:
    """Return the letter of the option whose number or range is nearest to a count."""
    spans = {letter: span for letter, option in options.items() if (span := _counts_in(option))}
    gaps = {letter: max(least - count, count - most, 0) for letter, (least, most) in spans.items()}
    return min(gaps, key=gaps.__getitem__, default=None)


def _counts_in(option: str) -> tuple[float, float] | None:
    """Parse an option such as "2", "2-4" or "over 4" as its lowest and highest count."""
    words = folded_words(option.replace("+", " or more "))
    values = (int(w) if w.isdecimal() and len(w) < 10 else _VALUES.get(w) for w in words)
    if not (numbers := [value for value in values if value is not None]):
        return None
    text = " ".join(words)
    if _AT_MOST.search(text):
        return 0, numbers[0]
    if _AT_LEAST.search(text):
        return numbers[0], math.inf
    above, below = _ABOVE.search(text) or ">" in option, _BELOW.search(text) or "<" in option
    if above or below:
        return min(numbers) + 1 if above else 0, max(numbers) - 1 if below else math.inf
    return numbers[0], max(numbers[:2]) if _BETWEEN.search(option) else numbers[0]


def as_answer(said: str, options: dict[str, str]) -> str | None:
    """Return the letter of the option that a reply picks, or the reply if there are no options."""
    return letter_in(said, options) if options else said or None
