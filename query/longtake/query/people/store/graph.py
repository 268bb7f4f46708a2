"""Makes people of clusters: joins and separates them, and keeps each person's row up to date."""

from collections import defaultdict
from collections.abc import Iterable

from longtake.core.schema.entity_names import is_same_name
from longtake.core.text.folding import folded_words
from longtake.query.people.store import names
from longtake.query.people.store.database import AMONG, PeopleDatabase
from longtake.query.people.store.sightings import clusters_of, refill_examples
from longtake.query.people.store.tables import (
    ClaimRow,
    ClusterRow,
    DenialRow,
    EditRow,
    LinkRow,
    PersonRow,
    SuggestionRow,
    WordRow,
)
from longtake.query.schemas.people import By, Reason

_NAMESAKES = 3


class PeopleGraph:
    """Use it inside `PeopleDatabase.write`. Its arguments are clusters, unless named `person`."""

    def __init__(self, db: PeopleDatabase) -> None:
        self.db = db

    def person(self, cluster: int) -> PersonRow:
        row = self.db.first(PersonRow, "id = (SELECT person FROM clusters WHERE id = ?)", cluster)
        assert row, "every cluster has a person"
        return row

    def new_cluster(self, kind: By) -> int:
        """Start a cluster, as a person of its own."""
        number = self.db.new_id(ClusterRow)
        self.db.put(ClusterRow(number, kind, number))
        self.db.put(PersonRow(number))
        return number

    def join(
        self,
        one: int,
        into: int,
        *,
        edit: int | None = None,
        evidence: tuple[int, float] | tuple[None, None] = (None, None),
    ) -> None:
        """Link two clusters. Their people become one, with the id of `into`'s."""
        db, gone, kept = self.db, self.person(one), self.person(into)
        db.put(LinkRow(db.new_id(LinkRow), one, into, gone.id, edit, *evidence))
        if gone.id != kept.id:
            db.run("UPDATE clusters SET person = ? WHERE person = ?", kept.id, gone.id)
            self._drop_row(gone)
            self.settle([into])

    def join_if_free(
        self, one: int, other: int, evidence: tuple[int, float] | tuple[None, None] = (None, None)
    ) -> bool:
        """Link two clusters unless `are_distinct`. The id that a user named stays, or the older."""
        if self.are_distinct(one, other):
            return False
        people = {cluster: self.person(cluster) for cluster in (one, other)}
        into, gone = sorted(people, key=lambda c: (people[c].named_by != "user", people[c].id))
        self.join(gone, into, evidence=evidence)
        return True

    def are_distinct(self, one: int, other: int) -> bool:
        """Say whether two clusters' people have different names, or a user has kept them apart."""
        first, second = self.person(one), self.person(other)
        # Users mean their spellings, as in "Speaker 1" and "Speaker 2". Footage is misread.
        typed = [folded_words(p.name or "") for p in (first, second) if p.named_by == "user"]
        if typed[1:] and typed[0] != typed[1]:
            return True
        if first.name and second.name and not is_same_name(first.name, second.name):
            return True
        for named, rest in ((first, second), (second, first)):
            denied = names.denied_names(self.db, rest.id)
            if named.name and any(is_same_name(named.name, name) for name in denied if name):
                return True
        return bool(self._between(DenialRow, first.id, second.id))

    def unlink(self, links: Iterable[LinkRow]) -> None:
        """Delete links. Clusters that nothing else connects become people of their own."""
        for link in links:
            self.db.delete(LinkRow, "id = ?", link.id)
            person = self.person(link.one).id
            for part in (self._connected(link.one), self._connected(link.other)):
                if person not in part:
                    number = link.former if link.former in part else min(part)
                    self.db.run(f"UPDATE clusters SET person = ? WHERE id {AMONG}", number, [*part])
                    self.db.put(PersonRow(number))
            self.settle([link.one, link.other], prune=False)

    def suggest(self, reason: Reason, one: int, other: int) -> None:
        """Offer that two clusters are of one person, unless that is offered or decided already."""
        db, first, second = self.db, self.person(one), self.person(other)
        if first.id == second.id or self.offers_between(first.id, second.id):
            return
        if not self._is_decided(first, second):
            db.put(SuggestionRow(db.new_id(SuggestionRow), reason, one, other, None))

    def offers_between(self, person: int, other_person: int) -> list[int]:
        return self._between(SuggestionRow, person, other_person)

    def withdraw(self, reason: Reason, one: int, other: int) -> None:
        offered = self.offers_between(self.person(one).id, self.person(other).id)
        self.db.delete(SuggestionRow, f"id {AMONG} AND reason = ?", offered, reason)

    def suggest_name(self, cluster: int, name: str, stream: int, start: float) -> None:
        """Offer the name from a doubtful introduction, unless it is offered or denied already."""
        db, person = self.db, self.person(cluster)
        sql = f"SELECT name FROM suggestions WHERE one {AMONG} AND name NOT NULL"
        known = db.column(sql, clusters_of(db, person.id)) + names.denied_names(db, person.id)
        if not (person.named_by or any(is_same_name(name, other) for other in known)):
            number = db.new_id(SuggestionRow)
            db.put(SuggestionRow(number, "introduction", cluster, None, name, stream, start))

    def recount(self, clusters: Iterable[int | None]) -> None:
        """Update the totals of these clusters' people, after sightings have been added."""
        for person in self._people(clusters):
            self._put_row(person, self._counted(person))

    def after_loss(self, clusters: Iterable[int | None]) -> None:
        """Update clusters that have lost sightings, and their people."""
        for cluster in (known := set(filter(None, clusters))):
            refill_examples(self.db, cluster)
        self.settle(known)

    def settle(self, clusters: Iterable[int | None], *, prune: bool = True) -> None:
        """Update these clusters' people in full. With `prune`, one with no sighting left goes."""
        db = self.db
        for before in self._people(clusters):
            members = clusters_of(db, before.id)
            left = db.value(f"SELECT 1 FROM sightings WHERE cluster {AMONG} LIMIT 1", members)
            if prune and not left:
                self.delete(before)
                continue
            name, named_by = names.name_of(db, before.id)
            self._put_row(
                before, now := self._counted(before)._replace(name=name, named_by=named_by)
            )
            where = f"one {AMONG} OR other {AMONG}"
            for offer in db.rows(SuggestionRow, where, members, members):
                pair = offer.other and (self.person(offer.one), self.person(offer.other))
                if self._is_decided(*pair) if pair else named_by:
                    db.delete(SuggestionRow, "id = ?", offer.id)
            if name and name != before.name:
                self._suggest_namesakes(now)

    def delete(self, person: PersonRow) -> None:
        """Delete a person, with their names and the edits that are about them."""
        members = clusters_of(self.db, person.id)
        for table in (LinkRow, DenialRow, SuggestionRow):
            self.db.delete(table, f"one {AMONG} OR other {AMONG}", members, members)
        if self.db.first(EditRow, f"one {AMONG} AND names", members):
            self.db.purge_soon()
        # An edit that names someone else stays for their sake.
        self.db.delete(EditRow, f"one {AMONG}", members)
        self.db.run(f"UPDATE edits SET other = NULL WHERE other {AMONG}", members)
        self.db.delete(ClaimRow, f"cluster {AMONG}", members)
        self.db.delete(ClusterRow, f"id {AMONG}", members)
        self._drop_row(person)

    def _is_decided(self, first: PersonRow, second: PersonRow) -> bool:
        both_named = all(person.named_by == "user" and person.name for person in (first, second))
        return bool(
            first.id == second.id
            or (both_named and not is_same_name(first.name or "", second.name or ""))
            or self._between(DenialRow, first.id, second.id)
        )

    def _suggest_namesakes(self, person: PersonRow) -> None:
        words = folded_words(person.name or "")
        found = people_with_words(self.db, words, _NAMESAKES + 1)
        for other in (row for row in found if folded_words(row.name or "") == words):
            if other.id != person.id and not names.are_seen_together(self.db, person.id, other.id):
                self.suggest("same_name", person.id, other.id)

    def _people(self, clusters: Iterable[int | None]) -> list[PersonRow]:
        where = f"id IN (SELECT person FROM clusters WHERE id {AMONG})"
        return self.db.rows(PersonRow, where, list(clusters))

    def _between(
        self, table: type[DenialRow | SuggestionRow], person: int, other: int
    ) -> list[int]:
        ours, theirs = clusters_of(self.db, person), clusters_of(self.db, other)
        where = f"(one {AMONG} AND other {AMONG}) OR (one {AMONG} AND other {AMONG})"
        return [row.id for row in self.db.scan(table, where, ours, theirs, theirs, ours)]

    def _connected(self, cluster: int) -> set[int]:
        found, edge = set(), {cluster}
        while edge:
            found |= edge
            links = self.db.rows(LinkRow, f"one {AMONG} OR other {AMONG}", [*edge], [*edge])
            edge = {end for link in links for end in (link.one, link.other)} - found
        return found

    def _counted(self, person: PersonRow) -> PersonRow:
        clusters = self.db.rows(ClusterRow, "person = ?", person.id)
        seconds: dict[str, float] = defaultdict(float)
        for cluster in clusters:
            seconds[cluster.kind] = round(seconds[cluster.kind] + cluster.seconds, 3)
        live = f"SELECT 1 FROM sightings WHERE cluster {AMONG} AND is_live = 1 LIMIT 1"
        return person._replace(
            is_listed=bool(self.db.value(live, [cluster.id for cluster in clusters])),
            seconds=round(sum(seconds.values()), 3),
            screen=seconds["face"],
            speaking=seconds["voice"],
        )

    def _put_row(self, before: PersonRow, now: PersonRow) -> None:
        self.db.put(now)
        self.db.add_to("listed", now.is_listed - before.is_listed)
        if now.name != before.name:
            self.db.delete(WordRow, "person = ?", now.id)
            for word in folded_words(now.name or ""):
                self.db.put(WordRow(f"{now.id} {word}", word, now.id))

    def _drop_row(self, person: PersonRow) -> None:
        self._put_row(person, PersonRow(person.id))
        self.db.delete(PersonRow, "id = ?", person.id)


def people_with_words(db: PeopleDatabase, words: list[str], limit: int) -> list[PersonRow]:
    """Return the listed people whose names have all of these folded words, the most seen first."""
    sql = f"SELECT person FROM words WHERE word {AMONG} GROUP BY person HAVING count(*) = ?"
    where = f"id IN ({sql}) AND +is_listed ORDER BY seconds DESC, id LIMIT ?"
    return db.rows(PersonRow, where, words, len(set(words)), limit)
