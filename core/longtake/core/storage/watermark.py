"""A number in the archive that only rises, whichever writer comes last."""

from pydantic import BaseModel

from longtake.core.storage.archive import Archive

# A listing that runs beside a rise may miss the new mark, so it must still find the one before.
_MARKS_KEPT = 2


class Watermark:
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
