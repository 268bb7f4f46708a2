"""Finds whose turn it is to give up video on a full disk."""

import math
from contextlib import suppress

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.schema.items import read_progress
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive, Unreadable
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from longtake.core.text.ages import FOREVER


def oldest_elsewhere(archive: Archive, index: Index, stream: str) -> float:
    """Return the Unix time at which the oldest video that another stream can spare was stored."""
    oldest = math.inf
    for other in Catalog(archive).streams():
        if other.created.timestamp() > oldest:
            break
        if other.id != stream and other.keep != FOREVER:
            with suppress(Unreadable):  # It gives up nothing, and `streams` says why.
                oldest = min(oldest, _oldest_of(archive, index, other))
    return oldest


def _oldest_of(archive: Archive, index: Index, stream: Stream) -> float:
    progress, recording = read_progress(index, stream.id), Recording(archive, stream.id)
    number = progress.expired.video.clip
    scanned = progress.done.of("searchable", "scan_failed", "sound_only")
    if (clip := recording.clip(number)) and ranges.covers(scanned, clip.start, clip.end):
        return recording.stored_at(number) or math.inf
    return math.inf
