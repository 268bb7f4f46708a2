"""What the steps of a question hand to one another: a stretch of one stream."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from longtake.core import ranges
from longtake.core.text.times import clock_range
from longtake.query.reading.windows import Window


@dataclass(frozen=True)
class Segment:
    """A stretch of footage that may hold the answer."""

    window: Window
    start: float
    end: float
    time: float
    """Its most telling moment."""
    weight: float = 1
    caption: str | None = None
    quote: str | None = None
    """The words, said or written, that it was found by."""
    play_from: float | None = None
    """Just before those words."""

    @property
    def has_picture(self) -> bool:
        return not any(a <= self.time < b for a, b in self.window.progress.done.sound_only)

    @property
    def place(self) -> tuple[str, float]:
        return self.window.stream.name, self.start

    @property
    def range(self) -> ranges.Range:
        return self.start, self.end

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def overlaps(self, other: "Segment") -> bool:
        return self.window is other.window and self.start < other.end and other.start <= self.end

    def at(self, time: float) -> "Segment":
        return replace(self, time=round(time, 3))

    def within(self, span: "Segment") -> "Segment":
        start, end = max(self.start, span.start), min(self.end, span.end)
        cut = replace(self, start=start, end=end)
        return cut if start <= self.time < end else cut.at((start + end) / 2)

    def __str__(self) -> str:
        return f"{self.window.stream.name} {clock_range(self.start, self.end)}"


def listed(segments: Iterable[Segment]) -> str:
    return ", ".join(map(str, segments)) or "none"
