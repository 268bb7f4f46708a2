"""The stored results of the face and voice stages: sightings of people, without their prints.

A sighting is also the body of an index item, whose kind is its stage's name and whose key its id.
"""

from typing import ClassVar, Generic, Self, TypeVar

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Box, Record, time_key
from longtake.core.stages import FACE, VOICE


class BaseSighting(Record):
    """One person within one window of a stream. Its times lie inside that window."""

    id: str
    """From `sighting_id`. It is unique in its stream and stage."""
    recipe: str
    """The recipe of the job that found it, under which its prints are stored."""
    start: float
    end: float
    time: float
    """Its best moment."""


class FaceSighting(BaseSighting):
    """One face, tracked through one shot."""

    stage: ClassVar[str] = FACE.name
    box: Box
    """Where the face is at `time`."""
    size: float
    """The face's height at `time`, in pixels of the source."""
    quality: float
    """How well the face can be recognised at `time`, from 0 to 1."""
    continues: tuple[bool, bool] = (False, False)
    """Whether the track reaches the window's start, and its end, so that it may go on there."""

    def is_at(self, other: Self) -> bool:
        """Say whether two sightings are in one place, as when two models found the same face."""
        shared = min(self.end, other.end) - max(self.start, other.start)
        shorter = min(self.end - self.start, other.end - other.start)
        return shared >= shorter / 2 and (
            _holds_centre(self.box, other.box) or _holds_centre(other.box, self.box)
        )


class VoiceSighting(BaseSighting):
    """One speaker of a window, from their first turn to their last."""

    stage: ClassVar[str] = VOICE.name
    turns: Ranges

    def is_at(self, other: Self) -> bool:
        """Say whether two sightings are mostly of the same speech."""
        shorter = min(ranges.length(self.turns), ranges.length(other.turns))
        return ranges.length(ranges.within(self.turns, other.turns)) > shorter / 2


PersonSighting = FaceSighting | VoiceSighting
SightingT = TypeVar("SightingT", FaceSighting, VoiceSighting)


class SightingResult(Record, Generic[SightingT]):
    """FACE's or VOICE's result for one window."""

    model: str
    """The model that made the sightings' prints. Prints of two models cannot be compared."""
    sightings: list[SightingT]


def sighting_id(start: float, number: int) -> str:
    """Make the id of a sighting from its start, and its number among those of its window."""
    return f"{time_key(start)}-{number}"


def _holds_centre(box: Box, other: Box) -> bool:
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]
