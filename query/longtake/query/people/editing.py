"""Users' edits of people. Each is numbered, beats automatic decisions, and can be undone."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from longtake.core import ranges
from longtake.core.errors import InputError, NotFound
from longtake.core.models.protocols import Models
from longtake.core.schema.sightings import FaceSighting
from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock_tenths
from longtake.core.vectors import Vector
from longtake.query.people.linking.linker import Linker, model_for, recognise
from longtake.query.people.reader import PeopleReader
from longtake.query.people.removal import stream_row
from longtake.query.people.store import sightings
from longtake.query.people.store.database import AMONG
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.names import naming_edits
from longtake.query.people.store.tables import (
    ANY_NAME,
    PHOTOS,
    ClaimRow,
    ClusterRow,
    DenialRow,
    EditRow,
    LinkRow,
    PersonRow,
    SightingRow,
    SuggestionRow,
)
from longtake.query.schemas.people import MAX_MOVED, Action, AppearanceRange, By

# Times are shown rounded, so a shot or a turn may go this far beyond each end of a typed range.
_SLACK_SECONDS = 1.0


@dataclass(frozen=True)
class ChosenRange:
    """A range that a user gave, with its stream's id."""

    stream: str
    given: AppearanceRange


class PeopleEditor:
    """Use it inside `PeopleDatabase.write`. A person is given by id or by name."""

    def __init__(self, reader: PeopleReader, models: Models) -> None:
        self._find = reader.row_of
        self._db = reader.db
        self._graph = PeopleGraph(reader.db)
        self._models = models

    def name(self, person: str, name: str | None) -> EditRow:
        # On the face, so that the name stays with it if a voice is untied.
        number = self._find(person).id
        cluster = [*sightings.clusters_of(self._db, number, "face"), number][0]
        return self._log(self._new("name", cluster)._replace(names=True, name=name))

    def name_from_photo(self, name: str, photo: FaceSighting, vector: Vector) -> EditRow:
        model = self._models.faces
        linker, cluster = Linker(self._db, "face", model), self._graph.new_cluster("face")
        edit = self._new("photo", cluster)._replace(names=True, name=name)
        match = recognise(self._db, vector, model)
        row = linker.row_for(PHOTOS, photo, 0, has_prints=True)
        linker.add(row._replace(cluster=cluster, is_pinned=True), vector[None])
        if known := self._db.get(PersonRow, match):
            shorter, longer = sorted(
                (set(folded_words(n)) for n in (known.name or "", name)), key=len
            )
            if known.named_by == "user" and not shorter <= longer:
                raise InputError(
                    f"that photo is of p{known.id}, who is named {known.name!r}; rename them, or "
                    "split off what is not them"
                )
            faces = sightings.clusters_of(self._db, known.id, "face")
            self._graph.join(cluster, faces[0], edit=edit.id)
        self._log(edit)
        linker.reconsider([cluster])
        return edit

    def merge(self, person: str, into: str) -> EditRow:
        source, target = self._find(person), self._find(into)
        if source.id == target.id:
            raise InputError(f"those are both p{source.id} already; name two people")
        return self._merge(source.id, target.id)

    def split(
        self,
        person: str,
        chosen: Sequence[ChosenRange],
        by: By | None = None,
        name: str | None = None,
        into: str | None = None,
    ) -> EditRow:
        """Make some of a person's appearances a new person's, or `into`'s."""
        source, target = self._find(person), self._find(into) if into else None
        if target and target.id == source.id:
            raise InputError(f"those are both p{source.id}; give the appearances to someone else")
        if chosen:
            taken = [row for place in chosen for row in self._sightings_at(source, place, by)]
        else:
            where = f"cluster {AMONG} AND stream != ?"
            clusters = sightings.clusters_of(self._db, source.id, by)
            if not (taken := self._db.rows(SightingRow, where, clusters, PHOTOS)):
                raise InputError(f"p{source.id} has no {by} to split off")
        edit = self._new("split", source.id)._replace(names=name is not None, name=name)
        return self._move(edit, source, [taken], target)

    def reject(self, person: str, chosen: Sequence[ChosenRange]) -> EditRow:
        """Say that appearances are not of a person. Each is then whoever else it matches."""
        source = self._find(person)
        taken = [self._sightings_at(source, place, None) for place in chosen]
        return self._move(self._new("reject", source.id), source, taken, None)

    def answer(self, suggestion: int, *, accept: bool) -> EditRow:
        db = self._db
        if not (offer := db.get(SuggestionRow, suggestion)):
            raise NotFound(f"no open suggestion has the number {suggestion}")
        db.delete(SuggestionRow, "id = ?", offer.id)
        if not accept:
            edit = self._new("refuse", offer.one)._replace(other=offer.other, name=offer.name)
            db.put(DenialRow(db.new_id(DenialRow), offer.one, offer.other, offer.name, edit.id))
        elif offer.other:
            people = {cluster: self._graph.person(cluster) for cluster in (offer.one, offer.other)}
            into, one = sorted(people, key=lambda c: (people[c].named_by != "user", people[c].id))
            edit = self._merge(one, into)
        else:
            edit = self._new("name", offer.one)._replace(names=True, name=offer.name)
        return self._log(edit._replace(answers=json.dumps(offer)))

    def undo(self, number: int | None) -> EditRow:
        """Undo an edit, by default the latest that stands. Undoing a `number` twice is harmless."""
        db = self._db
        latest = "NOT is_undone ORDER BY id DESC"
        if not (edit := db.first(EditRow, latest) if number is None else db.get(EditRow, number)):
            raise NotFound(
                "no edit of people is left to undo"
                if number is None
                else f"no edit of people has the number {number}"
            )
        if edit.is_undone:
            return edit
        db.put(edit := edit._replace(is_undone=True))
        db.delete(DenialRow, "edit = ?", edit.id)
        self._graph.unlink(db.rows(LinkRow, "edit = ?", edit.id))
        for new, source in json.loads(edit.moves):
            self._move_back(new, source)
        if edit.action == "photo":
            where = "stream = ? AND cluster = ?"
            self._mark_forgotten(db.rows(SightingRow, where, PHOTOS, edit.one))
        if edit.answers:
            offer = SuggestionRow(*json.loads(edit.answers))
            if all(db.get(ClusterRow, end) for end in (offer.one, offer.other) if end):
                db.put(offer)
        self._graph.settle([edit.one, edit.other], prune=False)
        return edit

    def forget(self, person: PersonRow) -> int:
        """Delete a person, mark their prints for erasing, and return their number of sightings."""
        clusters = sightings.clusters_of(self._db, person.id)
        self._mark_forgotten(rows := self._db.rows(SightingRow, f"cluster {AMONG}", clusters))
        self._graph.delete(person)
        if person.name:
            self._erase_name(person.name)
        return sum(row.is_live for row in rows)

    def _erase_name(self, name: str) -> None:
        """Erase a name from the rows of people who do not bear it, as when it was a mistake."""
        db, words = self._db, folded_words(name)

        def is_stray(text: str | None, cluster: int) -> bool:
            if folded_words(text or "") != words:
                return False
            return folded_words(self._graph.person(cluster).name or "") != words

        for edit in db.rows(EditRow, "name NOT NULL"):
            if is_stray(edit.name, edit.one):
                db.put(edit._replace(names=False, name=None, answers=None))
        for denial in db.rows(DenialRow, "name NOT NULL"):
            if is_stray(denial.name, denial.one):
                db.put(denial._replace(name=ANY_NAME))
        for offer in db.rows(SuggestionRow, "name NOT NULL"):
            if is_stray(offer.name, offer.one):
                db.delete(SuggestionRow, "id = ?", offer.id)
        for claim in db.rows(ClaimRow, "1"):
            if is_stray(claim.name, claim.cluster):
                db.delete(ClaimRow, "id = ?", claim.id)

    def _mark_forgotten(self, rows: Sequence[SightingRow]) -> None:
        for row in rows:
            nobody = row._replace(cluster=None, model="", is_example=False)
            sightings.store(self._db, nobody._replace(is_pinned=True, to_erase=True))

    def _new(self, action: Action, cluster: int) -> EditRow:
        made = datetime.now(UTC).isoformat(timespec="seconds")
        return EditRow(self._db.new_id(EditRow), action, cluster, None, made)

    def _log(self, edit: EditRow) -> EditRow:
        self._db.put(edit)
        self._graph.settle([edit.one, edit.other])
        return edit

    def _merge(self, one: int, into: int) -> EditRow:
        hidden = [edit.id for edit in naming_edits(self._db, self._graph.person(one).id)]
        edit = self._new("merge", into)._replace(other=one, hides=json.dumps(hidden))
        self._db.put(edit)
        self._graph.join(one, into, edit=edit.id)
        return edit

    def _sightings_at(
        self, person: PersonRow, place: ChosenRange, by: By | None
    ) -> list[SightingRow]:
        """Return a person's sightings in a range. A voice's other turns are divided from it."""
        db, given, found = self._db, place.given, []
        span = given.start, max(given.end, given.start + 0.001)
        stream = stream_row(db, place.stream)
        clusters = sightings.clusters_of(db, person.id, given.by or by)
        where = f"cluster {AMONG} AND stream = ? AND is_live AND {sightings.DURING}"
        for row in db.rows(SightingRow, where, clusters, stream and stream.id, span[0], *span):
            spans = [each for each in row.ranges if _is_meant(each, span)]
            for start, end in spans:
                _check_within(given, row.kind, max(start, stream.horizon if stream else 0), end)
            if spans:
                found.append(row if spans == row.ranges else sightings.divide(db, row, spans)[0])
        if not found:
            raise InputError(
                f"p{person.id} has no appearance in {given.stream} from {given.start:g} to "
                f"{given.end:g} s; `longtake people show p{person.id}` lists theirs"
            )
        return found

    def _move(
        self,
        edit: EditRow,
        source: PersonRow,
        groups: list[list[SightingRow]],
        into: PersonRow | None,
    ) -> EditRow:
        """Make each group of sightings a person that is kept apart from `source`."""
        db, graph, moves = self._db, self._graph, []
        moved: list[SightingRow] = []
        for group in groups:
            by_cluster = defaultdict(list)
            # Read again, since ranges may overlap.
            members = sightings.clusters_of(db, source.id)
            for row in db.rows(
                SightingRow, f"id {AMONG} AND cluster {AMONG}", [r.id for r in group], members
            ):
                by_cluster[row.cluster or source.id].append(row)
                moved.append(row)
            head = into.id if into else None
            for old, rows in by_cluster.items():
                moves.append((new := graph.new_cluster(rows[0].kind), old))
                self._put_in(new, [row._replace(is_pinned=True) for row in rows])
                db.put(DenialRow(db.new_id(DenialRow), new, old, None, edit.id))
                if edit.action == "reject" and source.name:
                    db.put(DenialRow(db.new_id(DenialRow), new, None, source.name, edit.id))
                if head:
                    graph.join(new, head, edit=edit.id)
                head = head or new
        left = f"SELECT 1 FROM sightings WHERE cluster {AMONG} AND is_live = 1 LIMIT 1"
        if not db.value(left, sightings.clusters_of(db, source.id)):
            raise InputError(f"that is all there is of p{source.id}; rename or merge them instead")
        places = _places(moved)
        edit = edit._replace(moved=json.dumps(places[:MAX_MOVED]), moved_total=len(places))
        db.put(edit := edit._replace(one=moves[0][0], other=source.id, moves=json.dumps(moves)))
        graph.after_loss(cluster for move in moves for cluster in move)
        for cluster in db.rows(ClusterRow, f"id {AMONG}", [new for new, _ in moves]):
            Linker(db, cluster.kind, model_for(cluster.kind, self._models)).reconsider([cluster.id])
        return edit

    def _move_back(self, new: int, source: int) -> None:
        db, graph = self._db, self._graph
        if not (db.get(ClusterRow, new) and db.get(ClusterRow, source)):
            return
        self._put_in(source, db.rows(SightingRow, "cluster = ?", new))
        # Whoever was joined to the new person since is not thereby the old one.
        graph.unlink(db.rows(LinkRow, "(one = ? OR other = ?) AND edit IS NULL", new, new))
        if not db.first(LinkRow, "one = ? OR other = ?", new, new):
            graph.join(new, source)
        graph.after_loss([source])
        graph.settle([new], prune=False)

    def _put_in(self, cluster: int, rows: Sequence[SightingRow]) -> None:
        """Move sightings to a cluster, with the names that the footage gave them."""
        for row in rows:
            sightings.store(self._db, row._replace(cluster=cluster))
            for start, end in row.ranges:
                where = "cluster = ? AND stream = ? AND time BETWEEN ? AND ?"
                sql = f"UPDATE claims SET cluster = ? WHERE {where}"
                self._db.run(sql, cluster, row.cluster, row.stream, start, end)


def _is_meant(span: ranges.Range, chosen: ranges.Range) -> bool:
    """Say whether a range has half of a span, or is half inside it."""
    shared = min(span[1], chosen[1]) - max(span[0], chosen[0])
    return shared > 0 and 2 * shared >= min(span[1] - span[0], chosen[1] - chosen[0])


def _check_within(given: AppearanceRange, by: By, start: float, end: float) -> None:
    """Refuse a shot or a turn that is much more than a typed range. A moment means all of it."""
    if given.start < given.end and max(given.start - start, end - given.end) > _SLACK_SECONDS:
        kind, other = ("shot", "voice") if by == "face" else ("turn", "face")
        raise InputError(
            f"the {by} there is one {kind}, {given.stream}@{clock_tenths(start)}-"
            f"{clock_tenths(end)}, which cannot be divided; give all of that range"
            + ("" if given.by else f", or take only the {other}")
        )


def _places(rows: Sequence[SightingRow]) -> list[tuple[int, float, float, By]]:
    """Return the stream, start, end and kind of each range that these sightings cover."""
    spans: dict[tuple[int, By], ranges.Ranges] = defaultdict(list)
    for row in rows:
        spans[row.stream, row.kind] += row.ranges
    return sorted(
        (stream, start, end, kind)
        for (stream, kind), own in spans.items()
        for start, end in ranges.union(own)
    )
