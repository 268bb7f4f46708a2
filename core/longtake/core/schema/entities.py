"""Entities, the characters and objects that recur in a stream, and the evidence for their names."""

from typing import Literal

from longtake.core.schema.base import Blob, EntityKind, Record
from longtake.core.schema.captions import FrameRegion


class NameEvidence(Record):
    """One occasion on which the footage named someone. A `strap` is an on-screen name caption."""

    name: str
    source: Literal["strap", "speech"]
    time: float
    known_at: float


class FormerSightings(Record):
    """How many of an entity's sightings belonged to one other entity before recaptioning."""

    sightings: int
    first: float
    """The time of the first of them, as the earlier captioning saw it."""

    def plus(self, other: "FormerSightings") -> "FormerSightings":
        sightings = self.sightings + other.sightings
        return FormerSightings(sightings=sightings, first=min(self.first, other.first))


class Entity(Record):
    id: str
    kind: EntityKind
    names: list[tuple[float, str]]
    """Each name that the models have given it, with the footage time from which that was known."""
    votes: dict[str, float]
    """What the models have called it, and how often."""
    description: str
    look: FrameRegion
    sightings: int
    last_seen: float
    vector: Blob
    """The mean of its sightings' unit vectors."""
    merged: tuple[float, str] | None = None
    """The footage time from which it is known to be another entity, and that entity's id."""
    claims: list[NameEvidence] = []
    formerly: dict[str, FormerSightings] = {}
    """Its sightings, by the entity that each belonged to before its scene was captioned again."""

    @property
    def number(self) -> int:
        return int(self.id.removeprefix("e"))

    @property
    def name(self) -> str:
        return self.names[-1][1]

    def name_at(self, until: float) -> str | None:
        return next((name for known_at, name in reversed(self.names) if known_at <= until), None)


class MergeCandidate(Record):
    """A new entity that resembles a known one. They are merged only if the vision model agrees."""

    entity: Entity
    candidate: Entity
