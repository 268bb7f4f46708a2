"""Runs a query on all shards: with numpy on the optimised ones, and with Edge on the rest."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from longtake.core.index import Item, ScoredItem
from longtake.core.index.base import with_ties
from longtake.core.index.bm25 import MIN_SCORE, Terms
from longtake.core.index.edge.shard import Shard
from longtake.core.index.edge.signs import QueryReweighter
from longtake.core.index.edge.sketch import Selection, Table
from longtake.core.index.rows import MAX_TICKS, DenseVector, Query, RowFilter, ticks
from longtake.core.ranges import Range
from longtake.core.vectors import Array

# Edge compares this many vectors in full in some ten milliseconds.
EXACT_VECTORS = 20_000
# Rows to rescore exactly: the greater of so many per result, and so many times sqrt(all rows).
_RESCORED_PER_RESULT = 16
_RESCORED_PER_ROOT = 4
# The vectors that a `QueryReweighter` is fitted to: several for each dimension.
_REWEIGHTER_SAMPLE = 6_000
# A score threshold is estimated from one score in this many.
_STRIDE = 16
# Edge's threshold leaves out a score that equals it.
_EPSILON = 1e-4
# One search makes about twenty selections, and the next search reuses the largest.
_SELECTION_CACHE_SIZE = 48

ScoredRows = tuple[Table, Array, Array]
"""A table, the numbers of some of its rows, and those rows' scores."""


class Lookup:
    """Runs queries on a fixed list of shards, and is rebuilt if that changes. The caller locks."""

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
        self._reweighters: dict[tuple[str, str | None], QueryReweighter] = {}
        self._selections: dict[object, list[Selection]] = {}

    def clear_cache(self) -> None:
        """Forget which rows passed recent filters. Call it before deleting any rows."""
        self._selections.clear()

    def shards_with(self, pairs: Collection[tuple[str, str]]) -> list[Shard]:
        """Return the shards that may hold rows of any of these (kind, stream) pairs."""
        tables = (table for pair in pairs for table in self._tables.get(pair, ()))
        streams = {stream for _, stream in pairs}
        plain = (shard for shard in self._plain if not streams.isdisjoint(shard.streams))
        return [*dict.fromkeys(self._shard_of[table] for table in tables), *plain]

    def span_at(self, kind: str, stream: str, time: float, as_of: float | None) -> Range | None:
        """Return the start and end of the item that covers a time, from optimised shards only."""
        at, by = ticks(time), MAX_TICKS if as_of is None else ticks(as_of)
        for table in self._tables.get((kind, stream), ()):
            if span := table.span_at(stream, at, by):
                return span
        return None

    def count(self, row_filter: RowFilter) -> int:
        sketched = sum(part.count() for part in self._select(row_filter))
        return sketched + sum(shard.count(row_filter) for shard in self._plain)

    def frequencies(self, row_filter: RowFilter, terms: Sequence[int]) -> list[int]:
        counts = [selection.frequencies(terms) for selection in self._select(row_filter)]
        for shard in self._plain:
            counts.append([shard.count(row_filter.with_term(term)) for term in terms])
        return [sum(column) for column in zip([0] * len(terms), *counts, strict=True)]

    def earliest(self, row_filter: RowFilter, limit: int) -> list[Item]:
        found = [
            (part.table, rows, -part.table.columns["start"][rows])
            for part in self._select(row_filter)
            if len(rows := part.rows())
        ]
        items = [match.item for match in self._fetch(found, limit)]
        for shard in self._plain:
            items += with_ties(partial(shard.earliest, row_filter), limit)
        return items

    def best(self, row_filter: RowFilter, query: Query, limit: int) -> list[ScoredItem]:
        selections, direct = self._select(row_filter), self._plain
        if isinstance(query, DenseVector):
            selections = [
                part for part in selections if part.table.vector == query.name and part.count()
            ]
            if sum(part.count() for part in selections) <= EXACT_VECTORS:
                sketched = dict.fromkeys(self._shard_of[part.table] for part in selections)
                selections, direct = [], [*sketched, *direct]
            matches = self._fetch(self._nearest(selections, query.values, limit), limit)
        else:
            matches = self._fetch(_bm25_candidates(selections, query, limit), limit)
        for shard in direct:
            scores = sorted((match.score for match in matches), reverse=True)
            min_score = scores[limit - 1] - _EPSILON if len(scores) >= limit else None
            matches += with_ties(partial(shard.best, row_filter, query, min_score), limit)
        return matches

    def _select(self, row_filter: RowFilter) -> list[Selection]:
        if (selections := self._selections.pop(key := row_filter.key, None)) is None:
            tables = (table for kind in row_filter.kinds for table in self._of_kind.get(kind, ()))
            held = (table for table in tables if not row_filter.streams.isdisjoint(table.streams))
            selections = [selection for table in held if (selection := table.select(row_filter))]
        self._selections[key] = selections
        if len(self._selections) > _SELECTION_CACHE_SIZE:
            del self._selections[next(iter(self._selections))]
        return selections

    def _nearest(self, selections: list[Selection], vector: Array, limit: int) -> list[ScoredRows]:
        """Estimate each row's cosine from its sign bits, then rescore the best rows exactly."""
        if not selections:
            return []
        binary = self._reweighter(selections[0].table).quantise(vector)
        estimates = [part.estimated_cosines(vector, binary) for part in selections]
        total = sum(part.count() for part in selections)
        rescored = max(_RESCORED_PER_RESULT * limit, _RESCORED_PER_ROOT * math.isqrt(total))
        threshold = _threshold(estimates, math.ceil(rescored / _STRIDE))
        return [
            (part.table, rows, part.table.cosines(rows, vector))
            for part, estimate in zip(selections, estimates, strict=True)
            if len(rows := (estimate >= threshold).nonzero()[0] + part.span.start)
        ]

    def _reweighter(self, table_like: Table) -> QueryReweighter:
        if (key := (table_like.kind, table_like.vector)) not in self._reweighters:
            tables = [table for table in self._shard_of if (table.kind, table.vector) == key]
            stride = math.ceil(sum(table.size for table in tables) / _REWEIGHTER_SAMPLE)
            sample = np.vstack([table.differences(stride) for table in tables])
            self._reweighters[key] = QueryReweighter(sample)
        return self._reweighters[key]

    def _fetch(self, found: list[ScoredRows], limit: int) -> list[ScoredItem]:
        """Read the items of the top `limit` rows, by score and then start, and any that tie."""
        if not found:
            return []
        if sum(len(rows) for _, rows, _ in found) > limit:
            found = _top_rows(found, limit)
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


def _bm25_candidates(selections: list[Selection], query: Terms, limit: int) -> list[ScoredRows]:
    scores = [part.bm25_scores(query) for part in selections]
    threshold = max(_threshold(scores, limit), MIN_SCORE)
    return [
        (part.table, rows + part.span.start, own_scores[rows])
        for part, own_scores in zip(selections, scores, strict=True)
        if len(rows := (own_scores >= threshold).nonzero()[0])
    ]


def _threshold(scores: list[Array], rank: int) -> float:
    """Estimate, from a sample, the finite score that the top `rank * _STRIDE` rows reach."""
    lowest = float(np.finfo(np.float32).min)
    if not scores or len(sample := np.concatenate([array[::_STRIDE] for array in scores])) < rank:
        return lowest
    return max(lowest, float(np.partition(sample, -rank)[-rank]))


def _top_rows(found: list[ScoredRows], limit: int) -> list[ScoredRows]:
    """Keep the best `limit` rows, by score and then start, and those that tie in both."""
    tables, row_lists, score_lists = zip(*found, strict=True)
    owners = np.repeat(np.arange(len(found)), [len(rows) for rows in row_lists])
    rows, scores = np.concatenate(row_lists), np.concatenate(score_lists)
    last = np.partition(scores, -limit)[-limit]
    better, tied = np.flatnonzero(scores > last), np.flatnonzero(scores == last)
    if len(tied) > (remaining := limit - len(better)):
        holders = [found[owner] for owner in np.unique(owners[tied]).tolist()]
        starts = np.concatenate([table.columns["start"][r[s == last]] for table, r, s in holders])
        tied = tied[starts <= np.partition(starts, remaining - 1)[remaining - 1]]
    kept = np.sort(np.concatenate([better, tied]))
    numbers, firsts = np.unique(owners[kept], return_index=True)
    rows, scores, edges = rows[kept], scores[kept], pairwise([*firsts.tolist(), len(kept)])
    return [
        (tables[number], rows[first:after], scores[first:after])
        for number, (first, after) in zip(numbers.tolist(), edges, strict=True)
    ]
