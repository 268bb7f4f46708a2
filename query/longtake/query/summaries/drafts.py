"""A chapter or a digest, while a summary is being made."""

from dataclasses import dataclass

from longtake.query.schemas.summaries import Method


@dataclass(frozen=True)
class Draft:
    start: float
    end: float
    title: str
    text: str
    """Empty where nothing is known of the footage."""
    method: Method


def shortened(text: str, most: int) -> str:
    """Put it on one line of at most so many characters, cut between words where it has them."""
    line = " ".join(text.split())
    if len(line) <= most:
        return line
    space = line.rfind(" ", most // 2, most)
    return line[: space if space > 0 else most - 1].rstrip(",;:") + "\u2026"
