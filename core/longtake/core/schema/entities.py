"""Entities, the characters and objects that recur in a stream, and the evidence for their names."""

from typing import Literal

from longtake.core.schema.base import Blob, EntityKind, Record
from longtake.core.schema.captions import FrameRegion


def entity_number(entity_id: str) -> int:
    """Return 7 for `e7`, and for a part of it that a face has split off, such as `e7.83500`."""
    return int(entity_id.removeprefix("e").partition(".")[0])


class NameEvidence(Record):
    """One occasion on which the footage named someone, in a strap or in speech."""

    name: str
    source: Literal["strap", "speech"]
    time: float
    known_at: float


class FormerSightings(Record):
    """How many of an entity's sightings had a given other entity before they were recaptioned."""

    sightings: int
    first: float
    """The frame time of the earliest of those sightings, as it was before recaptioning."""

    def plus(self, other: "FormerSightings") -> "FormerSightings":
        sightings = self.sightings + other.sightings
        return FormerSightings(sightings=sightings, first=min(self.first, other.first))


class BestFrame(Record):
    """The sighting that shows an entity best, which an able model is shown in later scenes."""

    look: FrameRegion
    clarity: float
    description: str


class Entity(Record):
    id: str
    kind: EntityKind
    names: list[tuple[float, str]]
    """The entity's successive names, each with the footage time from which it was known."""
    votes: dict[str, float]
    """Each name that models have called the entity, and how often. A detector's counts less."""
    description: str
    look: FrameRegion
    sightings: int
    last_seen: float
    vector: Blob
    """The mean of its sightings' unit vectors."""
    colours: Blob = b""
    """For a person, the colours of the first sighting."""
    shown_from: float | None = 0
    """The footage time from which users see it, or None for an object that has yet to recur."""
    merged: tuple[float, str] | None = None
    """If it was merged into another entity: the footage time when that was known, and that id."""
    claims: list[NameEvidence] = []
    formerly: dict[str, FormerSightings] = {}
    """For sightings that were recaptioned: the ids of their earlier entities, with their counts."""
    best: BestFrame | None = None

    @property
    def best_look(self) -> FrameRegion:
        return (self.best or self).look

    @property
    def best_description(self) -> str:
        return (self.best or self).description

    @property
    def number(self) -> int:
        return entity_number(self.id)

    @property
    def name(self) -> str:
        return self.names[-1][1]

    def name_at(self, until: float) -> str | None:
        return next((name for known_at, name in reversed(self.names) if known_at <= until), None)


class MergeCandidate(Record):
    """A new entity that resembles a known one. They are merged only if the vision model agrees."""

    entity: Entity
    candidate: Entity
