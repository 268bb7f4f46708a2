"""A character or object that recurs in one stream."""

from typing import Literal

from longtake.core.schema.base import Blob, EntityKind, Record
from longtake.core.schema.captions import FrameRegion


class NameEvidence(Record):
    """One occasion on which the footage gave someone a name."""

    name: str
    source: Literal["strap", "speech"]
    time: float
    known_at: float


class FormerSightings(Record):
    """The sightings of an entity that an earlier captioning gave to one other."""

    sightings: int
    first: float
    """The time of the first of them, as that captioning saw it."""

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
    """From what footage time it was known to be which other entity."""
    claims: list[NameEvidence] = []
    formerly: dict[str, FormerSightings] = {}
    """By the ids that its sightings had before their scenes were captioned again."""

    @property
    def number(self) -> int:
        return int(self.id.removeprefix("e"))

    @property
    def name(self) -> str:
        return self.names[-1][1]

    def name_at(self, until: float) -> str | None:
        return next((name for known_at, name in reversed(self.names) if known_at <= until), None)


class MergeCandidate(Record):
    """A new entity that may be a known one. They stay apart unless the vision model says so."""

    entity: Entity
    candidate: Entity
