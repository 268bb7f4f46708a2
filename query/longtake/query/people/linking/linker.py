"""Gives a window's sightings to people by the rules, and merges people as evidence grows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from longtake.core import ranges
from longtake.core.models.protocols import Models, PrintModel
from longtake.core.schema.journal import FacesFound, VoicesFound
from longtake.core.schema.sightings import PersonSighting, VoiceSighting
from longtake.core.storage.prints import Prints
from longtake.core.vectors import Vector
from longtake.query.people.linking import carrying
from longtake.query.people.linking.evidence import KnownPerson, LinkContext, LinkRules, Seen
from longtake.query.people.linking.faces import FaceRules
from longtake.query.people.linking.known import KnownPeople
from longtake.query.people.linking.voices import VoiceRules
from longtake.query.people.store import sightings
from longtake.query.people.store.database import AMONG, PeopleDatabase
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.prints import keep_prints, prints_of
from longtake.query.people.store.tables import SightingRow
from longtake.query.schemas.people import By

_LATEST_PEOPLE, _LATEST_SIGHTINGS = 16, 200
_EARLIER_SECONDS = 30
_RULES: dict[By, LinkRules[Any]] = {"face": FaceRules(), "voice": VoiceRules()}
_NO_PRINTS = np.zeros((0, 0), np.float32)


def recognise(db: PeopleDatabase, face: Vector, model: PrintModel) -> int | None:
    """Return the person whose face a print surely is. Call it inside `PeopleDatabase.write`."""
    return FaceRules().recognise(face, KnownPeople(db, "face", model.name).nearest(face), model)


def model_for(kind: By, models: Models) -> PrintModel:
    return models.faces if kind == "face" else models.voices


class Linker:
    """Links faces or voices, with one model's prints. Make one for each `PeopleDatabase.write`."""

    def __init__(self, db: PeopleDatabase, kind: By, model: PrintModel) -> None:
        self._db = db
        self._graph = PeopleGraph(db)
        self._kind = kind
        self._model = model
        self._rules = _RULES[kind]
        self._known = KnownPeople(db, kind, model.name)

    def add_window(
        self, stream: int, entry: FacesFound | VoicesFound, prints: Mapping[str, Prints]
    ) -> None:
        """Store a window's sightings. Each takes the cluster of one that it replaces, if any."""
        db = self._db
        nearby = sightings.during(db, stream, self._kind, entry.start - _EARLIER_SECONDS, entry.end)
        before = [row for row in nearby if row.end > entry.start]
        earlier = self._seen([row for row in nearby if row.is_live and row not in before])
        replaced = carrying.vacate(db, before, entry)
        self._known.clear()
        found: list[Any] = list(entry.sightings)
        added: list[SightingRow] = []
        for sighting in sorted(found, key=lambda each: -self._rules.quality(each)):
            given = prints.get(sighting.id)
            vectors = given.vectors if given and given.model == self._model.name else _NO_PRINTS
            row = self.row_for(stream, sighting, entry.known_at, has_prints=bool(len(vectors)))
            if heir := carrying.inherit(db, row, before):
                row = heir
            else:
                cluster = self._link(Seen(sighting, vectors, stream), earlier)
                row = row._replace(cluster=cluster)
            row = carrying.keep_pinned_turns(db, self.add(row, vectors), before)
            added.append(row)
            usable = vectors if row.model else _NO_PRINTS
            earlier.append(self._as_seen(row, usable))
        self._graph.after_loss(replaced)
        self._graph.recount(row.cluster for row in added)
        examples = f"SELECT DISTINCT cluster FROM sightings WHERE id {AMONG} AND is_example"
        self.reconsider(db.column(examples, [row.id for row in added]))

    def row_for(
        self, stream: int, sighting: PersonSighting, known_at: float, *, has_prints: bool
    ) -> SightingRow:
        whole = [(sighting.start, sighting.end)]
        row = SightingRow(
            id=0,
            stream=stream,
            kind=self._kind,
            model=self._model.name if has_prints else "",
            cluster=None,
            start=0,
            end=0,
            spans="",
            seconds=0,
            known_at=known_at,
            quality=self._rules.quality(sighting),
            record=sighting.model_dump_json(),
        )
        turns = ranges.union(sighting.turns) if isinstance(sighting, VoiceSighting) else []
        return sightings.with_spans(row, turns or whole)

    def add(self, row: SightingRow, vectors: Vector) -> SightingRow:
        """Store a new sighting, as an example of its cluster if it is among the best."""
        row = sightings.store(self._db, row._replace(is_example=bool(row.cluster and row.model)))
        if row.cluster and row.is_example:
            keep_prints(self._db, row, vectors)
            sightings.trim_examples(self._db, row.cluster, row.model)
            self._known.clear(self._graph.person(row.cluster).id)
        return row

    def reconsider(self, clusters: Iterable[int]) -> None:
        """Compare these clusters' people with their nearest others, and merge or suggest."""
        for cluster in clusters:
            self._known.clear()
            while (one := self._known.with_cluster(cluster)) and self._merge_once(one):
                self._known.clear()

    def _merge_once(self, one: KnownPerson[Any]) -> bool:
        graph, same, maybe = self._graph, [], []
        others = [other for other in self._known.nearest(one.centre) if other.person != one.person]
        one = replace(one, nearest=others)
        for other in others:
            meetings = partial(self._meetings, one.person, other.person)
            verdict = self._rules.compare(one, other, self._model, meetings)
            if verdict == "different":
                graph.withdraw(self._kind, one.person, other.person)
            elif verdict == "same" and not graph.are_distinct(one.person, other.person):
                same.append(other)
            else:
                maybe.append(other)
        # Someone who is surely two people, who are known to differ, is surely neither.
        if same and not any(
            graph.are_distinct(a.person, b.person) for a, b in combinations(same, 2)
        ):
            return graph.join_if_free(*_nearest_clusters(one, same[0]))
        for other in same or maybe[:1]:
            graph.suggest(self._kind, *_nearest_clusters(one, other))
        return False

    def _link(self, seen: Seen[Any], earlier: Sequence[Seen[Any]]) -> int | None:
        sql = (
            "SELECT cluster FROM sightings WHERE stream = ? AND kind = ? AND start < ? "
            "ORDER BY start DESC LIMIT ?"
        )
        latest = self._db.column(
            sql, seen.stream, self._kind, seen.sighting.end + _EARLIER_SECONDS, _LATEST_SIGHTINGS
        )
        here = list(dict.fromkeys(filter(None, latest)))[:_LATEST_PEOPLE]
        has_prints = bool(len(seen.prints))
        candidates = self._known.nearest(seen.centre, here) if has_prints else []
        in_order = sorted(earlier, key=lambda each: each.sighting.start)
        person = self._rules.link(seen, LinkContext(self._model, candidates, in_order))
        if isinstance(person, str):
            return self._graph.new_cluster(self._kind) if person == "new" else None
        if chosen := next((each for each in candidates if each.person == person), None):
            return _nearest_cluster(chosen, seen.centre)
        lately = [each.cluster for each in in_order if each.person == person]
        return lately[-1] if lately else sightings.clusters_of(self._db, person, self._kind)[0]

    def _seen(self, rows: Sequence[SightingRow]) -> list[Seen[Any]]:
        prints = prints_of(self._db, [row for row in rows if row.model == self._model.name])
        return [self._as_seen(row, prints.get(row.id, _NO_PRINTS)) for row in rows]

    def _as_seen(self, row: SightingRow, prints: Vector) -> Seen[Any]:
        person = sightings.person_of(self._db, row.cluster)
        sighting: Any = row.sighting
        return Seen(sighting, prints, row.stream, row.cluster, person)

    def _meetings(self, one: int, other: int) -> list[tuple[Any, Any]]:
        pairs = sightings.meetings(self._db, self._kind, one, other)
        return [(ours.sighting, theirs.sighting) for ours, theirs in pairs]


def _nearest_cluster(candidate: KnownPerson[Any], query: Vector) -> int:
    nearest = max(candidate.examples, key=lambda example: float(example.centre @ query))
    assert nearest.cluster, "an example is of a cluster"
    return nearest.cluster


def _nearest_clusters(one: KnownPerson[Any], other: KnownPerson[Any]) -> tuple[int, int]:
    return _nearest_cluster(one, other.centre), _nearest_cluster(other, one.centre)
