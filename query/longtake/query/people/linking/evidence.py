"""What the rules for linking faces and voices are given, and what they answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Literal, Protocol

import numpy as np

from longtake.core.models.protocols import PrintModel
from longtake.core.schema.sightings import SightingT
from longtake.core.vectors import Vector
from longtake.query.people.store.prints import centre_of

Verdict = Literal["same", "maybe", "different"]


@dataclass(frozen=True, eq=False)
class Seen(Generic[SightingT]):
    """A sighting with its prints."""

    sighting: SightingT
    prints: Vector = field(repr=False)
    """A row for each print, best first. It has no rows if the sighting has no prints."""
    stream: int
    """A number that is the same for the sightings of one stream. It is 0 for a user's photo."""
    cluster: int | None = None
    person: int | None = None

    @cached_property
    def centre(self) -> Vector:
        return centre_of([self.prints])


@dataclass(frozen=True, eq=False)
class KnownPerson(Generic[SightingT]):
    """A person of the library, with the sightings that stand for their face or their voice."""

    person: int
    examples: Sequence[Seen[SightingT]]
    """From 1 to 24 sightings: the best by the rules' `quality`, spread over streams."""
    seconds: float
    """How long the face has been seen, or the voice heard, in the whole library."""
    nearest: Sequence["KnownPerson[SightingT]"] = ()
    """For the first person of a `compare`, all those that they are compared with."""

    @cached_property
    def prints(self) -> Vector:
        """A row for each print of each example."""
        return np.concatenate([example.prints for example in self.examples])

    @cached_property
    def centre(self) -> Vector:
        return centre_of([example.prints for example in self.examples])

    def is_in(self, stream: int) -> bool:
        return any(example.stream == stream for example in self.examples)


@dataclass(frozen=True)
class LinkContext(Generic[SightingT]):
    """What is known when a sighting is linked. A window's sightings are linked best first."""

    model: PrintModel
    candidates: Sequence[KnownPerson[SightingT]]
    """The library's nearest people, and the latest of this stream, the nearest centre first."""
    earlier: Sequence[Seen[SightingT]]
    """This stream's sightings of the last half minute and of this window so far, in time order."""

    def overlapping(self, sighting: SightingT) -> list[Seen[SightingT]]:
        """Return the earlier sightings that share some time with this one."""
        return [
            seen
            for seen in self.earlier
            if seen.sighting.start < sighting.end and sighting.start < seen.sighting.end
        ]


class LinkRules(Protocol[SightingT]):
    def quality(self, sighting: SightingT) -> float:
        """Say how good an example of its person a sighting is. Only the order matters."""

    def link(
        self, seen: Seen[SightingT], context: LinkContext[SightingT]
    ) -> int | Literal["new", "nobody"]:
        """Return the person whose sighting this surely is, or else whether it starts a new one."""

    def compare(
        self,
        one: KnownPerson[SightingT],
        other: KnownPerson[SightingT],
        model: PrintModel,
        meetings: Callable[[], list[tuple[SightingT, SightingT]]],
    ) -> Verdict:
        """Say whether two people are one. "same" merges them, and "maybe" asks a user.

        It is asked about a person's nearest others whenever that person's examples change.
        `meetings` reads the pairs of their sightings that overlap in time, so call it last.
        """
