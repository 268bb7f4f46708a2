"""Finds the numbers of files that are stored in a numbered sequence."""

from pydantic import BaseModel

from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import PER_FOLDER


def numbers_in(archive: Archive, prefix: str, folder: int, suffix: str) -> set[int]:
    """Return the numbers of the files with this suffix in one of the folders of 1,000 files."""
    keys = (key for key in archive.keys(f"{prefix}/{folder:06d}") if key.endswith(suffix))
    names = (key.rpartition("/")[2][:3] for key in keys)
    return {folder * PER_FOLDER + int(name) for name in names if name.isdigit()}


def end_of(archive: Archive, prefix: str) -> int:
    """Return one more than the highest record number under a prefix, or 0 if there is no record."""
    folders = (int(name) for name in archive.folders(prefix) if name.isdigit())
    for folder in sorted(folders, reverse=True):
        if numbers := numbers_in(archive, prefix, folder, ".json"):
            return max(numbers) + 1
    return 0


# A listing that runs during `raise_to` may miss the new mark, and must still find the previous one.
_MARKS_KEPT = 2


class Watermark:
    """A stored number that only increases, whatever the order in which writers raise it."""

    def __init__(self, archive: Archive, prefix: str) -> None:
        self._archive = archive
        self._prefix = prefix

    def highest(self) -> int:
        return max(self._marks(), default=0)

    def raise_to(self, number: int, content: bytes | BaseModel = b"") -> None:
        self._archive.create(self.key(number), content)
        for old in sorted(self._marks())[:-_MARKS_KEPT]:
            self._archive.delete(self.key(old))

    def key(self, number: int) -> str:
        return f"{self._prefix}/{number:012d}"

    def _marks(self) -> list[int]:
        names = (key.rpartition("/")[2] for key in self._archive.keys(self._prefix))
        return [int(name) for name in names if name.isdigit()]
