"""Users' renames and merges of one stream's entities: a log apart from the reducer's journal."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import uuid4

from longtake.core.schema.edits import Edit, EditEntry, EditSnapshot, Rename, Undo
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.keys import number_path, stream_prefix
from longtake.core.text.folding import folded_words

_STREAMS_REMEMBERED = 256


@dataclass
class Edits:
    """What the log adds up to, laid out for looking up."""

    position: int
    standing: dict[int, Edit]
    """By their numbers, which count the log's entries from 1."""
    applied: list[Edit] | None = None
    """The same, with their likes on the entities of later captionings."""
    heirs: Mapping[str, list[str]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    joined: dict[str, list[str]] = field(default_factory=dict)
    """Each merge, from both ends."""
    by_word: dict[str, list[str]] = field(default_factory=dict)
    """The entities that have each folded word in their names."""

    def __post_init__(self) -> None:
        for edit in self.applied or self.standing.values():
            if isinstance(edit, Rename):
                self.names[edit.entity] = edit.name
            else:
                self.merged[edit.entity] = edit.into
                self.joined.setdefault(edit.entity, []).append(edit.into)
                self.joined.setdefault(edit.into, []).append(edit.entity)
        for entity, name in self.names.items():
            for word in folded_words(name):
                self.by_word.setdefault(word, []).append(entity)


class EditLog:
    """A process reads the snapshot once. After that, a read only asks for the next entry."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prefix = f"{stream_prefix(stream)}/edits"
        self._snapshot_key = f"{self._prefix}/snapshot.json"
        saved = archive.read_result(self._snapshot_key, EditSnapshot) or EditSnapshot()
        self._edits = (
            Edits(0, {}) if saved.numbered is None else Edits(saved.position, saved.numbered)
        )

    def read(self) -> Edits:
        edits = self._edits
        position, standing = edits.position, edits.standing
        while entry := self._readable(position):
            standing = dict(standing) if standing is edits.standing else standing
            position += 1
            if isinstance(entry.edit, Undo):
                del standing[entry.edit.number or max(standing)]
            else:
                standing[position] = entry.edit
        if position > edits.position:
            self._edits = edits = Edits(position, standing)
        return edits

    def edit(self, number: int) -> Edit | None:
        """Return the edit with this number, whether or not it stands."""
        entry = self._at(number - 1) if 0 < number <= self.read().position else None
        return None if entry is None or isinstance(entry.edit, Undo) else entry.edit

    def append(self, decide: Callable[[Edits], Edit | Undo]) -> int:
        """Write what `decide` makes of the log, and return the number of the edit made or undone.

        It is asked again if another writer came first. An edit is undone only once.
        """
        while True:
            before = self.read()
            entry = EditEntry(edit=decide(before), writer=uuid4().hex)
            number = before.position + 1
            if isinstance(entry.edit, Undo):
                number = entry.edit.number or max(before.standing)
                if number not in before.standing:
                    return number
            created = self._archive.create(self._key(before.position), entry)
            if created or self._at(before.position) == entry:
                break
        now = self.read()
        snapshot = EditSnapshot(position=now.position, numbered=now.standing)
        self._archive.replace(self._snapshot_key, snapshot)
        return number

    def _readable(self, position: int) -> EditEntry | None:
        with suppress(UnreadableRecord):  # The archive remembers it, so the stream shows as failed.
            return self._at(position)
        return None

    def _at(self, position: int) -> EditEntry | None:
        return self._archive.read(self._key(position), EditEntry)

    def _key(self, position: int) -> str:
        return f"{self._prefix}/{number_path(position)}.json"


@lru_cache(_STREAMS_REMEMBERED)
def edit_log(archive: Archive, stream: str) -> EditLog:
    return EditLog(archive, stream)
