"""Decides where one line of speech ends and the next begins: at a stop, a pause or a limit."""

import re
from collections.abc import Iterable, Sequence

from longtake.core.schema.speech import Word

# Longer than a breath, or than the gap between two cues of one sentence.
LONG_PAUSE_SECONDS = 1.5
# Unpunctuated speech is split too, so that a hit is a short moment with a short quote.
LONGEST_LINE_SECONDS = 15
LONGEST_LINE_CHARACTERS = 300

_CLOSERS = r"[\"'\u2019\u201d\u00bb\u300d\u300f)\s]*$"
# With the stops of Chinese and Japanese, Arabic, Urdu, Hindi, Burmese, Khmer and Amharic.
STOPS = ".!?\u3002\uff01\uff1f\uff0e\u061f\u06d4\u0964\u0965\u104b\u17d4\u1362"
_STOP = re.compile(f"[{STOPS}]{_CLOSERS}")
_TRAILING_OFF = re.compile(rf"(\.\.|\u2026){_CLOSERS}")
_ABBREVIATION = re.compile(
    r"\W*((?i:mrs?|ms|dr|prof|st|mt|sra?|jr|mme|vs|gen|gov|sen|lt|sgt|capt)|[A-HJ-Z]|(\w\.)+[^\W\d])\."
)


def ends_sentence(word: Word, following: Word) -> bool:
    if _TRAILING_OFF.search(word.text):
        return following.text.lstrip()[:1].isupper()
    return bool(_STOP.search(word.text)) and not _ABBREVIATION.fullmatch(word.text)


def runs_on(line: Sequence[Word], more: Sequence[Word]) -> bool:
    """Say whether `more` continues the line, as opposed to starting a new one."""
    return (
        not ends_sentence(line[-1], more[0])
        and more[0].start - line[-1].end < LONG_PAUSE_SECONDS
        and fits([*line, *more])
    )


def fits(line: Sequence[Word]) -> bool:
    return (
        line[-1].end - line[0].start <= LONGEST_LINE_SECONDS
        and sum(len(word.text) for word in line) <= LONGEST_LINE_CHARACTERS
    )


def sentences(words: Iterable[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    for word in words:
        if lines and runs_on(lines[-1], [word]):
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines
