"""Reads and appends to a stream's journal: the numbered log of its reducer's decisions."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, RootModel

from longtake.core.schema.journal import Entry
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import number_path, stream_prefix
from longtake.core.storage.numbering import end_of


class _StoredEntry(RootModel[Annotated[Entry, Field(discriminator="kind")]]):
    """Parses an entry of any kind."""


class Journal:
    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prefix = f"{stream_prefix(stream)}/journal"

    def append(self, position: int, entry: Entry) -> bool:
        """Write an entry at a position, and return False if another reducer has taken that."""
        return self._archive.create(self._key(position), entry)

    def at(self, position: int) -> Entry | None:
        stored = self._archive.read(self._key(position), _StoredEntry)
        return stored.root if stored else None

    def stored_at(self, position: int) -> float | None:
        return self._archive.modified_at(self._key(position))

    def end(self) -> int:
        """Return the position after the last entry, even if an earlier entry is missing."""
        return end_of(self._archive, self._prefix)

    def since(self, position: int) -> Iterator[Entry]:
        while entry := self.at(position):
            yield entry
            position += 1

    def _key(self, position: int) -> str:
        return f"{self._prefix}/{number_path(position)}.json"
