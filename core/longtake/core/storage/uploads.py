"""Stores an uploaded or downloaded file in the archive until it has been recorded.

In a bucket it is split into plain objects, since the parts of an interrupted multipart upload could
be neither listed nor deleted.
"""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

from longtake.core.storage.archive import Archive
from longtake.core.storage.buckets import SeekableReader, StoredFile

UPLOADS = "uploads"
PART_BYTES = 16 * 1024 * 1024
_LATER_PARTS = ".parts"


def store_upload(archive: Archive, key: str, chunks: Iterator[bytes]) -> None:
    if isinstance(archive.place, Path):
        archive.replace(key, chunks)
        return
    keys = chain([key], (_part_key(key, number) for number in count(1)))
    for part, part_key in zip(_split_into_parts(chunks), keys, strict=False):
        archive.replace(part_key, part)


def stored_upload(archive: Archive, key: str, shown_as: str) -> StoredFile:
    first = archive.file(key, shown_as)
    later = sorted(archive.keys(key + _LATER_PARTS))
    return _SplitUpload(first.store, key, shown_as, tuple(later)) if later else first


def delete_upload(archive: Archive, key: str) -> None:
    archive.delete(key)
    archive.delete_under(key + _LATER_PARTS)


def upload_of(key: str) -> str:
    """Return the key of the upload that a part belongs to."""
    return key.partition(_LATER_PARTS)[0]


def _part_key(key: str, number: int) -> str:
    return f"{key}{_LATER_PARTS}/{number:06d}"


def _split_into_parts(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Regroup chunks into at least one part. All but the last have `PART_BYTES`."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) > PART_BYTES:
            yield bytes(pending[:PART_BYTES])
            del pending[:PART_BYTES]
    yield bytes(pending)


@dataclass(frozen=True)
class _SplitUpload(StoredFile):
    later: tuple[str, ...]

    def open(self) -> BinaryIO:
        parts = [StoredFile(self.store, key, self.shown_as) for key in (self.key, *self.later)]
        return io.BufferedReader(_UploadReader(parts))


class _UploadReader(SeekableReader):
    """Reads an upload's parts as one file. All but the last have the size of the first."""

    def __init__(self, parts: list[StoredFile]) -> None:
        self._split_into_parts = parts
        self._number, self._file = 0, parts[0].open()
        self._part_size = self._file.seek(0, os.SEEK_END)
        with parts[-1].open() as last:
            self._size = self._part_size * (len(parts) - 1) + last.seek(0, os.SEEK_END)

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        number, offset = divmod(self._position, self._part_size)
        if number != self._number:
            self._number, self._file = number, self._split_into_parts[number].open()
        self._file.seek(offset)
        content = self._file.read(len(buffer))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
