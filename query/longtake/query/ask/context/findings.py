"""What the steps hand to each other: what was seen somewhere, and what it all comes to."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from longtake.query.ask.context.segment import Segment
from longtake.query.schemas.ask import Evidence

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
