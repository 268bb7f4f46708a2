"""The scan stage's stored results, and the scenes that the reducer makes from them."""

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Blob, Record, time_key

# A longer shot is split into scenes, by `indexer/stages/scan/cuts.py`.
MAX_SCENE_SECONDS = 30


class Keyframe(Record):
    """A stored picture that represents the footage from `start` to `until`."""

    time: float
    lead: float = 0
    """How many seconds before `time` the keyframe also stands for, as those frames look alike."""
    until: float
    vector: Blob

    @property
    def start(self) -> float:
        return round(self.time - self.lead, 3)


class Thumbnail(Record):
    time: float
    pixels: Blob


class FrameChange(Record):
    """How much one frame differs from those before it. Cuts are decided from these."""

    time: float
    step: float
    """The difference from the previous frame."""
    novelty: float
    """The difference from the most similar of the last few frames. It is low when a flash ends."""
    palette: float = 0
    """The difference from the previous frame's colours, wherever in the picture they lie."""
    residue: float | None = None
    """What remains of a large `step` after motion compensation."""


class Scan(Record):
    """SCAN's result for one clip."""

    model: str
    keyframes: list[Keyframe]
    picture_bytes: int = 0
    changes: list[FrameChange]
    head: list[Thumbnail]
    tail: list[Thumbnail]
    """The clip's last frames, and in `head` its first, for finding a cut between two clips."""
    damaged: Ranges = []
    """The ranges in which the decoder met errors."""


class Scene(Record):
    """A shot, or a part of a long one: the unit that is captioned and that search returns."""

    start: float
    end: float
    cut: bool
    """Whether the scene starts at a cut, as opposed to continuing a long shot."""
    novelty: float
    """How much the picture changes in the scene. CAPTION skips the least novel scenes first."""

    @property
    def id(self) -> str:
        return time_key(self.start)
