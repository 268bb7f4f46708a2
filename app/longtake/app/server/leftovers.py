"""Deletes the partial uploads, downloads and temporary files that a killed process left."""

import posixpath
import threading
import time
from contextlib import suppress

from longtake.core.errors import LongtakeError
from longtake.core.scratch import sweep_scratch
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog, DamagedStream
from longtake.core.storage.uploads import UPLOADS, delete_upload, upload_of
from longtake.core.telemetry.logs import log

# In a cluster, another replica may still be receiving or checking an upload that is younger.
ABANDONED_SECONDS = 6 * 3600.0
_INTERVAL_SECONDS = 3600.0


def sweep_leftovers(archive: Archive, idle_seconds: float = 0) -> None:
    """Delete abandoned uploads and partial writes older than `idle_seconds`, and scratch files.

    Zero is safe only in the process that holds the library's folder, before it starts serving.
    """
    sweep_scratch()
    try:
        archive.discard_unfinished(idle_seconds)
        # Sorted, so that each upload maps to its last part.
        last_parts = {upload_of(key): key for key in sorted(archive.keys(UPLOADS))}
        for upload in _unneeded(Catalog(archive), set(last_parts)):
            last = archive.head(last_parts[upload]) if idle_seconds else None
            if not last or time.time() - last["last_modified"].timestamp() > idle_seconds:
                delete_upload(archive, upload)
                log.info("leftover_deleted", key=upload)
    except LongtakeError as error:
        log.warning("sweep_put_off", cause=str(error))


def sweep_periodically(archive: Archive, closing: threading.Event) -> None:
    """Start a thread that deletes abandoned uploads from a cluster's archive every hour."""

    def sweep_until_closed() -> None:
        while not closing.is_set():
            sweep_leftovers(archive, ABANDONED_SECONDS)
            closing.wait(_INTERVAL_SECONDS)

    threading.Thread(target=sweep_until_closed, name="leftovers", daemon=True).start()


def _unneeded(catalog: Catalog, uploads: set[str]) -> set[str]:
    """Return the uploads that no unfinished stream still has to read."""
    for stream in catalog.streams() if uploads else ():
        if isinstance(stream, DamagedStream):  # It is unreadable, so it may need any of them.
            return set()
        if (source := stream.source).upload in uploads:
            with suppress(UnreadableRecord):
                if catalog.has_ended(stream):
                    continue
            subtitles = source.sidecar and posixpath.join(UPLOADS, source.sidecar.name)
            uploads = uploads - {source.upload, subtitles}
    return uploads
