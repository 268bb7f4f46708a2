"""Says whose face each person in a caption has, and so which entity that mention belongs to.

An entity belongs to the first face that was seen on it. A mention of it with another face moves to
that face's own entity. If there is none, it becomes an offshoot, whose id is the entity's and the
scene's start in milliseconds, such as `e7.83500`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from longtake.core.errors import NotFound
from longtake.core.index import Index, Item
from longtake.core.media import boxes
from longtake.core.schema.base import Box, time_key
from longtake.core.schema.entities import Entity, NameEvidence
from longtake.core.schema.items import CaptionItem, Mention, entity_tag
from longtake.core.stages import FACE
from longtake.core.storage.transcript import all_items
from longtake.core.text.folding import folded_words
from longtake.query.people.reader import PeopleReader, Presence
from longtake.query.reading.windows import Window
from longtake.query.schemas.people import PersonRef

_OFFSHOOT = re.compile(r"(e[0-9]+)\.(0|[1-9][0-9]{0,11})")
# An entity with no face in its first few scenes is nobody's.
_SCENES_FOR_AN_OWNER = 8
_FIRST_APPEARANCES = 4
# A person's face is centred in this upper share of their box, and has this share of its width.
_UPPER_PART, _MIN_WIDTH = 0.7, 0.08
# A second face in the box that is this share of the first one's height may be theirs instead.
_RIVAL_HEIGHT = 0.7
_HUMAN = frozenset({"boy", "child", "girl", "guy", "lady", "man", "person", "woman"})
# The face models were not made for these, and cannot tell them apart.
_DRAWN = frozenset({"animated", "animation", "anime", "cartoon"})


class FaceEntities:
    """One stream's mentions and their faces, read only as they are asked about."""

    def __init__(
        self,
        index: Index,
        window: Window,
        stored: Callable[[str], Entity | None],
        *,
        is_used: bool = True,
    ) -> None:
        self.is_used = is_used and bool(window.progress.done.of(FACE.coverage))
        """If false, nothing has a face, and nothing is read."""
        self._index = index
        self._window = window
        self._stored = stored
        self._people: dict[str, dict[str, PersonRef]] = {}
        self._owners: dict[str, PersonRef | None] = {}
        self._homes: dict[str, str | None] = {}

    @cached_property
    def _whole(self) -> Window:
        return replace(self._window, since=None, until=self._window.as_of)

    @cached_property
    def _reader(self) -> PeopleReader:
        return PeopleReader(self._window.archive)

    def entity_of(self, scene: Item, mention: Mention) -> str:
        """Return the id of the entity that a mention belongs to."""
        person = self._people_in(scene).get(mention.entity) if self.is_used else None
        if person is None or self._is_owner(person, mention.entity):
            return mention.entity
        return self.home(person) or _offshoot_id(scene, mention.entity)

    def owner(self, entity_id: str) -> PersonRef | None:
        """Return the person whose face an entity has."""
        if not self.is_used:
            return None
        if entity_id not in self._owners:
            if parts := _OFFSHOOT.fullmatch(entity_id):
                base, scenes = parts[1], self._scene_at(parts[2])
            else:
                base, where = entity_id, self._whole.where("caption")
                scenes = self._index.tagged(where, [entity_tag(base)], _SCENES_FOR_AN_OWNER)
            seen = (self._people_in(scene).get(base) for scene in scenes)
            self._owners[entity_id] = next(filter(None, seen), None)
        return self._owners[entity_id]

    def home(self, person: PersonRef) -> str | None:
        """Return the id of the entity of a person's first mention in the stream, if any."""
        if person.id not in self._homes:
            home = None
            if first := next(self._mentions(person, self._whole), None):
                scene, entity = first
                home = entity if self._is_owner(person, entity) else _offshoot_id(scene, entity)
            self._homes[person.id] = home
        return self._homes[person.id]

    def home_of(self, entity_id: str) -> str | None:
        """Return the `home` of an entity's face, or None if it has no face."""
        return self.home(person) if (person := self.owner(entity_id)) else None

    def by_face(self, ids: Iterable[str]) -> dict[str, list[str]]:
        """Group the entities that have faces under the `home` of each face."""
        groups: dict[str, list[str]] = {}
        for entity_id in ids if self.is_used else ():
            if home := self.home_of(entity_id):
                groups.setdefault(home, []).append(entity_id)
        return groups

    def may_merge(self, entity_id: str, into: str) -> bool:
        """Say whether the reducer's merge holds: it must not bring a face to another's entity."""
        return (person := self.owner(entity_id)) is None or self._is_owner(person, into)

    def offshoots(self) -> list[str]:
        """Return the ids of the entities that faces made, for the people in the window."""
        seen = self._reader.on_screen(self._window) if self.is_used else []
        homes = {self.home(each.person): None for each in seen if each.person}
        return [home for home in homes if home and _OFFSHOOT.fullmatch(home)]

    def scenes(
        self, ids: Iterable[str], window: Window, is_wanted: Callable[[Item], bool], limit: int
    ) -> list[tuple[Item, str]]:
        """Return the first scenes with these entities' faces, each with its stored entity."""
        people = {person.id: person for person in map(self.owner, ids) if person}.values()
        found: list[tuple[Item, str]] = []
        for person in people:
            wanted = (each for each in self._mentions(person, window) if is_wanted(each[0]))
            found += islice(wanted, limit)
        return found

    def homes_named(self, word: str) -> list[str]:
        """Return the `home` of each person who is called this, in whole or in part."""
        return list(filter(None, map(self.home, self._reader.named(word)))) if self.is_used else []

    def offshoot(self, entity_id: str) -> Entity | None:
        """Make the record of the offshoot with this id, if there is one."""
        parts = _OFFSHOOT.fullmatch(entity_id) if self.is_used else None
        if not (parts and (base := self._stored(parts[1]))):
            return None
        for scene in self._scene_at(parts[2]):
            for mention in CaptionItem.model_validate(scene.body).mentions:
                if mention.entity == base.id:
                    return Entity(
                        id=entity_id,
                        kind=mention.kind,
                        names=[(scene.known_at, mention.called)],
                        votes={},
                        description=mention.called,
                        look=mention.look,
                        sightings=1,
                        last_seen=scene.known_at,
                        vector=base.vector,
                    )
        return None

    def has_taken(self, claim: NameEvidence) -> bool:
        """Say whether a strap's name has gone to a face, and so is not for a figure without one."""
        people = self._reader.named(claim.name) if self.is_used else []
        return any(self._appearances(each, self._whole, 1) for each in people)

    def _mentions(self, person: PersonRef, window: Window) -> Iterator[tuple[Item, str]]:
        """Yield each scene in which a mention has this person's face, and its stored entity."""
        read, limit, last = 0, _FIRST_APPEARANCES, None
        while page := self._appearances(person, window, limit)[read:]:
            for seen in page:
                where = window.between(seen.start, seen.end).where("caption")
                for scene in all_items(self._index, where):
                    for entity, who in self._people_in(scene).items():
                        if who.id == person.id and scene.key != last:
                            last = scene.key
                            yield scene, entity
            read, limit = read + len(page), 4 * limit

    def _appearances(self, person: PersonRef, window: Window, limit: int) -> list[Presence]:
        try:
            return self._reader.appearances(person.id, [window], "face", limit)
        except NotFound:  # They were forgotten while this request ran.
            return []

    def _is_owner(self, person: PersonRef, entity_id: str) -> bool:
        owner = self.owner(entity_id)
        return owner is not None and owner.id == person.id

    def _is_human(self, mention: Mention) -> bool:
        """Say whether CAPTION took a mention for a person: it kept their colours, or said so."""
        if mention.kind != "character" or mention.is_creature:
            return False
        is_called_so = not _HUMAN.isdisjoint(folded_words(mention.called)[-1:])
        return is_called_so or bool((entity := self._stored(mention.entity)) and entity.colours)

    def _scene_at(self, milliseconds: str) -> list[Item]:
        key = time_key(int(milliseconds) / 1000)
        found = self._index.get("caption", self._whole.stream.id, [key])
        return [scene for scene in found if scene.known_at <= self._whole.known_by]

    def _on_screen(self, start: float, end: float) -> list[Presence]:
        return self._reader.on_screen(self._whole.between(start, min(end, self._whole.end)))

    def _people_in(self, scene: Item) -> dict[str, PersonRef]:
        """Return the person of each of a scene's mentions that has a known face, by entity."""
        if scene.key not in self._people:
            caption = CaptionItem.model_validate(scene.body)
            people = list(filter(self._is_human, caption.mentions))
            is_filmed = people and _DRAWN.isdisjoint(folded_words(caption.brief))
            faces = self._on_screen(scene.start, scene.end) if is_filmed else []
            self._people[scene.key] = _paired(people, faces)
        return self._people[scene.key]


def _offshoot_id(scene: Item, entity_id: str) -> str:
    return f"{entity_id}.{int(scene.key)}"


def _paired(mentions: list[Mention], faces: list[Presence]) -> dict[str, PersonRef]:
    """Give each mention the one face that is plainly its own. The smallest boxes choose first."""
    found: dict[str, PersonRef] = {}
    free = [(face, face.box) for face in faces if face.box]
    for mention in sorted(mentions, key=lambda each: boxes.area(each.look.box)):
        look = mention.look
        inside = [(face, box) for face, box in free if _is_head_of(box, look.box)]
        inside = [each for each in inside if each[0].start <= look.time < each[0].end] or inside
        if not inside:
            continue
        face, box = max(inside, key=lambda each: boxes.height(each[1]))
        rivals = (boxes.height(other) for seen, other in inside if seen.person != face.person)
        if max(rivals, default=0) < _RIVAL_HEIGHT * boxes.height(box):
            free.remove((face, box))
            if face.person and face.person not in found.values():
                found[mention.entity] = face.person
    return found


def _is_head_of(face: Box, body: Box) -> bool:
    x, y = (face[0] + face[2]) / 2, (face[1] + face[3]) / 2
    is_inside = body[0] <= x <= body[2] and 0 <= y - body[1] <= _UPPER_PART * boxes.height(body)
    return is_inside and boxes.width(face) >= _MIN_WIDTH * boxes.width(body)
