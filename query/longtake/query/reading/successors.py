"""Carries users' edits over to the new entities that are made when a stream is captioned again."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from longtake.core.schema.edits import Edit, Merge, Rename
from longtake.core.schema.entities import Entity
from longtake.core.schema.items import Mention, former_entity_tag
from longtake.core.storage.edits import Edits
from longtake.core.vectors import unpack

# Each round follows the entities through one more captioning.
_MAX_ROUNDS = 16
# Sightings of one entity must outnumber the others this many times over.
_MAJORITY = 3
# The cosine at which the indexer links two crops without asking a model.
_SAME_LOOK_COSINE = 0.5

Successors = Mapping[str, list[str]]
"""Maps an entity of an earlier captioning to the later entities that are surely the same."""


class EntityLookup(Protocol):
    """Looks up the entities of a whole stream, with some edits applied."""

    def merge_group(self, entity_id: str) -> list[str]: ...

    def stored(self, entity_id: str) -> Entity | None: ...

    def all_tagged(self, *tags: str) -> list[Entity]: ...


def carry_forward(
    edits: Edits,
    first_entity: int,
    resolver_under: Callable[[Edits], EntityLookup],
    mentions_at: Callable[[float], list[Mention]],
) -> Edits:
    """Return the edits, following each one on a replaced entity with a copy for its successor."""
    successors: Successors = {}
    now = edits
    brought = brought_entities(edits)
    only_renames = Edits(edits.position, renames(edits))
    for _ in range(_MAX_ROUNDS):
        edited = now.names | now.joined
        if not (replaced := [key for key in edited if int(key.removeprefix("e")) < first_entity]):
            break
        unmerged, merged = resolver_under(only_renames), resolver_under(now)
        found = {
            key: _match_in_replacement(brought[key], mentions_at, merged)
            if key in brought
            else _successors_of(key, now, unmerged, merged)
            for key in replaced
        }
        if found == successors:
            break
        successors = found
        applied = [
            copy for edit in edits.standing.values() for copy in _with_copies(edit, successors)
        ]
        now = Edits(edits.position, edits.standing, applied, successors)
    return now


def edited_ids(edit: Edit) -> list[str]:
    return [edit.entity, edit.into] if isinstance(edit, Merge) else [edit.entity]


def renames(edits: Edits) -> dict[int, Edit]:
    return {number: edit for number, edit in edits.standing.items() if isinstance(edit, Rename)}


def brought_entities(edits: Edits) -> dict[str, Entity]:
    """Return the entity records that came with the edits from a replaced stream."""
    return {key: entity for edit in edits.standing.values() for key, entity in edit.brought.items()}


def _with_copies(edit: Edit, successors: Successors) -> Iterator[Edit]:
    yield edit
    ends = edited_ids(edit)
    # If the new captions split an edited entity, merge its parts again.
    for first, *others in filter(None, map(successors.get, ends)):
        for other in others:
            yield from _with_copies(Merge(entity=other, into=first), successors)
    later = [ids[0] for ids in map(successors.get, ends) if ids]
    if isinstance(edit, Rename) and later:
        yield from _with_copies(Rename(entity=later[0], name=edit.name), successors)
    elif len(set(later)) == 2:
        yield from _with_copies(Merge(entity=later[0], into=later[1]), successors)


def _successors_of(
    entity_id: str, edits: Edits, unmerged: EntityLookup, merged: EntityLookup
) -> list[str]:
    """Return the new entity with an old one's picture or most of its sightings, and lookalikes."""
    own = unmerged.merge_group(entity_id)
    group = merged.merge_group(entity_id)
    same = {other for member in group for other in _lineage(member, edits.heirs)}
    name = {edits.names[member] for member in same if member in edits.names}
    later = {
        entity.id: entity
        for member in own
        for entity in merged.all_tagged(former_entity_tag(member))
        if not entity.merged
    }
    shares = {
        key: sum(former.sightings for was, former in entity.formerly.items() if was in own)
        for key, entity in later.items()
    }

    def is_unmixed(entity: Entity) -> bool:
        others = {was: former for was, former in entity.formerly.items() if was not in same}
        strays = sum(former.sightings for former in others.values())
        total = sum(former.sightings for former in entity.formerly.values())
        named = (edits.names.get(key) for was in others if was for key in merged.merge_group(was))
        return total - strays >= _MAJORITY * strays and name.issuperset(filter(None, named))

    def is_sure_match(entity: Entity) -> bool:
        was, first = entity.formerly.get(entity_id), merged.stored(entity_id)
        has_its_picture = was is not None and first is not None and was.first == first.look.time
        share = shares[entity.id]
        return has_its_picture or share >= _MAJORITY * (sum(shares.values()) - share)

    candidates = sorted(filter(is_unmixed, later.values()), key=lambda entity: entity.number)
    sure = list(filter(is_sure_match, candidates))
    return [
        entity.id
        for entity in candidates
        if sure and all(entity is other or _look_alike(entity, other) for other in sure)
    ]


def _match_in_replacement(
    old: Entity, mentions_at: Callable[[float], list[Mention]], lookup: EntityLookup
) -> list[str]:
    """Find an entity of a replaced stream in the new one, at the time when it first appeared."""
    there = (
        lookup.stored(mention.entity)
        for mention in mentions_at(old.look.time)
        if mention.kind == old.kind
        and (mention.look.time != old.look.time or mention.look == old.look)
    )
    alike = [entity.id for entity in there if entity and _look_alike(entity, old)]
    return alike if len(alike) == 1 else []


def _lineage(entity_id: str, successors: Successors) -> Iterator[str]:
    """Yield an entity and its successors. After a cut-short captioning, scenes may hold either."""
    yield entity_id
    for successor in successors.get(entity_id, ()):
        yield from _lineage(successor, successors)


def _look_alike(one: Entity, other: Entity) -> bool:
    if len(one.vector) != len(other.vector):
        return False
    return float(unpack(one.vector) @ unpack(other.vector)) >= _SAME_LOOK_COSINE
