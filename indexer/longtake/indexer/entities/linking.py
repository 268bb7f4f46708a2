"""Links each sighting to a known entity or starts a new one: the MR. Video paper's reduce step."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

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


class _LinkThresholds(NamedTuple):
    """The least cosine similarity at which to join an entity, and to ask the model to compare."""

    join: float
    compare: float


# Crops of different characters have a cosine above 0.5 about one time in a hundred.
_WITH_SMALL_MODEL = _LinkThresholds(join=0.5, compare=math.inf)
# An able model can compare two crops, so it decides all but the clear cases.
_WITH_ABLE_MODEL = _LinkThresholds(join=0.8, compare=0.35)
# Different people's crops reach a cosine of 0.96, so people join only if their colours match too.
_SAME_PERSON_COSINE, _SAME_PERSON_COLOURS = 0.8, 0.95


def link(
    sightings: Sequence[Sighting],
    known: Mapping[str, Entity],
    next_id: int,
    known_at: float,
    earlier: tracing.EarlierMentions = (),
) -> tuple[list[Entity], list[MergeCandidate]]:
    """Return the new or updated entity of each sighting, and pairs for a model to compare."""
    pairs = [
        (score, number, entity.id)
        for number, sighting in enumerate(sightings)
        for score, entity in _shortlist(sighting, known.values())
    ]
    # Best pair first, and no entity twice: two things in one scene are not the same thing.
    matches: dict[int, tuple[float, Entity]] = {}
    for score, number, entity_id in sorted(pairs, reverse=True):
        if number not in matches and all(entity_id != taken.id for _, taken in matches.values()):
            matches[number] = (score, known[entity_id])
    entities, close_calls = [], []
    former = tracing.former_ids(sightings, earlier)
    for number, sighting in enumerate(sightings):
        fresh = _first_sighting(f"e{next_id}", sighting, known_at, former.get(number, {}))
        score, candidate = matches.get(number, (0, None))
        if candidate and score >= _thresholds(sighting).join and _may_join(sighting, candidate):
            entities.append(_combined(candidate, fresh, known_at))
            continue
        next_id += 1
        entities.append(fresh)
        if candidate:
            close_calls.append(MergeCandidate(entity=fresh, candidate=candidate))
    return entities, close_calls


def merge(source: Entity, target: Entity) -> tuple[Entity, Entity]:
    """Return both entities as they are once `source` has been merged into `target`."""
    known_at = max(source.last_seen, target.last_seen)
    gone = source.model_copy(update={"merged": (known_at, target.id)})
    return gone, with_names(_combined(target, source, known_at), source.claims, known_at)


def with_names(entity: Entity, claims: Iterable[NameEvidence], known_at: float) -> Entity:
    """Return the entity with these name claims added, each dated `known_at` or later."""
    later = (new.model_copy(update={"known_at": max(new.known_at, known_at)}) for new in claims)
    return entity.model_copy(update={"claims": prune_evidence([*entity.claims, *later])})


def _thresholds(sighting: Sighting) -> _LinkThresholds:
    return _WITH_ABLE_MODEL if sighting.named_by == "full" else _WITH_SMALL_MODEL


def _shortlist(sighting: Sighting, known: Iterable[Entity]) -> list[tuple[float, Entity]]:
    """Return the entities similar enough to the sighting to join or compare, with their scores."""
    peers = [entity for entity in known if entity.kind == sighting.kind]
    seen = unpack(sighting.vector)
    # Not a matrix product, whose threads would take the cores from the models.
    vectors = unpack(b"".join(peer.vector for peer in peers)).reshape(len(peers), len(seen))
    cosines = np.einsum("ij,j->i", vectors, seen).tolist()
    scores = map(partial(_with_name_bonus, sighting), peers, cosines)
    least = min(_thresholds(sighting))
    near = [(score, peer) for score, peer in zip(scores, peers, strict=True) if score >= least]
    sure = [(score, peer) for score, peer in near if _may_join(sighting, peer)]
    # An able model can be asked about a lookalike, unless the very person is there to be joined.
    is_settled = sighting.named_by != "full" or (sighting.colours and sure)
    return sure if is_settled else near


def _may_join(sighting: Sighting, entity: Entity) -> bool:
    """Say whether a pair may join unasked. People must look and dress alike, whatever the name."""
    if not (sighting.colours and entity.colours):
        return sighting.colours == entity.colours
    return (
        float(unpack(sighting.vector) @ unpack(entity.vector)) >= _SAME_PERSON_COSINE
        and float(unpack(sighting.colours) @ unpack(entity.colours)) >= _SAME_PERSON_COLOURS
    )


def _with_name_bonus(sighting: Sighting, entity: Entity, score: float) -> float:
    if sighting.named_by == "detector":
        return score + _SAME_NAME_BONUS * (sighting.guess == entity.name)
    if not _has_its_name(entity, sighting):
        return score
    if sighting.named_by == "full":
        # The model was given this name and reused it, so the pair is at least a close call.
        return max(score + 2 * _SAME_NAME_BONUS, _WITH_ABLE_MODEL.compare)
    return score + _SAME_NAME_BONUS


def _has_its_name(entity: Entity, sighting: Sighting) -> bool:
    """Say whether a sighting has the entity's name or, for an able model, one from a strap."""
    called, claims = sighting.name.casefold(), entity.claims if sighting.named_by == "full" else []
    return called in map(str.casefold, [entity.name, *(claim.name for claim in claims)])


def _first_sighting(
    entity_id: str, sighting: Sighting, known_at: float, formerly: dict[str, FormerSightings]
) -> Entity:
    # An able model lists only the objects that matter. A detector's must also recur.
    must_recur = sighting.kind == "object" and sighting.named_by != "full"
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
        colours=sighting.colours,
        shown_from=None if must_recur else 0,
        formerly=formerly,
    )


def _combined(entity: Entity, other: Entity, known_at: float) -> Entity:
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
            "shown_from": known_at if entity.shown_from is None else entity.shown_from,
            "formerly": tracing.sum_former_ids(entity.formerly, other.formerly, _MAX_FORMER_IDS),
            "vector": pack(np.average(vectors, 0, [entity.sightings, other.sightings])),
        }
    )
