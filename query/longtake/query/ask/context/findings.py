"""What the steps hand to each other: what was seen somewhere, and what it all comes to."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from longtake.core import ranges
from longtake.core.text.times import clock_range
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import Evidence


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


_RUN_UP_SECONDS = 2


@dataclass(frozen=True)
class Finding:
    """Only a step that has looked at a segment, or read its words, makes one."""

    segment: Segment
    observation: str
    backing: dict[str, float] = field(default_factory=dict)
    """How likely it makes each answer: an option's letter, or else a few words."""
    relevant: bool = True

    def as_evidence(self) -> Evidence:
        segment = self.segment
        opening = max(segment.start, round(segment.time - _RUN_UP_SECONDS, 3))
        return Evidence(
            stream=segment.window.stream.name,
            start=segment.start,
            end=segment.end,
            time=segment.time,
            play_from=opening if segment.play_from is None else segment.play_from,
            quote=segment.quote,
            wall_clock=segment.window.wall_clock(segment.time),
            note=self.observation,
        )


@dataclass(frozen=True)
class Conclusion:
    answer: str | None = None
    """None when the footage does not say."""
    choice: str | None = None
    support: list[Finding] = field(default_factory=list)
    sure: bool = False
    """All that was found agrees on it, and by a wide margin."""


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (each.segment.place, each.segment.time))
