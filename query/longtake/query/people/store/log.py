"""The archive's log of changes to the library's people. It holds no prints.

Entries are numbered and create-only, so of two writers one loses and decides again. A snapshot
replaces the entries before it.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from longtake.core.errors import LongtakeError
from longtake.core.schema.base import Record
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import number_path
from longtake.core.storage.numbering import Watermark

PREFIX = "people"
_ENTRIES, _SNAPSHOTS = f"{PREFIX}/log", f"{PREFIX}/snapshots"


class RowChanges(Record):
    """The rows that were written and the ids that were deleted, by table."""

    written: dict[str, list[dict[str, Any]]] = {}
    deleted: dict[str, list[Any]] = {}


class PeopleLog:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._snapshots = Watermark(archive, _SNAPSHOTS)

    def exists(self) -> bool:
        return self._archive.exists(_key(0)) or self.start() > 0

    def start(self) -> int:
        """Return the position of the newest snapshot, or 0. Entries before it may be gone."""
        return self._snapshots.highest()

    def at(self, position: int) -> RowChanges | None:
        stored = self._archive.get(key := _key(position))
        return None if stored is None else self._parse(key, stored)

    def append(self, position: int, changes: RowChanges) -> bool:
        """Write an entry at a position, and return False if another writer has taken that."""
        return self._archive.create(_key(position), changes)

    def withdraw(self, position: int) -> None:
        """Delete an entry that was written before the newest snapshot."""
        self._archive.delete_with_folders(_key(position))

    def snapshot(self, position: int) -> Iterator[RowChanges] | None:
        """Return the parts of a snapshot, or None if a newer one has replaced it."""
        if (stored := self._archive.get(key := self._snapshots.key(position))) is None:
            return None
        return (self._parse(key, line) for line in stored.removesuffix(b"\n").split(b"\n"))

    def compact(self, position: int, parts: Iterable[RowChanges]) -> None:
        """Store a snapshot, and delete the entries and snapshots that it replaces."""
        lines = (part.model_dump_json().encode() + b"\n" for part in parts)
        self._archive.replace(self._snapshots.key(position), lines)
        start = self.start()  # Another writer may have stored a newer one meanwhile.
        for prefix, kept in ((_SNAPSHOTS, self._snapshots.key(start)), (_ENTRIES, _key(start))):
            self._archive.delete_all([key for key in self._archive.keys(prefix) if key < kept])

    def _parse(self, key: str, stored: bytes) -> RowChanges:
        try:
            return RowChanges.model_validate_json(stored)
        except ValidationError:
            raise LongtakeError(
                f"{self._archive.place}/{key} is damaged; restore it from a backup, or delete the "
                f"archive's {PREFIX} folder to link people again without users' edits"
            ) from None


def _key(position: int) -> str:
    return f"{_ENTRIES}/{number_path(position)}.json"
