"""The working form of a chapter or a digest, before it is trimmed to the requested range."""

from dataclasses import dataclass

from longtake.query.schemas.summaries import Method


@dataclass(frozen=True)
class Draft:
    start: float
    end: float
    title: str
    text: str
    """The summary's text. It is empty if the footage has no caption or words."""
    method: Method

    @property
    def seconds(self) -> float:
        return self.end - self.start


def shortened(text: str, limit: int) -> str:
    """Put a text on one line of at most `limit` characters, cutting between words if possible."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    space = line.rfind(" ", limit // 2, limit)
    return line[: space if space > 0 else limit - 1].rstrip(",;:") + "\u2026"
