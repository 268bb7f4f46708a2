"""Stores the prints of faces and voices, apart from all else so that they can be erased.

A print is a unit vector that identifies a person. It is biometric data, and must never reach a
journal, a message, a log, a metric, a prompt or a reply.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from longtake.core import vectors
from longtake.core.schema.base import Blob, Record
from longtake.core.schema.sightings import FaceSighting, PersonSighting, VoiceSighting
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import erased_prefix, prints_prefix, time_path
from longtake.core.vectors import Vector

# No sighting is longer than this, since no stage's window is.
LONGEST_SIGHTING_SECONDS = 120


@dataclass(frozen=True)
class Prints:
    """One sighting's prints."""

    model: str
    vectors: Vector = field(repr=False)
    """A row for each print, best first."""


class _Place(Record):
    sighting: PersonSighting


class _StoredPrints(_Place):
    model: str
    prints: list[Blob] = Field(repr=False)


class PrintStore:
    """One stream's prints, in a file for each sighting. The files are named by when they end."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prints = prints_prefix(stream)
        self._erased = erased_prefix(stream)

    def put(self, model: str, found: Iterable[tuple[PersonSighting, Iterable[Vector]]]) -> None:
        """Store each sighting's prints, unless it is where an erased sighting was."""
        records = [
            _StoredPrints(sighting=sighting, model=model, prints=packed)
            for sighting, prints in found
            if (packed := [vectors.pack(each) for each in prints])
        ]
        sightings = [record.sighting for record in records]
        erased = self._erased_of(sightings)
        for record in records:
            if record.sighting not in erased:
                self._archive.replace(self._key(record.sighting), record)
        # An `erase` may have run since the first check, and so have missed these files.
        self._archive.delete_all([self._key(each) for each in self._erased_of(sightings)])

    def get(self, sighting: PersonSighting) -> Prints | None:
        """Return a sighting's prints, or None if it has none: erased, expired or replaced."""
        if not (stored := self._archive.read(self._key(sighting), _StoredPrints)):
            return None
        return Prints(stored.model, np.stack([vectors.unpack(each) for each in stored.prints]))

    def of(self, sightings: Sequence[PersonSighting]) -> dict[str, Prints]:
        """Return the prints of one stage's sightings, such as a window's, by sighting id."""
        found = zip(sightings, self._archive.map_reads(self.get, sightings), strict=True)
        return {sighting.id: prints for sighting, prints in found if prints}

    def erase(self, sightings: Sequence[PersonSighting]) -> None:
        """Erase these sightings' prints for good: no job or model stores any in their places."""
        for sighting in sightings:
            self._archive.replace(_key_under(self._erased, sighting), _Place(sighting=sighting))
        for key, stored in self._near(self._prints, sightings):
            if any(_is_same_place(stored, sighting) for sighting in sightings):
                self._archive.delete(key)

    def _erased_of(self, sightings: Sequence[PersonSighting]) -> list[PersonSighting]:
        places = [place for _, place in self._near(self._erased, sightings)]
        return [each for each in sightings if any(_is_same_place(each, p) for p in places)]

    def _near(
        self, prefix: str, sightings: Sequence[PersonSighting]
    ) -> Iterator[tuple[str, PersonSighting]]:
        """Yield the keys and sightings under a prefix, of any recipe, that may overlap these."""
        spans = {
            (time_path(each.start), time_path(each.end + LONGEST_SIGHTING_SECONDS))
            for each in sightings
        }
        for folder in {path.partition("/")[0] for span in spans for path in span}:
            for key in list(self._archive.keys(f"{prefix}/{folder}")):
                name = key.removeprefix(f"{prefix}/")
                is_near = any(first <= name < last for first, last in spans)
                if is_near and (place := self._archive.read(key, _Place)):
                    yield key, place.sighting

    def _key(self, sighting: PersonSighting) -> str:
        return _key_under(self._prints, sighting)


def _key_under(prefix: str, sighting: PersonSighting) -> str:
    return f"{prefix}/{time_path(sighting.end)}-{sighting.recipe}-{sighting.id}.json"


def _is_same_place(one: PersonSighting, other: PersonSighting) -> bool:
    if isinstance(one, FaceSighting) and isinstance(other, FaceSighting):
        return one.is_at(other)
    return isinstance(one, VoiceSighting) and isinstance(other, VoiceSighting) and one.is_at(other)
