"""`PeopleReader`, through which every feature learns who is seen and heard."""

import heapq
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from operator import itemgetter

from longtake.core import ranges
from longtake.core.errors import InputError, NotFound
from longtake.core.models.protocols import FaceModel
from longtake.core.schema.base import Box
from longtake.core.storage.archive import Archive
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.core.vectors import Vector
from longtake.query.people import follower
from longtake.query.people.linking.linker import recognise
from longtake.query.people.removal import stream_row
from longtake.query.people.store.database import AMONG, people_database
from longtake.query.people.store.graph import people_with_words
from longtake.query.people.store.names import name_of
from longtake.query.people.store.sightings import DURING, person_of
from longtake.query.people.store.tables import PHOTOS, ClusterRow, PersonRow, SightingRow, StreamRow
from longtake.query.reading.windows import Window
from longtake.query.schemas.people import By, PersonRef

PERSON_ID = re.compile("p([0-9]{1,15})")
# A face that is lost for this long at a window's edge, or a voice that pauses so, goes on.
_JOINED_SECONDS = 1.0
_MAX_NAMED = 100
_KINDS: tuple[By, ...] = ("face", "voice")


@dataclass(frozen=True)
class Presence:
    """One shot of a face, or one turn of a voice, within what was asked about."""

    stream: StreamRow
    """Its `stream` is the stream's id, and its `name` the stream's name."""
    start: float
    end: float
    by: By
    person: PersonRef | None
    """None if it is too unclear to be anyone's, or was of someone who is forgotten."""
    best: SightingRow
    """The best of its sightings."""
    known_at: float

    @property
    def time(self) -> float:
        """Its best moment, at which a face is in `box` unless the range cut that moment off."""
        return min(max(self.best.sighting.time, self.start), self.end)

    @property
    def box(self) -> Box | None:
        return self.best.box

    @property
    def order(self) -> tuple[int, float, By]:
        return self.stream.id, self.start, self.by


class PeopleReader:
    """Reads the library's people as they now stand. It is cheap to make, and thread-safe.

    A person is given by an id such as "p7", which goes on working after a merge.
    """

    def __init__(self, archive: Archive) -> None:
        self.db = people_database(archive)

    def get(self, person_id: str) -> PersonRef | None:
        """Return the person that an id now means, or None if they have gone."""
        if not self.db.is_used():
            return None
        with self.db.reading():
            return ref_of(row) if (row := self._with_id(person_id)) else None

    def find(self, person: str) -> PersonRef:
        """Return the one person with an id or a name, or raise an error that says why not."""
        with self.db.reading():
            return ref_of(self.row_of(person))

    def named(self, name: str) -> list[PersonRef]:
        """Return those with this name, or if nobody has it, those whose names have its words."""
        if not self.db.is_used():
            return []
        with self.db.reading():
            return [ref_of(row) for row in self._named(name)]

    def mentioned(self, text: str) -> list[PersonRef]:
        """Return the people whose whole names are in a text."""
        if not self.db.is_used():
            return []
        words = folded_words(text)
        # A name is in the text only if the text has as many of its words as it has.
        sql = (
            f"SELECT person FROM words AS found WHERE word {AMONG} GROUP BY person "
            "HAVING count(*) = (SELECT count(*) FROM words WHERE person = found.person)"
        )
        with self.db.reading():
            rows = self.db.rows(
                PersonRow, f"id IN ({sql}) AND +is_listed LIMIT ?", words, _MAX_NAMED
            )
        return [
            ref_of(r) for r in rows if list(phrase_positions(folded_words(r.name or ""), words))
        ]

    def nearest(self, face: Vector, model: FaceModel) -> PersonRef | None:
        """Return the person whose face a print surely is, if anyone's."""
        if not self.db.is_used():
            return None
        with self.db.reading():
            row = self.db.get(PersonRow, self.db.write(partial(recognise, self.db, face, model)))
        return ref_of(row) if row else None

    def on_screen(self, window: Window) -> list[Presence]:
        """Return the faces in a window, in time order."""
        return self._present(window, "face")

    def speakers(self, window: Window) -> list[Presence]:
        """Return the turns of speech in a window, in time order. Turns may overlap."""
        return self._present(window, "voice")

    def appearances(
        self,
        person: str,
        windows: Sequence[Window] | None = None,
        by: By | None = None,
        limit: int | None = None,
        since: tuple[int, float, str] = (0, 0, ""),
    ) -> list[Presence]:
        """Return a person's appearances in these windows or anywhere, by stream and then time.

        `since` is the `order` of the first to return.
        """
        with self.db.reading():
            row = self.row_of(person)
            clusters = self.db.rows(
                ClusterRow, "person = ? AND kind = coalesce(?, kind)", row.id, by
            )
            found = (
                presence
                for stream, window, there in self._streams(clusters, windows, since[0])
                for presence in self._appearances_in(
                    row, stream, window, there, since[1] if stream.id == since[0] else 0
                )
                if presence.order >= since
            )
            with closing(found):  # An open scan would make another thread's VACUUM fail.
                return list(islice(found, limit))

    def unclear_faces(self, window: Window, limit: int) -> ranges.Ranges:
        """Return when each of a window's first faces that were too unclear for a print is seen."""
        if not (follower.has_people(window.progress) and self.db.is_used()):
            return []
        with self.db.reading():
            if not (stream := stream_row(self.db, window.stream.id)):
                return []
            where = "cluster ISNULL AND NOT is_pinned AND +kind = ?"
            spans = (
                span
                for row in self._rows(where, "face", stream, window, 0)
                for span in spans_in(row, window)
            )
            with closing(spans):
                return list(islice(spans, limit))

    def is_behind(self, window: Window) -> bool:
        """Say whether a stream has faces or voices that are indexed, and not yet anyone's."""
        return follower.is_behind(self.db, window.stream, window.progress)

    def row_of(self, person: str) -> PersonRow:
        """Like `find`, for a caller that is already reading the database."""
        if row := self._with_id(person):
            return row
        found = [] if PERSON_ID.fullmatch(person) else self._named(person)
        if not found:
            raise NotFound(
                f"nobody has the id or name {person[:100]!r}; `longtake people` lists them"
            )
        if found[1:]:
            listed = ", ".join(f"p{row.id} ({row.name})" for row in found[:5])
            raise InputError(f"{person[:100]!r} may be {listed}; give an id, or merge them")
        return found[0]

    def ref_in(self, row: PersonRow, windows: Sequence[Window]) -> PersonRef:
        """Return a person without the names that these windows' `as_of` and `names_from` hide."""
        if windows and not windows[0].shared_names:
            return PersonRef(id=f"p{row.id}", name=None, named_by=None)
        allowed = windows[0].names_from if windows else None
        known = {w.stream.id: w.as_of for w in windows if w.as_of is not None}
        if not (known or allowed is not None) or row.named_by == "user":
            return ref_of(row)
        streams = self.db.rows(StreamRow, f"stream {AMONG}", [*known, *(allowed or ())])
        until = {stream.id: known.get(stream.stream, math.inf) for stream in streams}
        elsewhere = math.inf if allowed is None else -1
        name, named_by = name_of(
            self.db, row.id, lambda c: c.known_at <= until.get(c.stream, elsewhere)
        )
        return PersonRef(id=f"p{row.id}", name=name, named_by=named_by)

    def rows_in(self, window: Window, kind: By) -> Iterator[SightingRow]:
        """Yield a window's sightings in time order, for a caller that is reading the database."""
        if stream := stream_row(self.db, window.stream.id):
            yield from self._rows("kind = ?", kind, stream, window, 0)

    def _with_id(self, text: str) -> PersonRow | None:
        found = PERSON_ID.fullmatch(text)
        return self.db.get(PersonRow, person_of(self.db, int(found[1]))) if found else None

    def _named(self, name: str) -> list[PersonRow]:
        found = people_with_words(self.db, words := folded_words(name), _MAX_NAMED)
        return [row for row in found if folded_words(row.name or "") == words] or found

    def _present(self, window: Window, kind: By) -> list[Presence]:
        if not follower.has_people(window.progress):
            return []
        with self.db.reading():
            if not (stream := stream_row(self.db, window.stream.id)):
                return []
            rows: dict[int | None, list[SightingRow]] = {}
            people: dict[int | None, int | None] = {}
            for row in self.rows_in(window, kind):
                if row.cluster not in people:
                    people[row.cluster] = person_of(self.db, row.cluster)
                rows.setdefault(people[row.cluster], []).append(row)
            found: list[Presence] = []
            for number, own in rows.items():
                person = self.db.get(PersonRow, number)
                pieces = _pieces(
                    own, stream, window, self.ref_in(person, [window]) if person else None
                )
                found += _joined(pieces) if person else pieces
        return sorted(found, key=lambda presence: (presence.start, presence.end))

    def _streams(
        self, clusters: list[ClusterRow], windows: Sequence[Window] | None, first: int
    ) -> Iterator[tuple[StreamRow, Window | None, list[ClusterRow]]]:
        """Yield the wanted streams that have any of these clusters, from number `first` on."""
        wanted = {window.stream.id: window for window in windows or ()}
        numbers = self.db.column(f"SELECT id FROM streams WHERE stream {AMONG}", [*wanted])

        def streams_of(cluster: ClusterRow) -> Iterator[tuple[int, ClusterRow]]:
            where = "cluster = ? AND stream > ?" + (
                "" if windows is None else f" AND stream {AMONG}"
            )
            sql = f"SELECT stream FROM sightings WHERE {where} ORDER BY stream LIMIT 1"
            number, among = max(first - 1, PHOTOS), [] if windows is None else [numbers]
            while number := self.db.value(sql, cluster.id, number, *among):
                yield number, cluster

        for number, there in groupby(heapq.merge(*map(streams_of, clusters)), key=itemgetter(0)):
            if stream := self.db.get(StreamRow, number):
                yield stream, wanted.get(stream.stream), [cluster for _, cluster in there]

    def _appearances_in(
        self,
        person: PersonRow,
        stream: StreamRow,
        window: Window | None,
        clusters: list[ClusterRow],
        since: float,
    ) -> Iterator[Presence]:
        ref = self.ref_in(person, [window] if window else [])

        def of_kind(kind: By) -> Iterator[Presence]:
            own = (cluster.id for cluster in clusters if cluster.kind == kind)
            scans = (self._rows("cluster = ?", each, stream, window, since) for each in own)
            rows = heapq.merge(*scans, key=lambda row: row.start)
            return _joined(_pieces(rows, stream, window, ref))

        return heapq.merge(*map(of_kind, _KINDS), key=lambda presence: presence.order)

    def _rows(
        self, where: str, value: object, stream: StreamRow, window: Window | None, since: float
    ) -> Iterator[SightingRow]:
        start, end = window.trim(0, math.inf) if window else (stream.horizon, math.inf)
        # A little earlier too, so that what goes on from before `since` is known to.
        start = max(start, since - 2 * _JOINED_SECONDS)
        sql = f"{where} AND stream = ? AND {DURING} AND known_at <= ? AND +is_live ORDER BY start"
        known_by = window.known_by if window else math.inf
        return self.db.scan(SightingRow, sql, value, stream.id, start, start, end, known_by)


def ref_of(row: PersonRow) -> PersonRef:
    return PersonRef(id=f"p{row.id}", name=row.name, named_by=row.named_by)


def spans_in(row: SightingRow, window: Window) -> ranges.Ranges:
    return ranges.within(row.ranges, ranges.add([], *window.trim(row.start, row.end)))


def _pieces(
    rows: Iterable[SightingRow], stream: StreamRow, window: Window | None, person: PersonRef | None
) -> Iterator[Presence]:
    """Yield each span of these sightings, in time order."""
    waiting: list[Presence] = []
    for row in rows:
        yield from (piece for piece in waiting if piece.start < row.start)
        spans = spans_in(row, window) if window else ranges.remove(row.ranges, 0, stream.horizon)
        waiting = [piece for piece in waiting if piece.start >= row.start]
        waiting += (Presence(stream, *span, row.kind, person, row, row.known_at) for span in spans)
        waiting.sort(key=lambda piece: piece.start)
    yield from waiting


def _joined(pieces: Iterable[Presence]) -> Iterator[Presence]:
    """Join one person's pieces across pauses and the edges of windows, but not across cuts."""
    whole: Presence | None = None
    last: SightingRow | None = None
    for piece in pieces:
        row = piece.best
        if whole and last and _goes_on(whole, last, piece):
            best = max(whole.best, row, key=lambda each: each.quality)
            end, known_at = max(whole.end, piece.end), max(whole.known_at, piece.known_at)
            whole = replace(whole, end=end, best=best, known_at=known_at)
        else:
            yield from [whole] if whole else []
            whole = piece
        last = row
    yield from [whole] if whole else []


def _goes_on(whole: Presence, last: SightingRow, piece: Presence) -> bool:
    if (gap := piece.start - whole.end) > _JOINED_SECONDS:
        return False
    if piece.by == "voice" or gap < -_JOINED_SECONDS or piece.start == whole.start:
        return True
    return last.face.continues[1] and piece.best.face.continues[0]
