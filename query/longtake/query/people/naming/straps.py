"""Gives the name on a strap to the one prominent face that the strap is under."""

from collections import defaultdict

from longtake.core import ranges
from longtake.core.index import Item
from longtake.core.schema.items import TextItem
from longtake.core.straps.lookup import sole_name
from longtake.query.people.naming.footage import PeopleInRange
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.tables import ClaimRow, SightingRow

# The share of a strap's time for which its person must be alone in shot. It may outlast the shot.
_SHARE_IN_SHOT = 2 / 3


def claim_from_strap(seen: PeopleInRange, strap: Item) -> ClaimRow | None:
    span, top = [(strap.start, strap.end)], TextItem.model_validate(strap.body).box[1]
    shots: dict[int | None, list[tuple[float, SightingRow]]] = defaultdict(list)
    for row in seen.faces:
        if row.start < strap.end and strap.start < row.end:
            box = row.face.box
            if (box[1] + box[3]) / 2 < top:
                seconds = ranges.length(ranges.within(seen.alone(row), span))
                shots[seen.person(row)].append((seconds, row))
    enough = _SHARE_IN_SHOT * (strap.end - strap.start)
    under = next((found for found in shots.values() if sum(s for s, _ in found) >= enough), None)
    if not (under and (face := max(under)[1]).cluster and (name := sole_name(seen.index, strap))):
        return None
    if _is_voiced_by_another(seen, strap, face):
        return None
    return ClaimRow(
        id=f"{seen.stream.id} strap {strap.key}",
        stream=seen.stream.id,
        cluster=face.cluster,
        name=name,
        source="strap",
        start=strap.start,
        time=(max(face.start, strap.start) + min(face.end, strap.end)) / 2,
        known_at=max(strap.known_at, *(row.known_at for _, row in under)),
    )


def _is_voiced_by_another(seen: PeopleInRange, strap: Item, face: SightingRow) -> bool:
    """Say whether someone with another face is speaking, whom the strap may be naming."""
    voice = seen.speaker(strap.start, strap.end, _SHARE_IN_SHOT)
    if not (voice and voice.cluster) or seen.person(voice) == seen.person(face):
        return False
    return PeopleGraph(seen.db).person(voice.cluster).screen > 0
