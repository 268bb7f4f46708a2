"""The values that steps pass to each other: segments, findings about them, and a conclusion."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from longtake.core import ranges
from longtake.core.text.times import clock_range
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import Evidence
from longtake.query.schemas.base import Signal
from longtake.query.schemas.people import PersonRef

_LEAD_IN_SECONDS = 2


@dataclass(frozen=True)
class Segment:
    """A time range of one stream that may hold the answer."""

    window: Window
    start: float
    end: float
    time: float
    """The moment in the segment that best matches the question."""
    weight: float = 1
    caption: str | None = None
    quote: str | None = None
    """The speech or on-screen text that search matched."""
    play_from: float | None = None
    """Where to start playback in order to hear or see the quote."""
    shots: int = 1
    """How many quick shots were joined to make it."""

    @classmethod
    def between(cls, window: Window, start: float, end: float) -> "Segment":
        return cls(window, start, end, round((start + end) / 2, 3))

    @property
    def has_picture(self) -> bool:
        return not any(a <= self.time < b for a, b in self.window.progress.done.sound_only)

    @property
    def key(self) -> tuple[str, float]:
        """The stream's name and the start time, which identify a scene and sort in time order."""
        return self.window.stream.name, self.start

    @property
    def range(self) -> ranges.Range:
        return self.start, self.end

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def overlaps(self, other: "Segment") -> bool:
        return self.window is other.window and self.start < other.end and other.start <= self.end

    def holds(self, other: "Segment") -> bool:
        """Say whether the other's `time` is in this segment."""
        return self.window is other.window and self.start <= other.time < self.end

    def at(self, time: float) -> "Segment":
        return replace(self, time=round(time, 3))

    def with_match(self, hit: "Segment") -> "Segment":
        """Return this segment with the time and the quote of a search hit in it."""
        if hit.key == self.key and self.shots == 1:
            return replace(hit, weight=self.weight)
        return replace(self, time=hit.time, quote=hit.quote, play_from=hit.play_from)

    def within(self, span: "Segment") -> "Segment":
        """Return the part of this segment that lies inside `span`."""
        start, end = max(self.start, span.start), min(self.end, span.end)
        part = replace(self, start=start, end=end)
        return part if start <= self.time < end else part.at((start + end) / 2)

    def __str__(self) -> str:
        return f"{self.window.stream.name} {clock_range(self.start, self.end)}"


@dataclass(frozen=True, kw_only=True)
class FootageLine(Segment):
    """A sentence of speech, or a block of on-screen text."""

    signal: Signal
    text: str
    """The same as `quote`, but with a block's line breaks."""
    is_aside: bool = False
    """It scrolls or sits in a corner, so it need not be about what is said meanwhile."""
    speaker: PersonRef | None = None


@dataclass(frozen=True)
class Finding:
    """What a step saw or read in a segment that it examined. Findings are cited as evidence."""

    segment: Segment
    observation: str
    """It is empty if the segment's words were read, and nothing is known of its frames."""
    scores: dict[str, float] = field(default_factory=dict)
    """The likelihood of each answer, keyed by an option's letter or by a free-form answer."""
    relevant: bool = True
    frames: int = 0
    """How many different frames an able vision model saw of the segment."""
    wish: Segment | None = None
    """The footage that the vision model asked to see next."""
    is_sighting: bool = False
    """The segment's `time` is when what was observed is first seen in it."""
    speaker: str | None = None
    """The name or id of the one person who says the segment's quote."""

    def as_evidence(self) -> Evidence:
        segment = self.segment
        lead_in = max(segment.start, round(segment.time - _LEAD_IN_SECONDS, 3))
        return Evidence(
            stream=segment.window.stream.name,
            start=segment.start,
            end=segment.end,
            time=segment.time,
            play_from=lead_in if segment.play_from is None else segment.play_from,
            quote=segment.quote,
            speaker=self.speaker,
            wall_clock=segment.window.wall_clock(segment.time),
            note=self.observation,
        )


@dataclass(frozen=True)
class Conclusion:
    """A strategy's result: the answer, the chosen option's letter, and the findings to cite."""

    answer: str | None = None
    """None when the footage does not say."""
    choice: str | None = None
    support: list[Finding] = field(default_factory=list)
    sure: bool = False
    """The evidence is strong enough for the answer not to be shown as a guess."""
    kind: str = ""
    """How small models reached the answer, which selects the weights for `features`."""
    features: dict[str, float] = field(default_factory=dict)
    """Measures of the evidence, from which `local/confidence` computes `confidence`."""
    confidence: float | None = None
    """The calibrated chance that the answer is right, if there is one."""
    instead: str = ""
    """With no answer, what `support` does say on the subject, as when the question is mistaken."""
    needs_able_model: bool = False
    """Small models cannot answer this. `support` then holds the moments most worth watching."""


def format_segments(segments: Iterable[Segment]) -> str:
    return ", ".join(map(str, segments)) or "none"


def in_time_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.segment.key, finding.segment.time))


def only_relevant(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.relevant]


def top(scores: dict[str, float]) -> str:
    """Return the answer with the highest score, or an empty string if there is none."""
    return max(scores, key=scores.__getitem__, default="")


def format_scores(scores: dict[str, float]) -> str:
    ranked = sorted(scores.items(), key=lambda pair: -pair[1])
    return ", ".join(f"{answer} {score:.2f}" for answer, score in ranked)
