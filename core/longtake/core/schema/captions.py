"""What CAPTION stores."""

from typing import Literal

from longtake.core.schema.base import Blob, Box, EntityKind, Record


class FrameRegion(Record):
    """Where something can be seen."""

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


class Caption(Record):
    """CAPTION's result for one scene."""

    model: str
    text_model: str
    subject_model: str
    time: float
    """The scene's most typical frame."""
    brief: str
    details: str
    sightings: list[Sighting]
    vector: Blob
    known_at: float = 0
    """Past the scene's end, when the model was given words that rest on later footage."""


class MergeVerdict(Record):
    """The vision model's answer to a close call between two entities."""

    model: str
    same: bool
