"""What SCAN stores, and the scenes that the reducer makes of it."""

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Blob, Record, time_key


class Keyframe(Record):
    """A stored picture that stands for the footage from `start` to `until`."""

    time: float
    lead: float = 0
    """Seconds before `time` for which it stands too, since the pictures there are alike."""
    until: float
    vector: Blob

    @property
    def start(self) -> float:
        return round(self.time - self.lead, 3)


class Thumbnail(Record):
    time: float
    pixels: Blob


class FrameChange(Record):
    time: float
    step: float
    """How far this frame is from the one before it."""
    novelty: float
    """How far it is from the nearest of the last few. Low when a flash ends."""
    palette: float = 0
    """How far its colours are from the last frame's, wherever in the picture they lie."""
    residue: float | None = None
    """What is left of a large step once each part of the picture is allowed to have moved."""


class Scan(Record):
    """SCAN's result for one clip."""

    model: str
    keyframes: list[Keyframe]
    picture_bytes: int = 0
    changes: list[FrameChange]
    head: list[Thumbnail]
    tail: list[Thumbnail]
    """The first and last frames, from which the reducer scores the joins between clips."""
    damaged: Ranges = []
    """Where the decoder met errors."""


class Scene(Record):
    start: float
    end: float
    cut: bool
    """It starts a shot, as opposed to continuing a long one."""
    novelty: float
    """How much the picture changes in it. The least novel scenes are skipped first."""

    @property
    def id(self) -> str:
        return time_key(self.start)
