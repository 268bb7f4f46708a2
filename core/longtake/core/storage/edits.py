"""Stores users' renames and merges of a stream's entities, in a log apart from the journal."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import uuid4

from longtake.core.schema.edits import Edit, EditEntry, EditSnapshot, Rename, Undo
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.keys import number_path, stream_prefix
from longtake.core.text.folding import folded_words

_LOGS_CACHED = 256


@dataclass
class Edits:
    """A stream's renames and merges of entities that have not been undone, indexed for look-ups."""

    position: int
    standing: dict[int, Edit]
    """The edits that have not been undone, by number. The log's entries count from 1."""
    applied: list[Edit] | None = None
    """The `standing` edits, plus copies of them for the entities that recaptioning put in place."""
    heirs: Mapping[str, list[str]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    joined: dict[str, list[str]] = field(default_factory=dict)
    """For each entity, those that it was merged with, in either direction."""
    by_word: dict[str, list[str]] = field(default_factory=dict)
    """Maps each word of users' names, without case or accents, to the entities so renamed."""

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
    """One stream's log of edits. It reads the snapshot once, and after that only new entries."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prefix = f"{stream_prefix(stream)}/edits"
        self._snapshot_key = f"{self._prefix}/snapshot.json"
        saved = archive.read_result(self._snapshot_key, EditSnapshot) or EditSnapshot()
        # Format 2's snapshots do not number the edits, so the log is then read from its start.
        self._edits = Edits(0 if saved.numbered is None else saved.position, saved.numbered or {})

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
        """Return the edit with this number, even if it was undone."""
        entry = self._at(number - 1) if 0 < number <= self.read().position else None
        return None if entry is None or isinstance(entry.edit, Undo) else entry.edit

    def append(self, decide: Callable[[Edits], Edit | Undo]) -> int:
        """Append the edit that `decide` returns, and return the number of the edit made or undone.

        `decide` is called again if another writer appended first. An edit is undone only once.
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
        with suppress(UnreadableRecord):  # The archive notes it, and the stream shows as failed.
            return self._at(position)
        return None

    def _at(self, position: int) -> EditEntry | None:
        return self._archive.read(self._key(position), EditEntry)

    def _key(self, position: int) -> str:
        return f"{self._prefix}/{number_path(position)}.json"


@lru_cache(_LOGS_CACHED)
def edit_log(archive: Archive, stream: str) -> EditLog:
    return EditLog(archive, stream)
