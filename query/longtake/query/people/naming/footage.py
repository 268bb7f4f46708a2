"""The faces and voices of a range of one stream, as naming and tying need them."""

from bisect import bisect_left
from functools import cached_property

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.media import boxes
from longtake.core.ranges import Range, Ranges
from longtake.query.people.store import sightings
from longtake.query.people.store.database import PeopleDatabase
from longtake.query.people.store.tables import SightingRow, StreamRow
from longtake.query.schemas.people import By

# A face must have this share of the picture's height, and no other this share of that face's area.
_PROMINENT_HEIGHT, _RIVAL_AREA = 0.08, 0.3


class PeopleInRange:
    def __init__(self, db: PeopleDatabase, index: Index, stream: StreamRow, span: Range) -> None:
        self.db = db
        self.index = index
        self.stream = stream
        self.span = span

    @cached_property
    def faces(self) -> list[SightingRow]:
        return self._live("face")

    @cached_property
    def voices(self) -> list[SightingRow]:
        return self._live("voice")

    @cached_property
    def _longest_face(self) -> float:
        return max(row.end - row.start for row in self.faces)

    def person(self, row: SightingRow) -> int | None:
        return sightings.person_of(self.db, row.cluster)

    def alone(self, row: SightingRow) -> Ranges:
        """Return when a face is the one prominent face on screen."""
        if boxes.height(box := row.face.box) < _PROMINENT_HEIGHT:
            return []
        rivals = (
            o for o in self.beside(row) if boxes.area(o.face.box) >= _RIVAL_AREA * boxes.area(box)
        )
        return ranges.minus(row.ranges, ranges.union((o.start, o.end) for o in rivals))

    def beside(self, row: SightingRow) -> list[SightingRow]:
        """Return the other faces that are on screen with one."""
        edges = (row.start - self._longest_face, row.end)
        first, last = (bisect_left(self.faces, at, key=lambda face: face.start) for at in edges)
        return [o for o in self.faces[first:last] if row.start < o.end and o is not row]

    def speaker(self, start: float, end: float, share: float) -> SightingRow | None:
        """Return a sighting of the person who has this share of a range's speech, if one has."""
        heard = {
            row: ranges.length(ranges.within(row.ranges, [(start, end)]))
            for row in self.voices
            if row.start < end and start < row.end
        }
        best = max(heard, key=heard.__getitem__, default=None)
        if not (best and best.cluster):
            return None
        own = sum(
            seconds for row, seconds in heard.items() if self.person(row) == self.person(best)
        )
        return best if own >= share * max(sum(heard.values()), (end - start) / 2) else None

    def _live(self, kind: By) -> list[SightingRow]:
        found = sightings.during(self.db, self.stream.id, kind, *self.span)
        return [row for row in found if row.is_live]
