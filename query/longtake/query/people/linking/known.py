"""Finds the people that a print is to be compared with, and gathers their examples."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from longtake.core.vectors import Vector
from longtake.query.people.linking.evidence import KnownPerson, Seen
from longtake.query.people.store import sightings
from longtake.query.people.store.database import AMONG, PeopleDatabase
from longtake.query.people.store.prints import nearest_clusters, prints_of
from longtake.query.people.store.tables import ClusterRow, LinkRow, SightingRow
from longtake.query.schemas.people import By

NEAREST = 8
# One person may have many of the nearest clusters.
_NEAREST_CLUSTERS = 4 * NEAREST
_MAX_EXAMPLES = 2 * sightings.EXAMPLES


class KnownPeople:
    """Reads one model's examples inside one `PeopleDatabase.write`. `clear` it after a change.

    A user may merge two looks, such as a face young and old, whose mean is like neither. So a
    person is given by the look that fits best, or by all of them together if that fits better.
    """

    def __init__(self, db: PeopleDatabase, kind: By, model: str) -> None:
        self._db = db
        self._kind = kind
        self._model = model
        self._cache: dict[int, dict[int, list[KnownPerson[Any]]]] = defaultdict(dict)

    def clear(self, person: int | None = None) -> None:
        for key in [person] if person else [*self._cache]:
            self._cache.pop(key, None)

    def nearest(self, query: Vector, also: Sequence[int] = ()) -> list[KnownPerson[Any]]:
        """Return the people nearest to a print, and those of the clusters `also`, nearest first."""
        near = nearest_clusters(self._db, self._kind, self._model, query, _NEAREST_CLUSTERS)
        leading = dict(list(self._by_person(near).items())[:NEAREST]) | self._by_person(also)
        found = (
            max(looks, key=lambda look: float(look.centre @ query))
            for person, cluster in leading.items()
            if (looks := self._looks(person, cluster))
        )
        return sorted(found, key=lambda known: (-known.centre @ query, known.person))

    def with_cluster(self, cluster: int) -> KnownPerson[Any] | None:
        """Return a cluster's person, by the look that has this cluster."""
        looks = self._looks(sightings.person_of(self._db, cluster) or cluster, cluster)
        return next((k for k in looks if any(e.cluster == cluster for e in k.examples)), None)

    def _by_person(self, clusters: Sequence[int]) -> dict[int, int]:
        """Return the first of these clusters for each of their people, in the same order."""
        people = dict(
            self._db.run(f"SELECT id, person FROM clusters WHERE id {AMONG}", [*clusters])
        )
        first: dict[int, int] = {}
        for cluster in (each for each in clusters if each in people):
            first.setdefault(people[cluster], cluster)
        return first

    def _looks(self, person: int, leading: int) -> list[KnownPerson[Any]]:
        """Return a person by each of their looks, and then by all. `leading` is always in them."""
        if leading not in self._cache[person]:
            clusters = self._db.rows(ClusterRow, "person = ? AND kind = ?", person, self._kind)
            clusters.sort(key=lambda row: (row.id != leading, -row.seconds, row.id))
            ids, seconds = [row.id for row in clusters], sum(row.seconds for row in clusters)
            examples = self._examples(person, ids[:_MAX_EXAMPLES])
            look_of, looks = self._look_of(ids), defaultdict(list)
            for example in examples:
                looks[look_of[example.cluster or leading]].append(example)
            sets = [*looks.values(), *([examples] if len(looks) > 1 else [])]
            self._cache[person][leading] = [KnownPerson(person, each, seconds) for each in sets]
        return self._cache[person][leading]

    def _look_of(self, clusters: list[int]) -> dict[int, int]:
        """Number clusters alike if their prints joined them, and not a user."""
        parent = {cluster: cluster for cluster in clusters}

        def root(cluster: int) -> int:
            while parent[cluster] != cluster:
                parent[cluster] = parent[parent[cluster]]
                cluster = parent[cluster]
            return cluster

        for link in self._db.rows(LinkRow, f"one {AMONG}", clusters) if clusters[1:] else ():
            if link.edit is None and link.other in parent:
                parent[root(link.one)] = root(link.other)
        return {cluster: root(cluster) for cluster in clusters}

    def _examples(self, person: int, clusters: list[int]) -> list[Seen[Any]]:
        where = f"is_example AND cluster {AMONG} AND model = ? ORDER BY quality DESC, id"
        rows = self._db.rows(SightingRow, where, clusters, self._model)
        # The clusters take turns, and the first has four for each of the others' one.
        turns = {each: count(0, 1 if each == clusters[0] else 4) for each in clusters}
        rows = sorted(rows, key=lambda row: next(turns[row.cluster or 0]))[:_MAX_EXAMPLES]
        prints = prints_of(self._db, rows)
        found: list[tuple[Any, SightingRow]] = [(r.sighting, r) for r in rows if r.id in prints]
        return [Seen(each, prints[row.id], row.stream, row.cluster, person) for each, row in found]
