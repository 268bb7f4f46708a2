"""Lists a stream's entities, and appends a user's renames, merges and undos to its edit log."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

from longtake.core import ranges
from longtake.core.errors import InputError, NotFound
from longtake.core.index import Index
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg, to_jpeg
from longtake.core.schema.edits import Edit, Merge, Rename, Undo
from longtake.core.schema.items import CaptionItem
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.edits import Edits, edit_log
from longtake.core.storage.recording import ClipSource
from longtake.core.text.given_names import valid_name
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window, whole_window
from longtake.query.scenes.identities import (
    EntityResolver,
    Identity,
    brought_entities,
    edited_ids,
    renames,
)
from longtake.query.schemas.entities import EntityEdit, EntityInfo


def entities_in(index: Index, window: Window) -> list[EntityInfo]:
    resolver = EntityResolver(index, window)
    identities = resolver.identities()
    scenes: dict[str, ranges.Ranges] = defaultdict(list)
    for item in chain.from_iterable(pages(index, window.where("caption"))):
        mentions = CaptionItem.model_validate(item.body).mentions
        shown = (resolver.identity_in(item, mention) for mention in mentions)
        for entity_id in {identity.id for identity in shown if identity}:
            scenes[entity_id].append(window.trim(item.start, item.end))
    shown_here = (identity for identity in identities if identity.id in scenes)
    return [_described(identity, scenes[identity.id], window) for identity in shown_here]


def picture_of(index: Index, window: Window, entity: str) -> bytes:
    """Return a JPEG of an entity, cropped from its first appearance that has not expired."""
    resolver = EntityResolver(index, window)
    identity = resolver.find(entity)
    # Only the first scene can have lost its keyframe.
    for item in resolver.scenes(identity.members, 2):
        for mention in CaptionItem.model_validate(item.body).mentions:
            look, seen = mention.look, resolver.identity_in(item, mention)
            is_theirs = seen and seen.id == identity.id
            if is_theirs and look.time >= window.progress.expired.everything.time:
                frame = StreamFrames(window.recording).at(look.time)
                return to_jpeg(crop(from_jpeg(frame), look.box))
    raise NotFound(f"every picture of {identity.id} has expired")


def _described(identity: Identity, scenes: ranges.Ranges, window: Window) -> EntityInfo:
    return EntityInfo(
        stream=window.stream.name,
        id=identity.id,
        name=identity.name,
        kind=identity.kind,
        named_by=identity.named_by,
        description=identity.members[0].description,
        merged=[member.id for member in identity.members if member.id != identity.id],
        scenes=len(scenes),
        appearances=ranges.union(scenes),
        picture=f"{window.route}/entities/{identity.id}/picture",
    )


class EntityEditor:
    def __init__(self, index: Index, window: Window) -> None:
        self._index = index
        self._window = window
        self._log = edit_log(window.archive, window.stream.id)

    def rename(self, entity: str, name: str) -> EntityEdit:
        name = valid_name(name)
        return self._append(lambda resolver: Rename(entity=resolver.find(entity).id, name=name))

    def merge(self, entity: str, into: str) -> EntityEdit:
        def decide(resolver: EntityResolver) -> Merge:
            source, target = resolver.find(entity), resolver.find(into)
            if source.id == target.id:
                raise InputError(f"those are both {source.id} already; name two entities")
            return Merge(entity=source.id, into=target.id)

        return self._append(decide)

    def undo(self, number: int | None = None) -> EntityEdit:
        """Undo an edit, by default the latest in force. Undoing a `number` twice is harmless."""
        stream = self._window.stream.name

        def decide(resolver: EntityResolver) -> Undo:
            if number is None and not resolver.edits.standing:
                raise InputError(f"{stream} has no rename or merge to undo")
            return Undo(number=number)

        if number is not None:
            self._edit_number(number)
        return self._append(decide).model_copy(update={"undone": True})

    def not_carried(self) -> list[EntityEdit]:
        """Return the edits that were lost when the stream was captioned again."""
        resolver = EntityResolver(self._index, self._window)
        edits = resolver.edits
        last = {edit.entity: number for number, edit in renames(edits).items()}
        given = {name for key, name in edits.names.items() if not resolver.is_replaced(key)}

        def is_lost(number: int, edit: Edit) -> bool:
            if isinstance(edit, Rename) and (last[edit.entity] != number or edit.name in given):
                return False
            return any(map(resolver.is_replaced, map(resolver.current_id, edited_ids(edit))))

        return [self._described(*entry, []) for entry in edits.standing.items() if is_lost(*entry)]

    def _append(self, decide: Callable[[EntityResolver], Edit | Undo]) -> EntityEdit:
        number = self._log.append(
            lambda edits: decide(EntityResolver(self._index, self._window, edits))
        )
        edit, resolver = self._edit_number(number), EntityResolver(self._index, self._window)
        touched = map(resolver.identity, map(resolver.current_id, edited_ids(edit)))
        now = {identity.id: identity for identity in touched if identity}.values()
        return self._described(number, edit, now)

    def _edit_number(self, number: int) -> Edit:
        if not (edit := self._log.edit(number)):
            raise NotFound(f"{self._window.stream.name} has no rename or merge number {number}")
        return edit

    def _described(self, number: int, edit: Edit, now: Iterable[Identity]) -> EntityEdit:
        return EntityEdit(
            stream=self._window.stream.name,
            edit=number,
            action=edit.kind,
            entity=edit.entity,
            name=edit.name if isinstance(edit, Rename) else None,
            into=edit.into if isinstance(edit, Merge) else None,
            undone=False,
            entities=[identity.ref for identity in now],
        )


def carry_edits(
    archive: Archive, clips: ClipSource, index: Index, old: Stream, new_id: str
) -> None:
    """Copy a stream's entity edits, and the entities they refer to, to its replacement stream."""
    resolver = EntityResolver(index, whole_window(clips, index, old))
    log, brought = edit_log(archive, new_id), brought_entities(resolver.edits)
    new_ids: dict[str, str] = {}
    for position, edit in enumerate(resolver.edits.standing.values()):
        ids, entities = {}, {}
        for field, edited in zip(("entity", "into"), edited_ids(edit), strict=False):
            old_id = resolver.current_id(edited)
            ids[field] = new_ids.setdefault(old_id, f"e-{len(new_ids) + 1}")
            if entity := brought.get(old_id) or resolver.stored(old_id):
                entities[ids[field]] = entity
        if log.read().position <= position:  # Skip what an interrupted call already copied.
            log.append(partial(_given, edit.model_copy(update={**ids, "brought": entities})))


def _given(edit: Edit, _: Edits) -> Edit:
    return edit
