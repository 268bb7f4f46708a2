"""Reads all of a source's bytes, and asks its storage whether they have changed."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import obstore
from obstore.exceptions import BaseError

from longtake.core.media import fingerprints
from longtake.core.telemetry import transfers
from longtake.core.text.stream_names import read_failure
from longtake.ingest.sources.container import MediaFile, open_file, playlist_at


def files_of(path: MediaFile) -> list[MediaFile]:
    """Return a file, or a playlist and its segments."""
    playlist = playlist_at(path)
    return [path, *(playlist.files.values() if playlist else ())]


def content_chunks(
    files: Sequence[MediaFile], check_stop: Callable[[], None] = lambda: None
) -> Iterator[bytes]:
    """Yield the bytes that each file has when it is opened."""
    for path in files:
        with open_file(path) as file:
            try:
                size, done = file.seek(0, os.SEEK_END), file.seek(0)
                while chunk := file.read(min(fingerprints.CHUNK_BYTES, size - done)):
                    check_stop()
                    done += len(chunk)
                    transfers.report("checksum", str(path), done, size)
                    yield chunk
            except OSError as error:
                raise read_failure(path, error) from error


def version_of(files: Sequence[MediaFile]) -> str | None:
    """Return a text that changes whenever they do, or None if one cannot be reached."""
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
