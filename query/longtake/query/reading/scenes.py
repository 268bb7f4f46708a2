"""Reads a range's items a page at a time, and makes a scene from its times."""

import math
from collections.abc import Iterator
from dataclasses import replace

from longtake.core.index import Index, Item, Where
from longtake.core.schema.scans import Scene

ITEMS_PER_READ = 500


def pages(index: Index, where: Where) -> Iterator[list[Item]]:
    """Yield all the items of a range in time order, a page at a time."""
    latest = -math.inf
    while page := [item for item in index.ordered(where, ITEMS_PER_READ) if item.start > latest]:
        yield page
        latest = page[-1].start
        where = replace(where, since=max(latest, where.since or 0))


def bare_scene(start: float, end: float) -> Scene:
    """Return a `Scene` with only its start and end, from which its id follows."""
    return Scene(start=start, end=end, cut=False, novelty=0)
