"""Reads streams' progress from the index."""

from collections.abc import Sequence
from typing import Any

from longtake.core.index import Index, Item, Where
from longtake.core.schema.progress import Progress

PROGRESS_KEY = "progress"
MARKER_KEY = "foundation-4"
"""The key of a marker item that is stored with a stream's first write to the index.

Progress with no marker means that the index was wiped, so the stream is indexed again. Raise the
number when the index's points change, and every index is refilled from its archive.
"""

# More items than a stream has: its progress, its marker, and the markers of earlier versions.
_PROGRESS_ITEMS = 8


def read_progress(index: Index, stream: str) -> Progress:
    items = index.get("progress", stream, [MARKER_KEY, PROGRESS_KEY])
    return Progress.model_validate(_marked_progress(items).get(stream, {}))


def progress_bodies(index: Index, streams: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Read many streams' progress in one call, unparsed. Streams that have none are left out."""
    return _marked_progress(
        index.ordered(Where("progress", streams), _PROGRESS_ITEMS * len(streams))
    )


def _marked_progress(items: list[Item]) -> dict[str, dict[str, Any]]:
    marked = {item.stream for item in items if item.key == MARKER_KEY}
    progress = (item for item in items if item.key == PROGRESS_KEY)
    return {item.stream: item.body for item in progress if item.stream in marked}
