"""Checks a user's rename, merge or undo against who is known, and logs it."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import partial

from longtake.core.errors import InputError, NotFound
from longtake.core.index import Index
from longtake.core.schema.edits import Edit, Merge, Rename, Undo
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.edits import Edits, edit_log
from longtake.core.storage.recording import ClipSource
from longtake.core.text.folding import folded_words
from longtake.query.reading.identities import EntityResolver, Identity
from longtake.query.reading.windows import Window, whole_window
from longtake.query.schemas.entities import MAX_ENTITY_NAME_LENGTH, EntityEdit, EntityRef

_CONTROLS = ("Cc", "Cs")


class EntityEditor:
    def __init__(self, index: Index, window: Window) -> None:
        self._index = index
        self._window = window
        self._log = edit_log(window.archive, window.stream.id)

    def rename(self, entity: str, name: str) -> EntityEdit:
        name = _checked(name)
        return self._make(lambda cast: Rename(entity=cast.find(entity).id, name=name))

    def merge(self, entity: str, into: str) -> EntityEdit:
        def decide(cast: EntityResolver) -> Merge:
            going, staying = cast.find(entity), cast.find(into)
            if going.id == staying.id:
                raise InputError(f"those are both {going.id} already; name two entities")
            return Merge(entity=going.id, into=staying.id)

        return self._make(decide)

    def undo(self, number: int | None = None) -> EntityEdit:
        """Take back one edit, by default the latest. Doing so again changes nothing."""
        stream = self._window.stream.name

        def decide(cast: EntityResolver) -> Undo:
            if number is None and not cast.edits.standing:
                raise InputError(f"{stream} has no rename or merge to undo")
            return Undo(number=number)

        if number is not None:
            self._numbered(number)
        return self._make(decide).model_copy(update={"undone": True})

    def not_carried(self) -> list[EntityEdit]:
        """Return the edits for which no entity of the present captions is surely the one meant."""
        cast = EntityResolver(self._index, self._window)
        edits = cast.edits
        last = {e.entity: number for number, e in edits.standing.items() if isinstance(e, Rename)}
        given = {name for each, name in edits.names.items() if not cast.is_replaced(each)}

        def is_lost(number: int, edit: Edit) -> bool:
            if isinstance(edit, Rename) and (last[edit.entity] != number or edit.name in given):
                return False
            return any(cast.is_replaced(cast.current_id(each)) for each in _touched(edit))

        return [self._described(*each, []) for each in edits.standing.items() if is_lost(*each)]

    def _make(self, decide: Callable[[EntityResolver], Edit | Undo]) -> EntityEdit:
        number = self._log.append(
            lambda edits: decide(EntityResolver(self._index, self._window, edits))
        )
        edit, cast = self._numbered(number), EntityResolver(self._index, self._window)
        touched = (cast.identity(cast.current_id(each)) for each in _touched(edit))
        now = {each.id: each for each in touched if each}.values()
        return self._described(number, edit, now)

    def _numbered(self, number: int) -> Edit:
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
            entities=[EntityRef(id=each.id, name=each.name, kind=each.kind) for each in now],
        )


def carry_edits(
    archive: Archive, clips: ClipSource, index: Index, old: Stream, new_id: str
) -> None:
    """Give a stream's edits to the one that is to replace it, with the looks of their entities."""
    cast, log = EntityResolver(index, whole_window(clips, index, old)), edit_log(archive, new_id)
    standing = list(cast.edits.standing.values())
    brought = {key: each for edit in standing for key, each in edit.brought.items()}
    ids: dict[str, str] = {}
    for place, edit in enumerate(standing):
        ends = [cast.current_id(each) for each in _touched(edit)]
        new = [ids.setdefault(each, f"e-{len(ids) + 1}") for each in ends]
        entities = zip(new, (brought.get(each) or cast.stored(each) for each in ends), strict=True)
        fields = dict(zip(("entity", "into"), new, strict=False))
        moved = edit.model_copy(update={**fields, "brought": {k: e for k, e in entities if e}})
        if log.read().position <= place:
            log.append(partial(_given, moved))


def _given(edit: Edit, _: Edits) -> Edit:
    return edit


def _touched(edit: Edit) -> list[str]:
    return [edit.entity, edit.into] if isinstance(edit, Merge) else [edit.entity]


def _checked(typed: str) -> str:
    name = " ".join(typed.split())
    if len(name) > MAX_ENTITY_NAME_LENGTH:
        raise InputError(f"a name can have at most {MAX_ENTITY_NAME_LENGTH} characters")
    if any(unicodedata.category(each) in _CONTROLS for each in name):
        raise InputError("a name cannot hold control characters")
    if not folded_words(name):
        raise InputError("a name needs a letter or a digit, so that it can be searched for")
    return name
