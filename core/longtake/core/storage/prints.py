"""Stores the prints of faces and voices, apart from all else so that they can be erased.

A print is a unit vector that identifies a person. It is biometric data, and must never reach a
journal, a message, a log, a metric, a prompt or a reply.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field, ValidationError

from longtake.core import vectors
from longtake.core.schema.base import Blob, Record
from longtake.core.schema.sightings import FaceSighting, PersonSighting, VoiceSighting
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import erased_prefix, prints_prefix, stream_prefix, time_path
from longtake.core.storage.numbering import Watermark
from longtake.core.vectors import Vector

# No sighting is longer than this, since no stage's window is.
LONGEST_SIGHTING_SECONDS = 120


@dataclass(frozen=True)
class Prints:
    """One sighting's prints."""

    model: str
    vectors: Vector = field(repr=False)
    """A row for each print, best first."""


class _SightingRecord(Record):
    sighting: PersonSighting


class _StoredPrints(_SightingRecord):
    model: str
    prints: list[Blob] = Field(repr=False)


class PrintStore:
    """One stream's prints, in a file for each sighting. The files are named by when they end."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prints = prints_prefix(stream)
        self._erased = erased_prefix(stream)
        self._erasures = Watermark(archive, f"{stream_prefix(stream)}/erasures")
        self._expired_ms = Watermark(archive, f"{stream_prefix(stream)}/prints-expired")

    def put(self, model: str, found: Iterable[tuple[PersonSighting, Iterable[Vector]]]) -> None:
        """Store each sighting's prints, unless they are erased or expired already."""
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
        # An erasure or an expiry may have run since the first check, and so missed these files.
        self.discard(self._erased_of(sightings))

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
        """Erase these sightings' prints for good: no job or model stores any in their places.

        A damaged file from about the same time goes too, since it may be one of theirs.
        """
        for sighting in sightings:
            self._archive.replace(
                _key_under(self._erased, sighting), _SightingRecord(sighting=sighting)
            )
        for key in self._keys_near(self._prints, sightings):
            if _may_be_of(self._archive.get(key) or b"", sightings):
                self._archive.delete(key)

    def discard(
        self, sightings: Iterable[PersonSighting], keep: Iterable[PersonSighting] = ()
    ) -> None:
        """Delete sightings' prints, except for the files that those in `keep` have taken over."""
        self._archive.delete_all([*{*map(self._key, sightings)} - {*map(self._key, keep)}])

    def erasures(self) -> int:
        """Return how often all of the stream's prints have been erased."""
        return self._erasures.highest()

    def erase_all(self, erasures: int) -> None:
        """Erase every print, with those that running jobs go on to make. `erasures` counts this."""
        self._erasures.raise_to(erasures)
        self._archive.delete_under(self._prints)

    def refuse_until(self, horizon: float) -> None:
        """Store no more prints of sightings that end by this time. Call it before expiring them."""
        self._expired_ms.raise_to(round(horizon * 1000))

    def keep_erased_in(self, successor: str) -> None:
        """Keep what `erase` erased from coming back in a stream that replaces this one."""
        for key in self._archive.keys(self._erased):
            if place := self._archive.get(key):
                name = key.removeprefix(self._erased)
                self._archive.replace(f"{erased_prefix(successor)}{name}", place)

    def _erased_of(self, sightings: Sequence[PersonSighting]) -> list[PersonSighting]:
        if not sightings:
            return []
        erasures, horizon = self.erasures(), self._expired_ms.highest() / 1000
        keys = self._keys_near(self._erased, sightings)
        marks = (self._archive.read(key, _SightingRecord) for key in keys)
        places = [mark.sighting for mark in marks if mark]
        return [
            each
            for each in sightings
            if _erasures_before(each) < erasures
            or each.end <= horizon
            or any(_is_same_place(each, place) for place in places)
        ]

    def _keys_near(self, prefix: str, sightings: Sequence[PersonSighting]) -> Iterator[str]:
        """Yield the keys under a prefix, of any recipe, whose sightings may overlap these."""
        spans = {
            (time_path(each.start), time_path(each.end + LONGEST_SIGHTING_SECONDS))
            for each in sightings
        }
        for folder in {path.partition("/")[0] for span in spans for path in span}:
            for key in list(self._archive.keys(f"{prefix}/{folder}")):
                name = key.removeprefix(f"{prefix}/")
                if any(first <= name < last for first, last in spans):
                    yield key

    def _key(self, sighting: PersonSighting) -> str:
        return _key_under(self._prints, sighting)


def _key_under(prefix: str, sighting: PersonSighting) -> str:
    return f"{prefix}/{time_path(sighting.end)}-{sighting.recipe}-{sighting.id}.json"


def _erasures_before(sighting: PersonSighting) -> int:
    """Return the `Plan.erasures` that a sighting was found under, which ends its recipe's key."""
    _stage, _hash, *erasures = sighting.recipe.split("-")
    return int(erasures[0]) if erasures else 0


def _may_be_of(stored: bytes, sightings: Sequence[PersonSighting]) -> bool:
    try:
        place = _SightingRecord.model_validate_json(stored).sighting
    except ValidationError:
        return True
    return any(_is_same_place(place, sighting) for sighting in sightings)


def _is_same_place(one: PersonSighting, other: PersonSighting) -> bool:
    if isinstance(one, FaceSighting) and isinstance(other, FaceSighting):
        return one.is_at(other)
    return isinstance(one, VoiceSighting) and isinstance(other, VoiceSighting) and one.is_at(other)
