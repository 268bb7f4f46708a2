"""Reads streams' progress from the index."""

from collections.abc import Sequence
from typing import Any

from longtake.core.index import Index, Item, Where
from longtake.core.schema.progress import Progress

PROGRESS_KEY = "progress"
MARKER_KEY = "foundation-4"

# More than a stream has: its progress, its foundation, and those of earlier versions.
_PROGRESS_ITEMS = 8


def read_progress(index: Index, stream: str) -> Progress:
    items = index.get("progress", stream, [MARKER_KEY, PROGRESS_KEY])
    return Progress.model_validate(_founded(items).get(stream, {}))


def progress_bodies(index: Index, streams: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Read that of many streams in one call, unparsed. Those that have none are left out."""
    return _founded(index.ordered(Where("progress", streams), _PROGRESS_ITEMS * len(streams)))


def _founded(items: list[Item]) -> dict[str, dict[str, Any]]:
    founded = {item.stream for item in items if item.key == MARKER_KEY}
    return {e.stream: e.body for e in items if e.key == PROGRESS_KEY and e.stream in founded}
