"""Answers reads over all the shards: the sketches of the full ones choose what to fetch."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from longtake.core.index import Item, ScoredItem
from longtake.core.index.base import best_with_ties, earliest_with_ties
from longtake.core.index.bm25 import LEAST_SCORE, Terms
from longtake.core.index.edge.arrays import Array
from longtake.core.index.edge.shard import Shard
from longtake.core.index.edge.signs import Lens
from longtake.core.index.edge.sketch import Selection, Table
from longtake.core.index.rows import MAX_TICKS, DenseVector, RowFilter, ticks
from longtake.core.ranges import Range

# Edge compares this many vectors in full in some ten milliseconds.
EXACT_VECTORS = 20_000
# How many guesses are checked against the vectors: for each result, and by the root of the total.
_CHECKS_PER_RESULT = 16
_CHECKS_PER_ROOT = 4
# Several for each dimension.
_LENS_SAMPLE = 6_000
# A threshold is found among one score in this many.
_STRIDE = 16
# Edge's threshold leaves out a score that equals it.
_BELOW = 1e-4
# A search makes about twenty, and the next shares those that take in the most rows.
_SELECTIONS_KEPT = 48

Scored = tuple[Table, Array, Array]
"""Rows of a table, and their scores."""


class Lookup:
    """Holds for one list of shards. The caller does the locking."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self._plain = [shard for shard in shards if not shard.sketch]
        self._shard_of = {
            table: shard for shard in shards if shard.sketch for table in shard.sketch.tables
        }
        self._tables: dict[tuple[str, str], list[Table]] = defaultdict(list)
        self._of_kind: dict[str, list[Table]] = defaultdict(list)
        for table in self._shard_of:
            self._of_kind[table.kind].append(table)
            for stream in table.streams:
                self._tables[table.kind, stream].append(table)
        self._lenses: dict[tuple[str, str | None], Lens] = {}
        self._selections: dict[object, list[Selection]] = {}

    def forget(self) -> None:
        """Called before any deletion, which may strike out rows that a selection holds."""
        self._selections.clear()

    def shards_with(self, places: Collection[tuple[str, str]]) -> list[Shard]:
        """Return those that may hold one of these kinds in its stream."""
        tables = (table for place in places for table in self._tables.get(place, ()))
        plain = (e for e in self._plain if any(stream in e.streams for _, stream in places))
        return [*dict.fromkeys(self._shard_of[table] for table in tables), *plain]

    def span_at(self, kind: str, stream: str, time: float, as_of: float | None) -> Range | None:
        """None says only that the sketches do not show one."""
        at, by = ticks(time), MAX_TICKS if as_of is None else ticks(as_of)
        for table in self._tables.get((kind, stream), ()):
            if span := table.span_at(stream, at, by):
                return span
        return None

    def count(self, conditions: RowFilter) -> int:
        sketched = sum(each.count() for each in self._select(conditions))
        return sketched + sum(shard.count(conditions) for shard in self._plain)

    def frequencies(self, conditions: RowFilter, terms: Sequence[int]) -> list[int]:
        counts = [each.frequencies(terms) for each in self._select(conditions)]
        counts += ([shard.count(conditions.having(e)) for e in terms] for shard in self._plain)
        return [sum(each) for each in zip([0] * len(terms), *counts, strict=True)]

    def earliest(self, conditions: RowFilter, limit: int) -> list[Item]:
        found = [
            (each.table, rows, -each.table.columns["start"][rows])
            for each in self._select(conditions)
            if len(rows := each.rows())
        ]
        items = [match.item for match in self._fetch(found, limit)]
        for shard in self._plain:
            items += earliest_with_ties(partial(shard.earliest, conditions), limit)
        return items

    def best(
        self, conditions: RowFilter, query: DenseVector | Terms, limit: int
    ) -> list[ScoredItem]:
        chosen, asked = self._select(conditions), self._plain
        if isinstance(query, DenseVector):
            chosen = [each for each in chosen if each.table.vector == query.name and each.count()]
            if sum(each.count() for each in chosen) <= EXACT_VECTORS:
                asked = [*dict.fromkeys(self._shard_of[each.table] for each in chosen), *asked]
                chosen = []
            matches = self._fetch(self._nearest(chosen, query, limit), limit)
        else:
            matches = self._fetch(_worded(chosen, query, limit), limit)
        for shard in asked:
            scores = sorted((match.score for match in matches), reverse=True)
            floor = scores[limit - 1] - _BELOW if len(scores) >= limit else None
            matches += best_with_ties(partial(shard.best, conditions, query, floor), limit)
        return matches

    def _select(self, conditions: RowFilter) -> list[Selection]:
        if (chosen := self._selections.pop(key := conditions.key, None)) is None:
            tables = (table for kind in conditions.kinds for table in self._of_kind.get(kind, ()))
            held = (table for table in tables if not conditions.streams.isdisjoint(table.streams))
            chosen = [selection for table in held if (selection := table.select(conditions))]
        self._selections[key] = chosen
        if len(self._selections) > _SELECTIONS_KEPT:
            del self._selections[next(iter(self._selections))]
        return chosen

    def _nearest(self, chosen: list[Selection], query: DenseVector, limit: int) -> list[Scored]:
        """Guess every cosine from the signs, and work out those of the best guesses."""
        if not chosen:
            return []
        vector = query.values
        probe = self._lens(chosen[0].table).focus(vector)
        guesses = [each.guessed(vector, probe) for each in chosen]
        total = sum(each.count() for each in chosen)
        checks = max(_CHECKS_PER_RESULT * limit, _CHECKS_PER_ROOT * math.isqrt(total))
        floor = _floor(guesses, math.ceil(checks / _STRIDE))
        return [
            (each.table, rows, each.table.cosines(rows, vector))
            for each, guess in zip(chosen, guesses, strict=True)
            if len(rows := (guess >= floor).nonzero()[0] + each.span.start)
        ]

    def _lens(self, like: Table) -> Lens:
        if (key := (like.kind, like.vector)) not in self._lenses:
            tables = [table for table in self._shard_of if (table.kind, table.vector) == key]
            stride = math.ceil(sum(table.size for table in tables) / _LENS_SAMPLE)
            self._lenses[key] = Lens(np.vstack([table.differences(stride) for table in tables]))
        return self._lenses[key]

    def _fetch(self, found: list[Scored], limit: int) -> list[ScoredItem]:
        """Read the best rows, then the earliest, with all that tie with the last in both."""
        if not found:
            return []
        if sum(len(rows) for _, rows, _ in found) > limit:
            found = _leading(found, limit)
        matches: list[ScoredItem] = []
        for table, rows, scores in found:
            if "keys" in table.columns:
                matches += map(ScoredItem, table.items(rows), scores.tolist())
                continue
            ids = table.ids(rows)
            items = self._shard_of[table].read(ids)
            scored = zip(ids, scores.tolist(), strict=True)
            matches += [ScoredItem(items[row], score) for row, score in scored if row in items]
        return matches


def _worded(chosen: list[Selection], query: Terms, limit: int) -> list[Scored]:
    scores = [each.worded(query) for each in chosen]
    floor = max(_floor(scores, limit), LEAST_SCORE)
    return [
        (each.table, places + each.span.start, own[places])
        for each, own in zip(chosen, scores, strict=True)
        if len(places := (own >= floor).nonzero()[0])
    ]


def _floor(scores: list[Array], rank: int) -> float:
    """Return a finite score that at least `rank` reach, and about `_STRIDE` times as many."""
    lowest = float(np.finfo(np.float32).min)
    if not scores or len(sample := np.concatenate([each[::_STRIDE] for each in scores])) < rank:
        return lowest
    return max(lowest, float(np.partition(sample, -rank)[-rank]))


def _leading(found: list[Scored], limit: int) -> list[Scored]:
    tables, row_lists, score_lists = zip(*found, strict=True)
    owners = np.repeat(np.arange(len(found)), [len(each) for each in row_lists])
    rows, scores = np.concatenate(row_lists), np.concatenate(score_lists)
    last = np.partition(scores, -limit)[-limit]
    better, tied = np.flatnonzero(scores > last), np.flatnonzero(scores == last)
    if len(tied) > (room := limit - len(better)):
        holders = np.unique(owners[tied]).tolist()
        starts = np.concatenate(
            [tables[n].columns["start"][row_lists[n][score_lists[n] == last]] for n in holders]
        )
        tied = tied[starts <= np.partition(starts, room - 1)[room - 1]]
    kept = np.sort(np.concatenate([better, tied]))
    numbers, firsts = np.unique(owners[kept], return_index=True)
    rows, scores, edges = rows[kept], scores[kept], pairwise([*firsts.tolist(), len(kept)])
    return [
        (tables[number], rows[first:after], scores[first:after])
        for number, (first, after) in zip(numbers.tolist(), edges, strict=True)
    ]
