"""Works out who or what each indexed entity is, by applying automatic merges and users' edits.

Captioning a stream again makes new entities. Those that clearly match an old entity are called its
successors, and the old entity's edits are applied to them. Where faces were found, they merge and
split the entities too.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, product

from longtake.core.errors import InputError, NotFound
from longtake.core.index import Index, Item, Where
from longtake.core.schema.base import EntityKind
from longtake.core.schema.edits import Edit, Merge, Rename
from longtake.core.schema.entities import Entity, entity_number
from longtake.core.schema.entity_names import agreed_name
from longtake.core.schema.items import (
    MERGED_TAG,
    CaptionItem,
    Mention,
    entity_tag,
    former_entity_tag,
    merged_into_tag,
    name_tags,
)
from longtake.core.storage.edits import Edits, edit_log
from longtake.core.text.folding import folded_words
from longtake.core.vectors import unpack
from longtake.query.reading.windows import Window
from longtake.query.scenes.face_entities import FaceEntities
from longtake.query.schemas.entities import EntityRef, NameSource

# Each round carries the edits across one more re-captioning of the stream.
_MAX_ROUNDS = 16
# Sightings of one entity must outnumber the others this many times over.
_MAJORITY = 3
# The cosine at which the indexer links two crops without asking a model.
_SAME_LOOK_COSINE = 0.5
# How many pairs of entities with one name are checked for having shared a scene.
_NAMESAKES_CHECKED = 16
_NAMESAKES_SHOWN = 8

Successors = Mapping[str, list[str]]
"""Maps an entity's id to the ids of those that replaced it when captions were made again."""


@dataclass(frozen=True)
class Identity:
    """One character or object, with every entity that was merged into it."""

    id: str
    name: str
    named_by: NameSource
    kind: EntityKind
    members: list[Entity]
    """The merged entities. The first gives the identity its kind and description."""
    is_shown: bool
    """False for an object that has not recurred, and that no user has named or merged."""

    @property
    def ref(self) -> EntityRef:
        return EntityRef(id=self.id, name=self.name, kind=self.kind)


class EntityResolver:
    def __init__(self, index: Index, window: Window, edits: Edits | None = None) -> None:
        self._index = index
        self._window = window
        self._until = window.known_by
        self._all_entities = Where("entity", [window.stream.id])
        self._given_edits = edits
        self._entities: dict[str, Entity | None] = {}
        self._tagged: dict[tuple[str, ...], list[Entity]] = {}
        self._identities: dict[str, Identity | None] = {}
        self._absorbed: dict[str, list[str]] | None = None
        self._faces = FaceEntities(index, window, self.stored)
        self._listed_by_face: dict[str, list[str]] = {}

    @cached_property
    def edits(self) -> Edits:
        """The users' edits, extended to the entities that replaced the edited ones."""
        window = self._window
        now = edits = self._given_edits or edit_log(window.archive, window.stream.id).read()
        brought, only_renames = brought_entities(edits), Edits(edits.position, renames(edits))
        successors: Successors = {}
        for _ in range(_MAX_ROUNDS):
            if not (replaced := list(filter(self.is_replaced, now.names | now.joined))):
                break
            unmerged, merged = self._whole_under(only_renames), self._whole_under(now)
            found = {
                key: self._match_in_replacement(brought[key])
                if key in brought
                else _successors_of(key, now, unmerged, merged)
                for key in replaced
            }
            if found == successors:
                break
            successors = found
            copies = (_with_copies(edit, found) for edit in edits.standing.values())
            now = Edits(edits.position, edits.standing, list(chain.from_iterable(copies)), found)
        return now

    def _match_in_replacement(self, old: Entity) -> list[str]:
        """Return the id of this stream's one match for an entity of the stream it replaced."""
        time = old.look.time
        there = (
            self.stored(mention.entity)
            for item in self._index.ordered(Where("caption", [self._window.stream.id], time), 1)
            if item.start <= time
            for mention in CaptionItem.model_validate(item.body).mentions
            if mention.kind == old.kind and (mention.look.time != time or mention.look == old.look)
        )
        alike = [entity.id for entity in there if entity and _look_alike(entity, old)]
        return alike if len(alike) == 1 else []

    def _whole_under(self, edits: Edits) -> "EntityResolver":
        """Return a resolver that applies these edits, and ignores the window's `as_of`."""
        whole = EntityResolver(self._index, self._window)
        whole.edits, whole._until = edits, math.inf
        whole._entities, whole._tagged = self._entities, self._tagged
        # Edits pass between stored entities, whatever faces these have.
        whole._faces = FaceEntities(self._index, self._window, self.stored, is_used=False)
        return whole

    def prefetch(self, ids: Iterable[str]) -> None:
        """Read many entities in one lookup, so that `identity` need not read each alone."""
        if missing := sorted(set(ids) - self._entities.keys()):
            self._entities |= dict.fromkeys(missing)
            self._remember(self._index.get("entity", self._window.stream.id, missing))
            self._entities |= {key: self._faces.offshoot(key) for key in missing if "." in key}

    def stored(self, entity_id: str) -> Entity | None:
        self.prefetch([entity_id])
        return self._entities[entity_id]

    def tagged(self, *tags: str) -> list[Entity]:
        return [entity for entity in self.all_tagged(*tags) if self.is_current(entity)]

    def all_tagged(self, *tags: str) -> list[Entity]:
        """Return the entities with these tags, including those that new captions replaced."""
        if tags not in self._tagged:
            limit = self._index.count(self._all_entities, tags)
            self._tagged[tags] = self._remember(self._index.tagged(self._all_entities, tags, limit))
        return self._tagged[tags]

    def identities(self) -> list[Identity]:
        entities = self.tagged()
        self._absorbed = {}
        for entity in entities:
            if entity.merged:
                self._absorbed.setdefault(entity.merged[1], []).append(entity.id)
        characters = (entity.id for entity in entities if entity.kind == "character")
        self._listed_by_face = self._faces.by_face(characters)
        ids = [*(entity.id for entity in entities), *self._faces.offshoots()]
        found = filter(None, map(self.identity, ids))
        return list({identity.id: identity for identity in found if identity.is_shown}.values())

    def is_current(self, entity: Entity) -> bool:
        return entity.number >= self._window.progress.first_entity

    def is_replaced(self, entity_id: str) -> bool:
        return entity_number(entity_id) < self._window.progress.first_entity

    def current_id(self, entity_id: str) -> str:
        """Return an edited entity's current id, which changes when captions are made again."""
        while later := self.edits.heirs.get(entity_id):
            entity_id = later[0]
        return entity_id

    def identity(self, entity_id: str) -> Identity | None:
        """Return an entity's identity, or None if nothing of it is known in this window."""
        if entity_id not in self._identities:
            ids = self.merge_group(entity_id)
            self._identities |= dict.fromkeys(ids, self._identify(ids))
        return self._identities[entity_id]

    def identity_in(self, scene: Item, mention: Mention) -> Identity | None:
        """Return the identity of a caption's mention. Its face may make that another entity's."""
        return self.identity(self._faces.entity_of(scene, mention))

    def named_by_face(self, word: str) -> list[str]:
        """Return the id of an entity for each person whose name has this word."""
        return self._faces.homes_named(word)

    def find(self, id_or_name: str) -> Identity:
        """Return the identity with this id or name. Raise if there is none, or more than one."""
        found = self.identity(self.current_id(id_or_name.lower()))
        if found and self.is_current(found.members[0]):
            return found
        words, shown = folded_words(id_or_name), repr(id_or_name[:60])
        namesakes = [
            identity
            for identity in self.identities()
            if words and folded_words(identity.name) == words
        ]
        if not namesakes:
            stream = self._window.stream.name
            raise NotFound(f"{stream} has no entity {shown}; see `longtake entities`")
        if len(namesakes) > 1:
            ids = ", ".join(identity.id for identity in namesakes[:_NAMESAKES_SHOWN])
            raise InputError(f"{len(namesakes)} entities are called {shown}; use an id: {ids}")
        return namesakes[0]

    def scenes(self, members: Iterable[Entity], limit: int) -> list[Item]:
        """Return the window's first `limit` caption items that show any of these entities."""
        ids = {member.id for member in members}
        wanted = {identity.id for key in ids if (identity := self.identity(key))}

        def shows_them(item: Item) -> bool:
            mentions = CaptionItem.model_validate(item.body).mentions
            seen = (self.identity_in(item, mention) for mention in mentions)
            return any(identity and identity.id in wanted for identity in seen)

        by_face = self._faces.scenes(ids, self._window, shows_them, limit)
        ids |= {entity for _, entity in by_face}
        found = [item for item, _ in by_face]
        for entity_id in ids:
            more = self._tagged_scenes(entity_id, shows_them, limit)
            distinct = {item.key: item for item in (*found, *more)}.values()
            found = sorted(distinct, key=lambda item: item.start)[:limit]
        return found

    def _tagged_scenes(self, key: str, is_wanted: Callable[[Item], bool], limit: int) -> list[Item]:
        """Return the first scenes that mention an entity, less those that faces gave to others."""
        where, asked = self._window.where("caption"), limit
        while True:
            items = self._index.tagged(where, [entity_tag(key)], asked)
            kept = list(filter(is_wanted, items)) if self._faces.is_used else items
            if len(kept) >= limit or len(items) < asked:
                return kept
            asked *= 4

    def _remember(self, items: list[Item]) -> list[Entity]:
        entities = [Entity.model_validate(item.body) for item in items]
        self._entities |= {entity.id: entity for entity in entities}
        return entities

    def merge_group(self, entity_id: str) -> list[str]:
        """Return this id and all that are merged with it, by the reducer or by a user."""
        found, frontier = {entity_id: None}, [entity_id]
        while frontier:
            self.prefetch(frontier)
            near = (other for member in frontier for other in self._neighbours(member))
            frontier = [other for other in dict.fromkeys(near) if other not in found]
            found |= dict.fromkeys(frontier)
        return list(found)

    def _neighbours(self, entity_id: str) -> list[str]:
        absorbed = (other for other in self._absorbed_by(entity_id) if self._merged_into(other))
        into = filter(None, [self._merged_into(entity_id)])
        return [
            *self.edits.joined.get(entity_id, ()),
            *absorbed,
            *into,
            *self._same_face(entity_id),
        ]

    def _same_face(self, entity_id: str) -> list[str]:
        """Return the entities with this one's face, except any that a user named otherwise."""
        if not (home := self._faces.home_of(entity_id)):
            return []
        names, same = self.edits.names, [home, *self._edited_by_face.get(home, ())]
        name = next((names[key] for key in same if key in names), None)
        if names.get(entity_id, name) != name:
            return []
        same += self._listed_by_face.get(entity_id, ())
        return [key for key in same if names.get(key, name) == name]

    @cached_property
    def _edited_by_face(self) -> dict[str, list[str]]:
        return self._faces.by_face(self.edits.names | self.edits.joined)

    def _absorbed_by(self, entity_id: str) -> list[str]:
        entity = self._entities[entity_id]
        if self._absorbed is not None:
            return self._absorbed.get(entity_id, [])
        if (entity and entity.sightings == 1) or not self._has_merges:
            return []
        return [entity.id for entity in self.all_tagged(merged_into_tag(entity_id))]

    @cached_property
    def _has_merges(self) -> bool:
        return self._index.count(self._all_entities, [MERGED_TAG]) > 0

    def _merged_into(self, entity_id: str) -> str | None:
        entity, names = self._entities.get(entity_id), self.edits.names
        if not entity or not entity.merged or entity.merged[0] > self._until:
            return None
        into = entity.merged[1]
        told_apart = len({names[end] for end in (entity_id, into) if end in names}) > 1
        return None if told_apart or not self._faces.may_merge(entity_id, into) else into

    def _identify(self, ids: list[str]) -> Identity | None:
        ids = sorted(ids, key=self._precedence)
        entities = filter(None, (self._entities[other] for other in ids))
        members = [entity for entity in entities if entity.name_at(self._until)]
        if not members:
            return None
        name, source = self._name(ids, members)
        shown_from = members[0].shown_from
        is_due = shown_from is not None and shown_from <= self._until
        is_shown = is_due or len(members) > 1 or source != "model"
        return Identity(ids[0], name, source, members[0].kind, members, is_shown)

    def _precedence(self, entity_id: str) -> tuple[bool, bool, bool, bool, int, str]:
        """Return a sort key for the first: a user's merge target, a face's home, the reducer's."""
        edits, gone = self.edits, bool(self._merged_into(entity_id))
        unedited = entity_id not in edits.joined and entity_id not in edits.names
        is_away = self._faces.home_of(entity_id) != entity_id
        return entity_id in edits.merged, unedited, is_away, gone, len(entity_id), entity_id

    def _name(self, ids: list[str], members: list[Entity]) -> tuple[str, NameSource]:
        if chosen := next(filter(None, map(self.edits.names.get, ids)), None):
            return chosen, "user"
        if people := list(filter(None, map(self._faces.owner, ids))):
            # Straps name faces, so those that the reducer gave to this entity do not count.
            named = ((each.name, each.named_by) for each in people if each.name and each.named_by)
            return next(named, (members[0].name_at(self._until) or members[0].name, "model"))
        claim = agreed_name(chain.from_iterable(member.claims for member in members), self._until)
        if ids[0] in self.edits.joined:
            claim = agreed_name(members[0].claims, self._until) or claim
        is_theirs = claim and not self._faces.has_taken(claim)
        if claim and is_theirs and not self._is_contested(claim.name, ids, members):
            return claim.name, claim.source
        return members[0].name_at(self._until) or members[0].name, "model"

    def _is_contested(self, name: str, ids: list[str], members: list[Entity]) -> bool:
        """Say whether a different entity has this name too, and shares a scene with a member."""
        rivals = (
            entity
            for entity in self.tagged(*name_tags(folded_words(name)))
            if entity.id not in ids and entity.id not in self.edits.names
            if (claim := agreed_name(entity.claims, self._until)) and claim.name == name
        )
        where = Where("caption", [self._window.stream.id], as_of=self._window.as_of)
        pairs = product(rivals, (member for member in members if member.claims))
        return any(
            self._index.count(where, [entity_tag(entity.id) for entity in pair])
            for pair in islice(pairs, _NAMESAKES_CHECKED)
        )


def edited_ids(edit: Edit) -> list[str]:
    return [edit.entity, edit.into] if isinstance(edit, Merge) else [edit.entity]


def renames(edits: Edits) -> dict[int, Edit]:
    return {number: edit for number, edit in edits.standing.items() if isinstance(edit, Rename)}


def brought_entities(edits: Edits) -> dict[str, Entity]:
    """Return the entity records that were copied here with a replaced stream's edits."""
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
    entity_id: str, edits: Edits, unmerged: EntityResolver, merged: EntityResolver
) -> list[str]:
    """Return the ids of the entities that clearly replaced this one when captions were redone."""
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


def _lineage(entity_id: str, successors: Successors) -> Iterator[str]:
    """Yield an entity's id and those of all that replaced it, since scenes may hold either."""
    yield entity_id
    for successor in successors.get(entity_id, ()):
        yield from _lineage(successor, successors)


def _look_alike(one: Entity, other: Entity) -> bool:
    if len(one.vector) != len(other.vector):
        return False
    return float(unpack(one.vector) @ unpack(other.vector)) >= _SAME_LOOK_COSINE
