"""Passes clusters on by place in the footage, when a window is done again or a file replaced.

This is how ids, names and every other edit outlast a new model.
"""

from collections import defaultdict
from collections.abc import Sequence

from longtake.core import ranges
from longtake.core.media.boxes import iou
from longtake.core.schema.journal import FacesFound, VoicesFound
from longtake.query.people.store import sightings
from longtake.query.people.store.database import PeopleDatabase
from longtake.query.people.store.tables import SightingRow

# A voice sighting takes a cluster that had this share of the speech that they have in common.
_CLEAR_SHARE = 2 / 3


def retire(db: PeopleDatabase, rows: Sequence[SightingRow]) -> None:
    """Take sightings out of the people, and keep only their places for those that will follow."""
    for row in rows:
        sightings.store(db, row._replace(is_live=False, is_example=False, model=""))


def vacate(
    db: PeopleDatabase, rows: Sequence[SightingRow], entry: FacesFound | VoicesFound
) -> list[int | None]:
    """Take out the sightings that a window replaces, and return their clusters.

    A place that a user has decided is kept even if this model finds nobody there.
    """
    kept = [row for row in rows if row.is_pinned or row.start < entry.start or row.end > entry.end]
    retire(db, kept)
    sightings.discard(db, [row for row in rows if row not in kept])
    return [row.cluster for row in rows]


def inherit(
    db: PeopleDatabase, row: SightingRow, before: Sequence[SightingRow]
) -> SightingRow | None:
    """Return a new sighting in the cluster that was in its place, or None if none clearly was."""
    decided = [old for old in before if old.cluster or old.is_pinned]
    if not (old := (_same_face if row.kind == "face" else _same_voice)(row, decided)):
        return None
    _release(db, old)
    if not old.cluster:
        return row._replace(is_pinned=True, to_erase=True, model="")
    return row._replace(cluster=old.cluster, is_pinned=old.is_pinned)


def keep_pinned_turns(
    db: PeopleDatabase, row: SightingRow, before: Sequence[SightingRow]
) -> SightingRow:
    """Take from a voice sighting the turns that a user gave to someone else. Return the rest."""
    for old in before if row.kind == "voice" else ():
        if old.is_pinned and old.cluster != row.cluster:
            turns = [
                turn for turn in row.ranges if _shared([turn], old) > ranges.length([turn]) / 2
            ]
            if turns and turns != row.ranges:
                part, row = sightings.divide(db, row, turns)
                moved = part._replace(cluster=old.cluster, is_pinned=True, to_erase=not old.cluster)
                sightings.store(db, moved)
                _release(db, old)
    return row


def _release(db: PeopleDatabase, old: SightingRow) -> None:
    """Delete a pinned place, now that a new sighting has it."""
    if old.is_pinned:
        sightings.discard(db, db.rows(SightingRow, "id = ? AND NOT to_erase", old.id))


def _same_face(row: SightingRow, before: Sequence[SightingRow]) -> SightingRow | None:
    face = row.face
    there = [old for old in before if face.is_at(old.face)]
    # A track that runs across a cut which the earlier model saw is of two people.
    if len({old.cluster for old in there}) > 1 and not any(old.is_pinned for old in there):
        there = [old for old in there if _shared(row.ranges, old) >= _CLEAR_SHARE * row.seconds]

    def fit(old: SightingRow) -> tuple[bool, float, int]:
        return old.is_pinned, iou(face.box, old.face.box) * _shared(row.ranges, old), old.id

    return max(there, key=fit, default=None)


def _same_voice(row: SightingRow, before: Sequence[SightingRow]) -> SightingRow | None:
    seconds: dict[int | None, float] = defaultdict(float)
    for old in before:
        seconds[old.cluster] += _shared(row.ranges, old)
    free = [old for old in before if not old.is_pinned and _shared(row.ranges, old)]
    # Pinned turns are taken out afterwards, so they decide only if there is nothing else.
    voters = {old.cluster for old in free or before}
    total = sum(seconds[cluster] for cluster in voters)
    best = max(free or before, key=lambda old: (seconds[old.cluster], old.id), default=None)
    is_covered = sum(seconds.values()) > row.seconds / 2
    return best if best and is_covered and seconds[best.cluster] >= _CLEAR_SHARE * total else None


def _shared(spans: ranges.Ranges, old: SightingRow) -> float:
    return ranges.length(ranges.within(spans, old.ranges))
