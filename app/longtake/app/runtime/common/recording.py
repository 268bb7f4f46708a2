"""Starts the right recorder for a stream's source."""

from collections.abc import Callable
from datetime import datetime

from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.ingest.recording.file_recorder import record_file
from longtake.ingest.recording.live_recorder import LiveRecorder
from longtake.ingest.recording.store import ClipStore, RecordOptions
from longtake.ingest.sources.container import MediaFile
from longtake.ingest.sources.probing import locate

# Enough to keep SCAN busy. Each open file holds a descriptor and a few clips of video.
FILES_READ_AT_ONCE = 4


def record_source(
    stream: Stream,
    archive: Archive,
    store: ClipStore,
    options: RecordOptions,
    fetch: Callable[[MediaFile], MediaFile] = lambda file: file,
    on_air_since: datetime | None = None,
) -> None:
    """Record a source as clips until it ends. `fetch` may swap a file for a local copy of it."""
    if stream.source.kind != "file":
        LiveRecorder(stream, store, options).record()
        return
    file = fetch(locate(stream.source, archive))
    record_file(
        stream, file, store, stop=options.stop, admit=options.admit, on_air_since=on_air_since
    )
