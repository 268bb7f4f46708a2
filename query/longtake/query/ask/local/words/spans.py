"""Finds a reader's answer in the passage, so that only the footage's own words are given."""

import re
from typing import NamedTuple

from rapidfuzz import fuzz

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.findings import FootageLine
from longtake.query.ask.local.words.passages import Passage

# Out of 100. The reader drops accents, and now and then mends a spelling.
_MIN_LIKENESS = 85
_SIGN = re.compile(r"[$%\u00a3\u00a5\u20ac\u00b0][.,]?")
_PUNCTUATION = re.compile(r"""^["'(\u201c\u00bf\u00a1]+|["'),.;:!?\u201d]+$""")
# After one of these, a span says less than the footage does, or the opposite.
_QUALIFIER = re.compile(
    r"(?:\b(?:not|no|never|nor|neither|without|minus|nearly|almost|than|up to|at (?:least|most)"
    r"|nicht|keine?n?|pas|sin)|n['\u2019]t)(?: (?:an?|the|be|been|in|at|to))?$",
    re.IGNORECASE,
)
_BOUND = re.compile(r"(?:\w+ than|up to|at least|at most|nearly|almost|minus|over|under)$", re.I)


class Span(NamedTuple):
    line: FootageLine
    last_line: FootageLine
    text: str
    stands_alone: bool
    """It is not negated by the words before it, and does not run on into another line."""


def span_of(answer: str, passage: Passage) -> Span | None:
    """Return the whole words that the answer copies, preferring those near the best line."""
    wanted = " ".join(folded_words(answer))
    words = [
        (word, line) for line in passage.lines for word in ", ".join(line.text.splitlines()).split()
    ]
    folded = [" ".join(folded_words(word)) for word, _ in words]
    size, found = len(answer.split()), []
    for at in range(len(words)) if wanted else ():
        for end in range(at + max(1, size - 1), min(at + size + 1, len(words)) + 1):
            run = " ".join(filter(None, folded[at:end]))
            likeness = fuzz.ratio(wanted, run, score_cutoff=_MIN_LIKENESS)
            if likeness and folded[at] and folded[end - 1] and _figures(run) == _figures(wanted):
                found.append((likeness, -abs(words[at][1].start - passage.best.start), at, end))
    return _as_span(words, *max(found)[2:]) if found else None


def _figures(text: str) -> list[str]:
    return re.findall(r"\d+", text)


def _as_span(words: list[tuple[str, FootageLine]], at: int, end: int) -> Span:
    """Return a run of words, with any sign beside it and any "more than" before a figure."""
    line = words[at][1]
    at -= at > 0 and bool(_SIGN.fullmatch(words[at - 1][0]))
    end += end < len(words) and bool(_SIGN.fullmatch(words[end][0]))
    before = " ".join(word for word, of in words[:at] if of is line)
    text = _PUNCTUATION.sub("", " ".join(word for word, _ in words[at:end]))
    if _figures(text) and (bound := _BOUND.search(before)) and before[: bound.start()][-1:] in " ":
        before, text = before[: bound.start()].rstrip(), f"{bound[0]} {text}"
    last_line = words[end - 1][1]
    return Span(line, last_line, text, last_line is line and not _QUALIFIER.search(before))
