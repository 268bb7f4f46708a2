"""A chapter's title: one that the footage shows, or else the start of a sentence."""

import re

from longtake.core.text.folding import folded
from longtake.query.summaries.drafts import shortened
from longtake.query.summaries.material import Material, Shown

TITLE_CHARACTERS = 70
# Of the picture's height. Credits, tickers and subtitles are smaller.
_LEAST_LINE_HEIGHT = 0.06
_MOST_LINES = 3
_LEAST_SECONDS = 1.5
_CLAUSE = re.compile(r"[,;:] |\. | (?:with|while|and|which|that|as|in|on|at|against) ")


def title_on_screen(scenes: list[Material]) -> str | None:
    shown = [each for scene in scenes for each in scene.shown if _is_heading(each)]
    best = max(shown, key=_line_height, default=None)
    return " ".join(best.text.split()) if best else None


def title_from(sentence: str) -> str:
    """Cut a long sentence before its last clause that does not fit."""
    if len(sentence := sentence.removesuffix(".")) <= TITLE_CHARACTERS:
        return sentence
    ends = [each.start() for each in _CLAUSE.finditer(sentence)]
    fitting = [end for end in ends if TITLE_CHARACTERS // 3 <= end <= TITLE_CHARACTERS]
    return sentence[: fitting[-1]] if fitting else shortened(sentence, TITLE_CHARACTERS)


def _is_heading(shown: Shown) -> bool:
    left, _, right, _ = shown.box
    is_logo = right < 0.3 or left > 0.7
    return (
        not is_logo
        and shown.end - shown.start >= _LEAST_SECONDS
        and _line_height(shown) >= _LEAST_LINE_HEIGHT
        and len(shown.text.splitlines()) <= _MOST_LINES
        and len(shown.text) <= TITLE_CHARACTERS
        and len("".join(folded(shown.text))) >= 4
    )


def _line_height(shown: Shown) -> float:
    return (shown.box[3] - shown.box[1]) / len(shown.text.splitlines())
