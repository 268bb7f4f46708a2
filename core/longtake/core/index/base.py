"""The part of `Index` that the embedded and server implementations share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from longtake.core.index import Embedding, Index, Item, Kind, Point, ScoredItem, Where, bm25, rows
from longtake.core.index.rows import QdrantRow, Query, RowFilter
from longtake.core.ranges import Range
from longtake.core.vectors import Vector

T = TypeVar("T", Item, ScoredItem)

# Extra results to fetch beyond the limit, so that a small tie there needs no second search.
SPARE_RESULTS = 16
# While the last results still tie, the search is repeated with its limit multiplied by this.
WIDENING = 8
# About 4 MB of JSON from a server.
VECTORS_PER_READ = 256


class QdrantIndex(Index, ABC):
    """Implements `Index` over a few row operations, which a subclass supplies.

    Results depend only on which points are stored, not on their order, shard or history. The
    exception is `nearest` among very many vectors, which may miss a few.
    """

    def put(self, points: Sequence[Point]) -> None:
        latest: dict[str, QdrantRow] = {}
        for row in map(rows.to_row, points):
            latest.pop(row.id, None)
            latest[row.id] = row
        if latest:
            self._write(list(latest.values()))

    def get(self, kind: Kind, stream: str, keys: Sequence[str]) -> list[Item]:
        ids = [rows.row_id(kind, stream, key) for key in dict.fromkeys(keys)]
        return self._read(kind, stream, ids) if ids else []

    def delete(self, kind: Kind, stream: str, keys: Sequence[str]) -> None:
        if keys:
            self._delete(kind, stream, [rows.row_id(kind, stream, key) for key in set(keys)])

    def ordered(self, where: Where, limit: int) -> list[Item]:
        return self.tagged(where, (), limit)

    def span_at(self, kind: Kind, stream: str, time: float, as_of: float | None) -> Range | None:
        where = covering(kind, stream, time, as_of)
        return next(((item.start, item.end) for item in self.ordered(where, 1)), None)

    def count(self, where: Where, tags: Sequence[str] = ()) -> int:
        return self._count(rows.to_filter(where, tags)) if where.streams else 0

    def tagged(self, where: Where, tags: Sequence[str], limit: int) -> list[Item]:
        if not where.streams or limit <= 0:
            return []
        return sorted(self._earliest(rows.to_filter(where, tags), limit), key=_sort_key)[:limit]

    def with_vectors(self, where: Where, model: str, limit: int) -> list[tuple[Item, Vector]]:
        first_items = self.ordered(where, limit)
        items = {rows.row_id(item.kind, item.stream, item.key): item for item in first_items}
        ids = list(items)
        found: dict[str, Any] = {}
        for first in range(0, len(ids), VECTORS_PER_READ):
            found |= self._vectors_of(ids[first : first + VECTORS_PER_READ])
        return [
            (item, np.array(values, np.float32))
            for row, item in items.items()
            for name, values in found.get(row, {}).items()
            if name.startswith(rows.vector_prefix(model))
        ]

    def nearest(self, where: Where, query: Embedding, limit: int) -> list[ScoredItem]:
        return self._ranked(where, rows.to_dense(query), limit)

    def matching(self, where: Where, text: str, limit: int) -> list[ScoredItem]:
        if not where.streams or limit <= 0:
            return []
        # Qdrant's own IDF would be per shard, and would count texts that were since deleted.
        terms, at_any_time = bm25.query_terms(text), Where(where.kind, where.streams)
        texts, *counts = self._frequencies(rows.to_filter(at_any_time), [rows.ANY_TERM, *terms])
        counted = zip(terms, counts, strict=True)
        idfs = {term: bm25.idf(count, texts) for term, count in counted if count}
        return self._ranked(where, idfs, limit) if idfs else []

    def _ranked(self, where: Where, query: Query, limit: int) -> list[ScoredItem]:
        if not where.streams or limit <= 0:
            return []
        matches = self._best(rows.to_filter(where), query, limit)
        return sorted(matches, key=lambda match: (-match.score, _sort_key(match.item)))[:limit]

    @abstractmethod
    def _write(self, batch: Sequence[QdrantRow]) -> None:
        """Store rows with distinct ids. A progress row must not be durable before earlier rows."""

    @abstractmethod
    def _read(self, kind: Kind, stream: str, ids: Sequence[str]) -> list[Item]: ...

    @abstractmethod
    def _delete(self, kind: Kind, stream: str, ids: Sequence[str]) -> None: ...

    @abstractmethod
    def _vectors_of(self, ids: Sequence[str]) -> dict[str, Any]:
        """Map the id of each row that exists to its vectors, which are keyed by name."""

    @abstractmethod
    def _count(self, row_filter: RowFilter) -> int: ...

    def _frequencies(self, row_filter: RowFilter, terms: Sequence[int]) -> list[int]:
        """Count the rows that have each term."""
        return [self._count(row_filter.with_term(term)) for term in terms]

    @abstractmethod
    def _earliest(self, row_filter: RowFilter, limit: int) -> list[Item]:
        """Return at least the `limit` earliest rows and any that tie with them, in any order."""

    @abstractmethod
    def _best(self, row_filter: RowFilter, query: Query, limit: int) -> list[ScoredItem]:
        """Return at least the top `limit` rows, by score then start, with ties, in any order."""


def covering(kind: Kind, stream: str, time: float, as_of: float | None) -> Where:
    return Where(kind, [stream], time, time + 1 / rows.TICKS_PER_SECOND, as_of)


def with_ties(fetch: Callable[[int], list[T]], limit: int) -> list[T]:
    """Fetch the top `limit` results and all that tie with the last, of which Qdrant drops some."""
    count = limit + SPARE_RESULTS
    while True:
        found = sorted(fetch(count), key=_rank)
        if len(found) < count or _rank(found[count - 1]) > _rank(found[limit - 1]):
            return found
        count *= WIDENING


def _rank(result: Item | ScoredItem) -> float:
    return rows.ticks(result.start) if isinstance(result, Item) else -result.score


def _sort_key(item: Item) -> tuple[int, str, str]:
    return rows.ticks(item.start), item.stream, item.key
