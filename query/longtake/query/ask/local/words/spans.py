"""Finds a reader's answer in the passage, so that only the footage's own words are given."""

from typing import NamedTuple

from rapidfuzz import fuzz

from longtake.core.text.folding import tokens
from longtake.query.ask.context.findings import FootageLine
from longtake.query.ask.local.words.passages import Passage

# Out of 100. The reader drops accents, and now and then mends a spelling.
_MIN_LIKENESS = 85


class Span(NamedTuple):
    line: FootageLine
    text: str


def span_of(answer: str, passage: Passage) -> Span | None:
    """Return the run of words that the answer copies, preferring one near the best line."""
    wanted = [token.word for token in tokens(answer)]
    found: list[tuple[float, float, Span]] = []
    for line in passage.lines if wanted else ():
        text = ", ".join(line.text.splitlines())
        words = tokens(text)
        # An answer may run on into the next line, and is then placed by its start.
        size = min(len(wanted), len(words))
        for at in range(len(words) - size + 1):
            run = words[at : at + size]
            if size < len(wanted) and 2 * size < len(wanted):
                continue
            likeness = fuzz.ratio(" ".join(wanted[:size]), " ".join(word.word for word in run))
            if likeness >= _MIN_LIKENESS:
                copied = _with_signs(text, run[0].start, run[-1].end)
                away = abs(line.start - passage.best.start)
                found.append((likeness * size, -away, Span(line, copied)))
    return max(found, key=lambda each: each[:2])[2] if found else None


def _with_signs(text: str, start: int, end: int) -> str:
    """Return a run of words with what is attached to its ends, such as a currency sign."""
    start = max(text.rfind(" ", 0, start) + 1, start - 1)
    end = min(end + 1, (text + " ").find(" ", end))
    return text[start:end].strip(".,;:!?\"'()\u201c\u201d")
