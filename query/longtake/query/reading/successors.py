"""Carries users' edits over to the entities that a later captioning made."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from longtake.core.schema.edits import Edit, Merge, Rename
from longtake.core.schema.entities import Entity
from longtake.core.schema.items import Mention, former_entity_tag
from longtake.core.storage.edits import Edits
from longtake.core.vectors import unpack

# Each round goes on by one captioning.
_MOST_ROUNDS = 16
# A stray sighting does not outweigh this many.
_MAJORITY = 3
# The cosine at which a crop joins an entity unaided.
_SAME_LOOKS = 0.5

Heirs = Mapping[str, list[str]]
"""For an entity of an earlier captioning, the later ones that are surely it."""


class Who(Protocol):
    """The entities of a whole stream, under some edits."""

    def connected(self, entity_id: str) -> list[str]: ...

    def stored(self, entity_id: str) -> Entity | None: ...

    def tagged_ever(self, *tags: str) -> list[Entity]: ...


def carried(
    edits: Edits,
    first_entity: int,
    under: Callable[[Edits], Who],
    mentions_at: Callable[[float], list[Mention]],
) -> Edits:
    """Return the edits with, after each on a replaced entity, its like on that one's heirs."""
    heirs: Heirs = {}
    now = edits
    brought = {key: each for edit in edits.standing.values() for key, each in edit.brought.items()}
    for _ in range(_MOST_ROUNDS):
        replaced = [e for e in now.names | now.joined if int(e.removeprefix("e")) < first_entity]
        if not replaced:
            break
        renames: dict[int, Edit] = {
            number: e for number, e in edits.standing.items() if isinstance(e, Rename)
        }
        unmerged, merged = under(Edits(edits.position, renames)), under(now)
        found = {
            each: _found_again(brought[each], mentions_at, merged)
            if each in brought
            else _heirs_of(each, now, unmerged, merged)
            for each in replaced
        }
        if found == heirs:
            break
        heirs = found
        applied = [each for edit in edits.standing.values() for each in _with_likes(edit, heirs)]
        now = Edits(edits.position, edits.standing, applied, heirs)
    return now


def latest(entity_id: str, heirs: Heirs) -> str:
    while later := heirs.get(entity_id):
        entity_id = later[0]
    return entity_id


def _with_likes(edit: Edit, heirs: Heirs) -> Iterator[Edit]:
    yield edit
    ends = [edit.entity, edit.into] if isinstance(edit, Merge) else [edit.entity]
    # One that the user took for one stays one, however the new model parts it.
    for first, *others in filter(None, map(heirs.get, ends)):
        for other in others:
            yield from _with_likes(Merge(entity=other, into=first), heirs)
    later = [each[0] for each in map(heirs.get, ends) if each]
    if isinstance(edit, Rename) and later:
        yield from _with_likes(Rename(entity=later[0], name=edit.name), heirs)
    elif len(set(later)) == 2:
        yield from _with_likes(Merge(entity=later[0], into=later[1]), heirs)


def _heirs_of(entity_id: str, edits: Edits, unmerged: Who, merged: Who) -> list[str]:
    """Take the one with its picture or most of its sightings, and others that look like that."""
    own = unmerged.connected(entity_id)
    same = {other for each in merged.connected(entity_id) for other in _line(each, edits.heirs)}
    name = {edits.names[each] for each in same if each in edits.names}
    later = {
        e.id: e for each in own for e in merged.tagged_ever(former_entity_tag(each)) if not e.merged
    }
    shares = {
        key: sum(former.sightings for was, former in each.formerly.items() if was in own)
        for key, each in later.items()
    }

    def is_only_it(entity: Entity) -> bool:
        others = {was: each for was, each in entity.formerly.items() if was not in same}
        strays = sum(each.sightings for each in others.values())
        total = sum(each.sightings for each in entity.formerly.values())
        named = (edits.names.get(each) for was in others if was for each in merged.connected(was))
        return total - strays >= _MAJORITY * strays and name.issuperset(filter(None, named))

    def is_surely_it(entity: Entity) -> bool:
        was, first = entity.formerly.get(entity_id), merged.stored(entity_id)
        has_its_picture = was is not None and first is not None and was.first == first.look.time
        share = shares[entity.id]
        return has_its_picture or share >= _MAJORITY * (sum(shares.values()) - share)

    candidates = sorted(filter(is_only_it, later.values()), key=lambda each: each.number)
    sure = list(filter(is_surely_it, candidates))
    return [e.id for e in candidates if sure and all(e is o or _look_alike(e, o) for o in sure)]


def _found_again(old: Entity, mentions_at: Callable[[float], list[Mention]], who: Who) -> list[str]:
    """Look for an entity of a replaced stream where it first appeared."""
    there = (
        who.stored(each.entity)
        for each in mentions_at(old.look.time)
        if each.kind == old.kind and (each.look.time != old.look.time or each.look == old.look)
    )
    alike = [each.id for each in there if each and _look_alike(each, old)]
    return alike if len(alike) == 1 else []


def _line(entity_id: str, heirs: Heirs) -> Iterator[str]:
    """A captioning that was cut short leaves scenes with the entity, and scenes with its heirs."""
    yield entity_id
    for each in heirs.get(entity_id, ()):
        yield from _line(each, heirs)


def _look_alike(one: Entity, other: Entity) -> bool:
    if len(one.vector) != len(other.vector):
        return False
    return float(unpack(one.vector) @ unpack(other.vector)) >= _SAME_LOOKS
