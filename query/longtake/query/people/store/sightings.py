"""Adds, moves and deletes sightings, and keeps their clusters' totals and examples right."""

import json
from collections import Counter
from collections.abc import Sequence

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.storage.prints import LONGEST_SIGHTING_SECONDS
from longtake.query.people.store.database import AMONG, PeopleDatabase
from longtake.query.people.store.tables import PHOTOS, ClusterRow, SightingRow
from longtake.query.schemas.people import By

EXAMPLES = 12
"""How many sightings stand for a cluster, for each model."""
DURING = f"start > ? - {LONGEST_SIGHTING_SECONDS} AND end > ? AND start < ?"
"""SQL for the sightings that overlap a range. It takes the start twice, and then the end."""


def during(
    db: PeopleDatabase, stream: int, kind: By, start: float, end: float
) -> list[SightingRow]:
    """Return a range's sightings in time order, with those that are being redone."""
    where = f"stream = ? AND kind = ? AND {DURING} ORDER BY start"
    return db.rows(SightingRow, where, stream, kind, start, start, end)


def clusters_of(db: PeopleDatabase, person: int, kind: By | None = None) -> list[int]:
    """Return a person's clusters, those with the most time first."""
    sql = "SELECT id FROM clusters WHERE person = ? AND kind = coalesce(?, kind)"
    return db.column(f"{sql} ORDER BY seconds DESC, id", person, kind)


def person_of(db: PeopleDatabase, cluster: int | None) -> int | None:
    return row.person if (row := db.get(ClusterRow, cluster)) else None


def with_spans(row: SightingRow, spans: Ranges) -> SightingRow:
    length = ranges.length(spans)
    return row._replace(
        start=spans[0][0], end=spans[-1][1], spans=json.dumps(spans), seconds=length
    )


def store(db: PeopleDatabase, row: SightingRow) -> SightingRow:
    """Write a sighting, which gets an id if its own is 0, and return it."""
    if before := db.get(SightingRow, row.id):
        _count(db, before, -1)
    else:
        row = row._replace(id=db.new_id(SightingRow))
        db.add_to("sightings", 1)
    db.put(row)
    _count(db, row, 1)
    return row


def discard(db: PeopleDatabase, rows: Sequence[SightingRow]) -> None:
    for row in rows:
        _count(db, row, -1)
    db.delete(SightingRow, f"id {AMONG}", [row.id for row in rows])
    db.add_to("sightings", -len(rows))


def divide(db: PeopleDatabase, row: SightingRow, spans: Ranges) -> tuple[SightingRow, SightingRow]:
    """Make some of a voice sighting's turns a sighting of their own. Return it, and the rest.

    Its prints are then of two people, so neither part uses them.
    """
    row = row._replace(model="", is_example=False)
    rest = store(db, with_spans(row, ranges.minus(row.ranges, spans)))
    return store(db, with_spans(row, spans)._replace(id=0)), rest


def trim_examples(db: PeopleDatabase, cluster: int, model: str) -> None:
    """Drop spare examples: the worst of the stream that has most, so that they stay varied."""
    where = "is_example AND cluster = ? AND model = ? AND stream != ?"
    examples = db.rows(SightingRow, where, cluster, model, PHOTOS)
    while len(examples) > EXAMPLES:
        counts = Counter(row.stream for row in examples)
        worst = min(examples, key=lambda row: (-counts[row.stream], row.quality, -row.id))
        examples.remove(worst)
        db.put(worst._replace(is_example=False))


def refill_examples(db: PeopleDatabase, cluster: int) -> None:
    """Choose more examples from a cluster's latest sightings, after some have left it."""
    where = "cluster = ? AND is_live = 1 ORDER BY id DESC LIMIT ?"
    latest = [row for row in db.rows(SightingRow, where, cluster, 4 * EXAMPLES) if row.model]
    for row in sorted(latest, key=lambda row: -row.quality)[:EXAMPLES]:
        db.put(row._replace(is_example=True))
    for model in {row.model for row in latest}:
        trim_examples(db, cluster, model)


def meetings(
    db: PeopleDatabase, kind: By, one: int, other: int
) -> list[tuple[SightingRow, SightingRow]]:
    """Return pairs of two people's sightings that overlap in time, from the latest of each."""
    pairs = {}
    for near, far in ((one, other), (other, one)):
        theirs = clusters_of(db, far, kind)
        for cluster in clusters_of(db, near, kind)[:EXAMPLES]:
            latest = "cluster = ? AND is_live = 1 ORDER BY id DESC LIMIT ?"
            for row in db.rows(SightingRow, latest, cluster, 4 * EXAMPLES):
                where = f"cluster {AMONG} AND stream = ? AND is_live AND {DURING}"
                times = row.start, row.start, row.end
                for met in db.rows(SightingRow, where, theirs, row.stream, *times):
                    pair = (row, met) if near == one else (met, row)
                    pairs[pair[0].id, pair[1].id] = pair
    return list(pairs.values())


def _count(db: PeopleDatabase, row: SightingRow, sign: int) -> None:
    if row.is_live:
        sql = "UPDATE clusters SET seconds = round(seconds + ?, 3) WHERE id = ?"
        db.run(sql, sign * row.seconds, row.cluster)
