"""Sends a file to a remote service, unless the service has it already."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from longtake.app.client.connection import LibraryConnection
from longtake.core.errors import AccessDenied, InputError, NotFound
from longtake.core.media.fingerprints import FileIdentity, content_of, fingerprint_of, version_of
from longtake.core.schema.base import Note
from longtake.core.subtitles.sidecars import SubtitleFile, find_sidecar
from longtake.core.telemetry import transfers
from longtake.core.text.stream_names import printable
from longtake.core.text.urls import without_password
from longtake.query.schemas.streams import (
    KNOWN_FILE,
    MAX_UPLOAD_BYTES,
    IndexOptions,
    IndexRequest,
    UploadRequest,
)

_CHUNK_BYTES = 1024 * 1024
_LONGEST_NOTE = 1000


def send_file(connection: LibraryConnection, request: IndexRequest) -> bytes:
    """Have a remote service index a file, uploading it only if needed, and return the reply.

    The service is first asked whether it has the file, by fingerprint and then by content hash. A
    path that is not a file here is sent as it is, since it may be one on the service's machine.
    """
    path = Path(request.source)
    if not os.path.isfile(path):  # noqa: PTH113  pathlib's raises on a folder that is closed to us.
        connection.call("GET", "/info")  # So that a wrong token is not taken for a wrong path.
        try:
            return connection.call("POST", "/streams", request)
        except AccessDenied as error:
            raise InputError(
                f"{without_password(str(path))} is not a file on this machine, and {error}"
            ) from None
    sidecar, note = _sidecar_to_send(path, request)
    subtitles = sidecar.content if sidecar else b""
    try:
        with path.open("rb") as file:
            status, digest = os.fstat(file.fileno()), sidecar.record.digest if sidecar else None
            claim = FileIdentity(fingerprint_of(file), version_of(status), subtitles=digest)
            with suppress(NotFound):
                return _index_by_claim(connection, request, claim)
            if status.st_size > MAX_UPLOAD_BYTES:
                raise InputError(
                    f"{path} is over the {MAX_UPLOAD_BYTES / 1e9:.0f} GB of an upload; put it in "
                    "S3, and name it by its s3:// address"
                )
            content = content_of(_chunks(file, path.name, status, "checksum"))
            with suppress(NotFound):
                return _index_by_claim(connection, request, replace(claim, content=content))
            options = UploadRequest(
                filename=path.name,
                version=claim.version,
                subtitle_bytes=len(subtitles),
                subtitle_language=sidecar.language if sidecar else None,
                subtitle_note=note,
                **request.model_dump(include=set(IndexOptions.model_fields)),
            )
            body = chain([subtitles], _chunks(file, path.name, status, "upload"))
            return connection.upload(filter(None, body), len(subtitles) + status.st_size, options)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}); check the path and its permissions"
        ) from error


def _sidecar_to_send(path: Path, request: IndexRequest) -> tuple[SubtitleFile | None, str | None]:
    """Return the subtitle file to upload with a video, and a note on any that are left out."""

    def spoken_language() -> str | None:
        from longtake.ingest.sources.probing import audio_language

        return audio_language(path, request.audio_track, request.programme)

    notes: list[Note] = []
    found = find_sidecar(path, spoken_language, needed=request.speech, on_note=notes.append)
    return found, "; ".join(note.text for note in notes)[:_LONGEST_NOTE] or None


def _index_by_claim(
    connection: LibraryConnection, request: IndexRequest, claim: FileIdentity
) -> bytes:
    known = request.model_copy(update={"source": f"{KNOWN_FILE}{claim}"})
    return connection.call("POST", "/streams", known)


def _chunks(
    file: BinaryIO, name: str, status: os.stat_result, purpose: transfers.Direction
) -> Iterator[bytes]:
    """Read a file from its start, reporting progress. Fail if it changes meanwhile."""
    done = file.seek(0)
    while done < status.st_size:
        chunk = file.read(min(_CHUNK_BYTES, status.st_size - done))
        if not chunk or version_of(os.fstat(file.fileno())) != version_of(status):
            raise InputError(
                f"{printable(name)} changed while it was being sent; try again when it is whole"
            )
        done += len(chunk)
        yield chunk
        transfers.report(purpose, name, done, status.st_size)
