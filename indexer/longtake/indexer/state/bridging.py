"""Closes the oldest gaps in a stream's ranges, so that frequent dropouts do not bloat its state.

The clips' manifests still show the gaps, and a new plan restores them before any work is redone.
"""

from itertools import pairwise

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.progress import Done
from longtake.core.stages import WINDOWED

GAPS_LISTED = 500
_INSTANT = 0.0005


def is_due(done: Done) -> bool:
    return len(done.recorded) > 2 * GAPS_LISTED


def bridged(done: Done, unsettled: Ranges) -> tuple[Done, float]:
    """Close each old gap whose sides have equal coverage. Also return the last closed gap's end."""
    missed = {stage.missed for stage in WINDOWED}
    lists = {name: spans for name, spans in done if name not in missed}
    bridges: dict[str, Ranges] = {name: [] for name in lists}

    def holding(start: float) -> list[str]:
        return [name for name in lists if ranges.covers(lists[name], start, start + _INSTANT)]

    for (_, start), (end, _) in pairwise(done.recorded[:-GAPS_LISTED]):
        names = holding(end)
        is_settled = not ranges.within([(start - _INSTANT, end + _INSTANT)], unsettled)
        if is_settled and holding(start - 2 * _INSTANT) == names:
            for name in names:
                bridges[name].append((start, end))
    joined = {name: ranges.union([*lists[name], *bridges[name]]) for name in lists}
    return done.model_copy(update=joined), max((end for _, end in bridges["recorded"]), default=0)


def with_gaps(done: Done, gaps: Ranges) -> Done:
    """Cut the gaps back out of the coverage, except for HEAR's and READ's, which span gaps."""
    names = dict(done).keys() - {stage.coverage for stage in WINDOWED}
    return done.model_copy(update={n: ranges.minus(getattr(done, n), gaps) for n in names})
