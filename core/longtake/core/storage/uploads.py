"""Stores an uploaded or downloaded file in the archive until it has been recorded.

In a bucket it is split into plain objects, since the parts of an interrupted multipart upload could
be neither listed nor deleted.
"""

from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from longtake.core.storage.archive import Archive
from longtake.core.storage.buckets import StoredFile

UPLOADS = "uploads"
PART_BYTES = 16 * 1024 * 1024
_LATER_PARTS = ".parts"


def store_upload(archive: Archive, key: str, chunks: Iterator[bytes]) -> None:
    if isinstance(archive.place, Path):
        archive.replace(key, chunks)
        return
    keys = chain([key], (f"{key}{_LATER_PARTS}/{number:06d}" for number in count(1)))
    for part, part_key in zip(_split_into_parts(chunks), keys, strict=False):
        archive.replace(part_key, part)


def stored_upload(archive: Archive, key: str, shown_as: str) -> StoredFile:
    return archive.file(key, shown_as, tuple(sorted(archive.keys(key + _LATER_PARTS))))


def delete_upload(archive: Archive, key: str) -> None:
    archive.delete(key)
    archive.delete_under(key + _LATER_PARTS)


def upload_of(key: str) -> str:
    """Return the key of the upload that a part belongs to."""
    return key.partition(_LATER_PARTS)[0]


def _split_into_parts(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Regroup chunks into at least one part. All but the last have `PART_BYTES`."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) > PART_BYTES:
            yield bytes(pending[:PART_BYTES])
            del pending[:PART_BYTES]
    yield bytes(pending)
