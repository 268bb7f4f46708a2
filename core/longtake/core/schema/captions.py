"""The caption stage's stored results: descriptions of scenes, and who or what is in them."""

from collections.abc import Sequence
from typing import Literal

from longtake.core.schema.base import Blob, Box, EntityKind, Record
from longtake.core.text.times import clock


class FrameRegion(Record):
    """A box in the frame at one time, in which a character or object can be seen."""

    time: float
    box: Box


class Sighting(Record):
    """A character or object in one scene, before it is linked to an entity."""

    kind: EntityKind
    name: str
    named_by: Literal["detector", "small", "full"]
    description: str
    look: FrameRegion
    vector: Blob
    guess: str = ""
    """A small model's word for it, if the frame did not bear that out. Only linking uses it."""
    colours: Blob = b""
    """For a person, a histogram of the crop's colours, which tells apart people who look alike."""
    clarity: float | None = None
    """How well an able model's `look` shows it, from 0 to 2. None if the model gave no box."""
    recognised: str = ""
    """The id of the known entity that an able model took it for, if any."""
    pictured: list[str] = []
    """The ids of the known entities whose best frames that model was shown."""


class Cost(Record):
    """What calls to an endpoint took, by the server's own count of tokens."""

    calls: int = 0
    pictures: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    calls_without_tokens: int = 0
    """The calls for which the server gave no count."""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(**{name: count + getattr(other, name) for name, count in self})


class Caption(Record):
    """CAPTION's result for one scene."""

    model: str
    text_model: str
    subject_model: str
    time: float
    """The time of the scene's most typical frame."""
    brief: str
    """Empty, like `vector`, if the frame bore out nothing that a small model said."""
    details: str
    sightings: list[Sighting]
    vector: Blob
    known_at: float = 0
    """The footage time by which the words given to the model were known, or 0 if it had none."""
    cost: Cost | None = None
    """None if the calls were not counted, as with a local model."""


class MergeVerdict(Record):
    """The vision model's answer to whether two similar entities are the same."""

    model: str
    same: bool
    cost: Cost | None = None


class HourEstimate(Record):
    """What captioning an hour of footage will take of an endpoint. Each pair is a low and a high.

    The low is for a camera that never cuts, and the high for a film that cuts every few seconds.
    """

    model: str
    calls: tuple[int, int]
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    """What a reasoning model spends on thought is not included."""
    summary: str
    """The estimate as a sentence for users."""

    def summary_for(self, lengths: Sequence[float]) -> str:
        """Word the estimate for files of these lengths in seconds. Each takes at least one call."""
        shares = [sum(max(each / 3600, 1 / calls) for each in lengths) for calls in self.calls]

        def scaled(hourly: tuple[int, int]) -> str:
            ends = (round(float(f"{n * s:.2g}")) for n, s in zip(hourly, shares, strict=True))
            return " to ".join(f"{end:,}" for end in sorted(set(ends)))

        calls = scaled(self.calls)
        return (
            f"For all {clock(sum(lengths))} of this footage, that is about {calls} "
            f"call{'' if calls == '1' else 's'}, with {scaled(self.input_tokens)} tokens in and "
            f"{scaled(self.output_tokens)} out."
        )
