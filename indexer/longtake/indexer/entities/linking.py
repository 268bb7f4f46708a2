"""Links each sighting to a known entity or starts a new one: the MR. Video paper's reduce step."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from longtake.core.index.bm25 import stems
from longtake.core.schema.captions import Sighting
from longtake.core.schema.entities import (
    BestFrame,
    Entity,
    FormerSightings,
    MergeCandidate,
    NameEvidence,
)
from longtake.core.schema.entity_names import prune_evidence
from longtake.core.vectors import pack, unpack
from longtake.indexer.entities import tracing

_MAX_VOTES = 8
_MAX_NAMES = 16
_MAX_FORMER_IDS = 32
_VOTE = {"detector": 0.1, "small": 1.0, "full": 1.0}
_SAME_NAME_BONUS = 0.1
# A best frame gives way only to one that is clearly better, so that prompts seldom change.
_CLEARER_BY = 0.2

# Crops of different characters have a cosine above 0.5 about one time in a hundred.
_JOIN_WITH_SMALL_MODEL = 0.5
# An able model decides all but the clear cases. These are the least cosines at which to join
# without it, and to join on its word.
_JOIN_UNASKED, _JOIN_RECOGNISED = 0.8, 0.35
# It is asked about an entity that it was not shown if the crops' cosine and the share of words in
# both descriptions add up to this. The cosine alone pairs people by pose and lighting.
_COMPARE = 0.8
_VAGUE_WORDS = "person man woman figure cartoon seen behind wearing"
# Different people's crops reach a cosine of 0.96, so people join only if their colours match too.
_SAME_PERSON_COSINE, _SAME_PERSON_COLOURS = 0.8, 0.95
_SEXES = {"man": "m", "boy": "m", "woman": "f", "girl": "f", "lady": "f"}


class _Likeness(NamedTuple):
    """An entity that a sighting may be. Better matches sort later."""

    is_recognised: bool
    joins: bool
    """False if the model must first compare the two."""
    score: float
    entity: str


def link(
    sightings: Sequence[Sighting],
    known: Mapping[str, Entity],
    next_id: int,
    known_at: float,
    earlier: tracing.EarlierMentions = (),
) -> tuple[list[Entity], list[MergeCandidate]]:
    """Return the new or updated entity of each sighting, and pairs for a model to compare."""
    pairs = [
        (match, number)
        for number, sighting in enumerate(sightings)
        for match in _shortlist(sighting, known.values())
    ]
    # Best pair first, and no entity twice: two things in one scene are not the same thing.
    matches: dict[int, _Likeness] = {}
    for match, number in sorted(pairs, key=_precedence, reverse=True):
        if number not in matches and all(match.entity != m.entity for m in matches.values()):
            matches[number] = match
    entities, close_calls = [], []
    former = tracing.former_ids(sightings, earlier)
    for number, sighting in enumerate(sightings):
        fresh = _first_sighting(f"e{next_id}", sighting, known_at, former.get(number, {}))
        found = matches.get(number)
        if found and found.joins:
            entities.append(_combined(known[found.entity], fresh, known_at))
            continue
        next_id += 1
        entities.append(fresh)
        if found:
            close_calls.append(MergeCandidate(entity=fresh, candidate=known[found.entity]))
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


def _precedence(pair: tuple[_Likeness, int]) -> tuple[bool, bool, float, int, str]:
    match, number = pair
    return match.is_recognised, match.joins, match.score, number, match.entity


def _shortlist(sighting: Sighting, known: Iterable[Entity]) -> list[_Likeness]:
    """Return the entities that are similar enough to the sighting to join or to compare."""
    peers = [entity for entity in known if entity.kind == sighting.kind]
    seen = unpack(sighting.vector)
    # Not a matrix product, whose threads would take the cores from the models.
    vectors = unpack(b"".join(peer.vector for peer in peers)).reshape(len(peers), len(seen))
    cosines = np.einsum("ij,j->i", vectors, seen).tolist()
    judge = _with_able_model if sighting.named_by == "full" else _with_small_model
    matches = (judge(sighting, *pair) for pair in zip(peers, cosines, strict=True))
    return list(filter(None, matches))


def _with_small_model(sighting: Sighting, entity: Entity, cosine: float) -> _Likeness | None:
    if sighting.named_by == "detector":
        score = cosine + _SAME_NAME_BONUS * (sighting.guess == entity.name)
    else:
        score = cosine + _SAME_NAME_BONUS * (sighting.name.casefold() == entity.name.casefold())
    joins = score >= _JOIN_WITH_SMALL_MODEL and _may_join(sighting, entity)
    return _Likeness(False, True, score, entity.id) if joins else None


def _with_able_model(sighting: Sighting, entity: Entity, cosine: float) -> _Likeness | None:
    """Weigh the crops' cosine against what the model said of this entity, if it was told of it."""
    was_pictured = entity.id in sighting.pictured
    is_located = sighting.clarity is not None
    is_plain = is_located and cosine >= _JOIN_UNASKED and _may_join(sighting, entity)
    if entity.id == sighting.recognised:
        # A person with a name gets a second look, so that the name does not reach a lookalike.
        is_trusted = (was_pictured and not entity.claims) or entity.kind == "object"
        joins = is_plain or (is_trusted and is_located and cosine >= _JOIN_RECOGNISED)
        return _Likeness(True, joins, cosine, entity.id)
    score = cosine + _shared_words(sighting, entity)
    if any(sighting.name.casefold() == name.casefold() for name in entity.votes):
        return _Likeness(False, is_plain, score + _SAME_NAME_BONUS, entity.id)
    if was_pictured:  # The model has looked at both, and did not take them for one.
        return _Likeness(False, False, score, entity.id) if is_plain else None
    is_close = score >= _COMPARE and not _are_man_and_woman(sighting.name, entity.name)
    return _Likeness(False, is_plain, score, entity.id) if is_plain or is_close else None


def _shared_words(sighting: Sighting, entity: Entity) -> float:
    """Return the share of the shorter name and description's words that the other one has too."""
    one = _telling_words(f"{sighting.name} {sighting.description}")
    other = _telling_words(f"{entity.name} {entity.best_description}")
    return len(one & other) / max(1, min(len(one), len(other)))


@lru_cache(4096)
def _telling_words(text: str) -> frozenset[int]:
    return stems(text) - stems(_VAGUE_WORDS)


def _are_man_and_woman(*names: str) -> bool:
    """Say whether a model's names for two people rule out their being one."""
    return {_SEXES.get(word) for name in names for word in name.lower().split()} >= {"m", "f"}


def _may_join(sighting: Sighting, entity: Entity) -> bool:
    """Say whether a pair may join unasked. People must look and dress alike, whatever the name."""
    if not (sighting.colours and entity.colours):
        return sighting.colours == entity.colours
    return (
        float(unpack(sighting.vector) @ unpack(entity.vector)) >= _SAME_PERSON_COSINE
        and float(unpack(sighting.colours) @ unpack(entity.colours)) >= _SAME_PERSON_COLOURS
    )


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
        best=_best_frame(sighting),
    )


def _best_frame(sighting: Sighting) -> BestFrame | None:
    if sighting.clarity is None:
        return None
    return BestFrame(look=sighting.look, clarity=sighting.clarity, description=sighting.description)


def _clearer(kept: BestFrame | None, new: BestFrame | None) -> BestFrame | None:
    return new if not kept or (new and new.clarity >= kept.clarity + _CLEARER_BY) else kept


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
            "best": _clearer(entity.best, other.best),
            "formerly": tracing.sum_former_ids(entity.formerly, other.formerly, _MAX_FORMER_IDS),
            "vector": pack(np.average(vectors, 0, [entity.sightings, other.sightings])),
        }
    )
