"""MR. Video's reduce step, one scene at a time: each sighting joins an entity or starts one."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from longtake.core.schema.captions import Sighting
from longtake.core.schema.entities import Entity, FormerSightings, MergeCandidate, NameEvidence
from longtake.core.schema.entity_names import prune_evidence
from longtake.core.vectors import pack, unpack
from longtake.indexer.entities import tracing

_MAX_VOTES = 8
_MAX_NAMES = 16
_MAX_FORMER_IDS = 32
_VOTE = {"detector": 0.1, "small": 1.0, "full": 1.0}
_SAME_NAME_BONUS = 0.1


@dataclass(frozen=True)
class _LinkThresholds:
    """Mean cosines between a sighting's crop and an entity's."""

    join: float
    doubt: float


# Crops of different characters pass 0.5 about one time in a hundred.
_UNAIDED = _LinkThresholds(join=0.5, doubt=math.inf)
# A model that can compare pictures is asked about all but the plain cases.
_WITH_VERDICTS = _LinkThresholds(join=0.8, doubt=0.35)


def link(
    sightings: Sequence[Sighting],
    known: Mapping[str, Entity],
    next_id: int,
    known_at: float,
    earlier: tracing.Earlier = (),
) -> tuple[list[Entity], list[MergeCandidate]]:
    """Return each sighting's entity as it now stands, and the close calls."""
    pairs = [
        (likeness, number, entity.id)
        for number, sighting in enumerate(sightings)
        for likeness, entity in _shortlist(sighting, known.values())
    ]
    # Best pair first, and no entity twice: two things in one scene are not the same thing.
    matches: dict[int, tuple[float, Entity]] = {}
    for likeness, number, entity_id in sorted(pairs, reverse=True):
        taken = number in matches or any(entity_id == each.id for _, each in matches.values())
        if not taken:
            matches[number] = (likeness, known[entity_id])
    entities, doubts = [], []
    former = tracing.traced(sightings, earlier)
    for number, sighting in enumerate(sightings):
        fresh = _first_sighting(f"e{next_id}", sighting, known_at, former.get(number, {}))
        likeness, candidate = matches.get(number, (0, None))
        if candidate and likeness >= _bars(sighting).join:
            entities.append(_joined(candidate, fresh, known_at))
            continue
        next_id += 1
        entities.append(fresh)
        if candidate:
            doubts.append(MergeCandidate(entity=fresh, candidate=candidate))
    return entities, doubts


def merge(going: Entity, staying: Entity) -> tuple[Entity, Entity]:
    known_at = max(going.last_seen, staying.last_seen)
    gone = going.model_copy(update={"merged": (known_at, staying.id)})
    return gone, claimed(_joined(staying, going, known_at), going.claims, known_at)


def claimed(entity: Entity, claims: Iterable[NameEvidence], known_at: float) -> Entity:
    """Give it these names too, as known no sooner than a time."""
    later = (each.model_copy(update={"known_at": max(each.known_at, known_at)}) for each in claims)
    return entity.model_copy(update={"claims": prune_evidence([*entity.claims, *later])})


def _bars(sighting: Sighting) -> _LinkThresholds:
    return _WITH_VERDICTS if sighting.named_by == "full" else _UNAIDED


def _shortlist(sighting: Sighting, known: Iterable[Entity]) -> list[tuple[float, Entity]]:
    """Return those of its kind that are like enough to join, or to ask about."""
    peers, seen = [each for each in known if each.kind == sighting.kind], unpack(sighting.vector)
    # Not a matrix product, whose threads would take the cores from the models.
    vectors = unpack(b"".join(each.vector for each in peers)).reshape(len(peers), len(seen))
    cosines = np.einsum("ij,j->i", vectors, seen).tolist()
    bars = _bars(sighting)
    scored = ((_likeness(sighting, *pair), pair[0]) for pair in zip(peers, cosines, strict=True))
    return [pair for pair in scored if pair[0] >= min(bars.join, bars.doubt)]


def _likeness(sighting: Sighting, entity: Entity, likeness: float) -> float:
    if sighting.named_by == "detector" or not _answers_to(entity, sighting):
        return likeness
    if sighting.named_by == "full":
        # The model was told this name and used it again, which always deserves a second look.
        return max(likeness + 2 * _SAME_NAME_BONUS, _WITH_VERDICTS.doubt)
    return likeness + _SAME_NAME_BONUS


def _answers_to(entity: Entity, sighting: Sighting) -> bool:
    """Only an able model is told the names that the footage gave."""
    called, claims = sighting.name.casefold(), entity.claims if sighting.named_by == "full" else []
    return called == entity.name.casefold() or any(called == e.name.casefold() for e in claims)


def _first_sighting(
    entity_id: str, sighting: Sighting, known_at: float, formerly: dict[str, FormerSightings]
) -> Entity:
    return Entity(
        id=entity_id,
        kind=sighting.kind,
        names=[(known_at, sighting.name)],
        votes={sighting.name: _VOTE[sighting.named_by]},
        description=sighting.description,
        look=sighting.look,
        sightings=1,
        last_seen=known_at,
        vector=sighting.vector,
        formerly=formerly,
    )


def _joined(entity: Entity, other: Entity, known_at: float) -> Entity:
    known_at = max(known_at, entity.last_seen)
    votes = Counter(entity.votes)
    votes.update(other.votes)
    leader, most = votes.most_common(1)[0]
    names = entity.names
    if most > votes[entity.name]:
        names = [names[0], *names[1:][2 - _MAX_NAMES :], (known_at, leader)]
    vectors = [unpack(entity.vector), unpack(other.vector)]
    return entity.model_copy(
        update={
            "names": names,
            "votes": dict(votes.most_common(_MAX_VOTES)),
            "sightings": entity.sightings + other.sightings,
            "last_seen": known_at,
            "formerly": tracing.added(entity.formerly, other.formerly, _MAX_FORMER_IDS),
            "vector": pack(np.average(vectors, 0, [entity.sightings, other.sightings])),
        }
    )
