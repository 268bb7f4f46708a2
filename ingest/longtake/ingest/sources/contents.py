"""Reads all of a source's bytes for hashing, and gets a cheap version stamp from its storage."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import obstore
from obstore.exceptions import BaseError

from longtake.core.media import fingerprints
from longtake.core.telemetry import transfers
from longtake.ingest.sources.container import MediaFile, playlist_at, reading_file


def files_of(path: MediaFile) -> list[MediaFile]:
    """Return the files that make up a source: the file itself, and a playlist's segments."""
    playlist = playlist_at(path)
    return [path, *(playlist.files.values() if playlist else ())]


def content_chunks(
    files: Sequence[MediaFile], check_stop: Callable[[], None] = lambda: None
) -> Iterator[bytes]:
    """Yield the files' bytes and report progress. Bytes appended after opening are ignored."""
    for path in files:
        with reading_file(path) as file:
            size, done = file.seek(0, os.SEEK_END), file.seek(0)
            while chunk := file.read(min(fingerprints.CHUNK_BYTES, size - done)):
                check_stop()
                done += len(chunk)
                transfers.report("checksum", str(path), done, size)
                yield chunk


def version_of(files: Sequence[MediaFile]) -> str | None:
    """Return a stamp that changes whenever a file does, or None if one cannot be reached."""
    try:
        versions = [_version(file) for file in files]
    except (OSError, BaseError):
        return None  # Reading it will say why.
    return hashlib.sha256(" ".join(versions).encode()).hexdigest() if versions[1:] else versions[0]


def _version(file: MediaFile) -> str:
    if isinstance(file, Path):
        return fingerprints.version_of(file.stat())
    found = obstore.head(file.store, file.key)
    return f"{found['size']}-{found['e_tag'] or found['last_modified']}"
