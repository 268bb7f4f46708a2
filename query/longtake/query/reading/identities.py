"""Resolves the reducer's entities to identities, by applying its merges and the users' edits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, product

from longtake.core.errors import InputError, NotFound
from longtake.core.index import Index, Item, Where
from longtake.core.schema.base import EntityKind
from longtake.core.schema.entities import Entity
from longtake.core.schema.entity_names import agreed_name
from longtake.core.schema.items import (
    MERGED_TAG,
    CaptionItem,
    Mention,
    entity_tag,
    merged_into_tag,
    name_tags,
)
from longtake.core.storage.edits import Edits, edit_log
from longtake.core.text.folding import folded_words
from longtake.query.reading import successors
from longtake.query.reading.windows import Window
from longtake.query.schemas.entities import EntityRef, NameSource

# How many pairs of entities with one name are checked for having shared a scene.
_NAMESAKES_CHECKED = 16
_NAMESAKES_SHOWN = 8


@dataclass(frozen=True)
class Identity:
    """One character or object, with every entity that was merged into it."""

    id: str
    name: str
    named_by: NameSource
    kind: EntityKind
    members: list[Entity]
    """The first of them gives the identity its kind and description."""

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

    @cached_property
    def edits(self) -> Edits:
        window = self._window
        logged = self._given_edits or edit_log(window.archive, window.stream.id).read()
        return successors.carry_forward(
            logged, window.progress.first_entity, self._whole_under, self._mentions_at
        )

    def _mentions_at(self, time: float) -> list[Mention]:
        for item in self._index.ordered(Where("caption", [self._window.stream.id], time), 1):
            if item.start <= time:
                return CaptionItem.model_validate(item.body).mentions
        return []

    def _whole_under(self, edits: Edits) -> "EntityResolver":
        whole = EntityResolver(self._index, self._window)
        whole.edits, whole._until = edits, math.inf
        whole._entities, whole._tagged = self._entities, self._tagged
        return whole

    def prefetch(self, ids: Iterable[str]) -> None:
        """Read many entities in one lookup, so that `identity` need not read each alone."""
        if missing := sorted(set(ids) - self._entities.keys()):
            self._entities |= dict.fromkeys(missing)
            self._remember(self._index.get("entity", self._window.stream.id, missing))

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
        found = filter(None, (self.identity(entity.id) for entity in entities))
        return list({identity.id: identity for identity in found}.values())

    def is_current(self, entity: Entity) -> bool:
        return entity.number >= self._window.progress.first_entity

    def is_replaced(self, entity_id: str) -> bool:
        return int(entity_id.removeprefix("e")) < self._window.progress.first_entity

    def current_id(self, entity_id: str) -> str:
        """Return the id that an edited entity has now, if captions were made again since."""
        while later := self.edits.heirs.get(entity_id):
            entity_id = later[0]
        return entity_id

    def identity(self, entity_id: str) -> Identity | None:
        """Return an entity's identity, or None if nothing of it is known in this window."""
        if entity_id not in self._identities:
            ids = self.merge_group(entity_id)
            self._identities |= dict.fromkeys(ids, self._identify(ids))
        return self._identities[entity_id]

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
        """Return the first caption items in the window that show any of these."""
        where, found = self._window.where("caption"), list[Item]()
        for member in members:
            more = self._index.tagged(where, [entity_tag(member.id)], limit)
            distinct = {item.key: item for item in (*found, *more)}.values()
            found = sorted(distinct, key=lambda item: item.start)[:limit]
        return found

    def _remember(self, items: list[Item]) -> list[Entity]:
        entities = [Entity.model_validate(item.body) for item in items]
        self._entities |= {entity.id: entity for entity in entities}
        return entities

    def merge_group(self, entity_id: str) -> list[str]:
        """Return the ids that the reducer's or a user's merges join to this one, either way."""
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
        return [*self.edits.joined.get(entity_id, ()), *absorbed, *into]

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
        return None if told_apart else into

    def _identify(self, ids: list[str]) -> Identity | None:
        ids = sorted(ids, key=self._precedence)
        entities = filter(None, (self._entities[other] for other in ids))
        members = [entity for entity in entities if entity.name_at(self._until)]
        if not members:
            return None
        name, source = self._name(ids, members)
        return Identity(ids[0], name, source, members[0].kind, members)

    def _precedence(self, entity_id: str) -> tuple[bool, bool, bool, int, str]:
        """Sort a merge group's ids: first a user's merge target, then the reducer's."""
        edits, gone = self.edits, bool(self._merged_into(entity_id))
        unedited = entity_id not in edits.joined and entity_id not in edits.names
        return entity_id in edits.merged, unedited, gone, len(entity_id), entity_id

    def _name(self, ids: list[str], members: list[Entity]) -> tuple[str, NameSource]:
        if chosen := next(filter(None, map(self.edits.names.get, ids)), None):
            return chosen, "user"
        claim = agreed_name(chain.from_iterable(member.claims for member in members), self._until)
        if ids[0] in self.edits.joined:
            claim = agreed_name(members[0].claims, self._until) or claim
        if claim and not self._is_contested(claim.name, ids, members):
            return claim.name, claim.source
        return members[0].name_at(self._until) or members[0].name, "model"

    def _is_contested(self, name: str, ids: list[str], members: list[Entity]) -> bool:
        """Say whether another entity has this name too, and shares a scene with one of these."""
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
