"""Deletes the partial uploads, downloads and temporary files that a killed process left."""

import posixpath
import threading
import time
from contextlib import suppress

from longtake.core.errors import LongtakeError
from longtake.core.scratch import sweep_scratch
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.catalog_entries import DamagedStream
from longtake.core.storage.uploads import UPLOADS, delete_upload, upload_of
from longtake.core.telemetry.logs import get_logger

# In a cluster, another replica may still be receiving or checking an upload that is younger.
ABANDONED_SECONDS = 6 * 3600.0
_ROUND_SECONDS = 3600.0

log = get_logger()


def sweep_leftovers(archive: Archive, idle_seconds: float = 0) -> None:
    """With no `idle_seconds`, this is only for a library's sole owner, before it serves."""
    sweep_scratch()
    try:
        archive.discard_unfinished(idle_seconds)
        # In order, so that each upload is left with its last part.
        last_parts = {upload_of(key): key for key in sorted(archive.keys(UPLOADS))}
        for upload in _unwanted(Catalog(archive), set(last_parts)):
            last = archive.head(last_parts[upload]) if idle_seconds else None
            if not last or time.time() - last["last_modified"].timestamp() > idle_seconds:
                delete_upload(archive, upload)
                log.info("leftover_deleted", key=upload)
    except LongtakeError as error:
        log.warning("sweep_put_off", cause=str(error))


def sweep_periodically(archive: Archive, closing: threading.Event) -> None:
    """Sweep a cluster's archive now and then, in a thread."""

    def go_round() -> None:
        while not closing.is_set():
            sweep_leftovers(archive, ABANDONED_SECONDS)
            closing.wait(_ROUND_SECONDS)

    threading.Thread(target=go_round, name="leftovers", daemon=True).start()


def _unwanted(catalog: Catalog, uploads: set[str]) -> set[str]:
    """Return those that no stream has yet to record."""
    for stream in catalog.streams() if uploads else ():
        if isinstance(stream, DamagedStream):  # Any may be its own.
            return set()
        if (source := stream.source).upload in uploads:
            with suppress(UnreadableRecord):
                if catalog.has_ended(stream):
                    continue
            subtitles = source.sidecar and posixpath.join(UPLOADS, source.sidecar.name)
            uploads = uploads - {source.upload, subtitles}
    return uploads
