"""One Qdrant Edge shard, spoken to in rows. The caller does the locking."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import qdrant_edge as edge

from longtake.core.disk import sync
from longtake.core.index import Item, ScoredItem
from longtake.core.index.bm25 import Terms
from longtake.core.index.edge import disk_space, sketch
from longtake.core.index.edge.folder import OPTIMISED
from longtake.core.index.rows import (
    INDEXED_FIELDS,
    WORDS,
    DenseVector,
    QdrantRow,
    RowFilter,
    to_item,
)

P = ParamSpec("P")
R = TypeVar("R")
Deletion = Sequence[str] | RowFilter

# Opening replays what was not flushed, and this many points replay in about a second.
FLUSH_EVERY_POINTS = 2_000
_COUNTS_KEPT = 1_000
_DROPPED_FILE = "dropped"
_CONFIG_FILE = "edge_config.json"
_ROWS_PER_READ = 1_000


class ShardError(Exception):
    """Edge could not read or write a shard."""


def _edge_errors(call: Callable[P, R]) -> Callable[P, R]:
    """Edge raises bare `Exception`, and on some damaged files a panic, which is not even that."""

    @wraps(call)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return call(*args, **kwargs)
        except BaseException as error:
            if type(error) is Exception or type(error).__name__ == "PanicException":
                raise ShardError(str(error)) from error
            raise

    return guarded


class Shard:
    def __init__(self, path: Path) -> None:
        self.path = path
        disk_space.to_open(path)
        self.sketch = sketch.Sketch(path) if path.suffix == OPTIMISED else None
        self._edge = _load(path)
        self.streams = self._held_streams()
        """Every one that it has rows of, and some that it had."""
        self._declared_vectors: set[str] = set()
        self._counts: dict[tuple[object, ...], int] = {}
        """Since the last change. A search asks mostly for the same common words as the last."""
        self._unflushed = 0
        self.dropped = 0
        with suppress(FileNotFoundError, ValueError):  # It only decides when a shard is replaced.
            self.dropped = int((path / _DROPPED_FILE).read_text())
        if self.sketch and not self.sketch.recall_struck(self.size()):
            ids = [row for table in self.sketch.tables for row in table.ids(slice(None))]
            self.sketch.strike(list(set(ids) - set(self.holding(ids))))

    @staticmethod
    @_edge_errors
    def create(path: Path) -> None:
        schemas: dict[str, Any] = {
            "keyword": edge.PayloadSchemaType.Keyword,
            "range": edge.IntegerIndexParams(lookup=False, range=True),
            "lookup": edge.IntegerIndexParams(lookup=True, range=False),
        }
        shard = edge.EdgeShard.create(str(path), _config())
        try:
            for field, schema in INDEXED_FIELDS.items():
                shard.update(edge.UpdateOperation.create_field_index(field, schemas[schema]))
            shard.flush()
        finally:
            shard.close()

    @_edge_errors
    def write(self, batch: Sequence[QdrantRow]) -> None:
        """Store the rows as one entry of the write-ahead log: a crash keeps all or none."""
        self._counts.clear()
        self.streams.update(row.payload["stream"] for row in batch)
        for dense in (row.dense for row in batch):
            if dense and dense.name not in self._declared_vectors:
                self._edge.update(
                    edge.UpdateOperation.create_dense_vector(
                        dense.name, len(dense.values), edge.Distance.Dot
                    )
                )
                self._declared_vectors.add(dense.name)
        self._edge.update(edge.UpdateOperation.upsert_points([_point(row) for row in batch]))
        self._make_durable(len(batch))

    @_edge_errors
    def delete(self, *deletions: Deletion) -> None:
        self._counts.clear()
        for deletion in deletions:
            if isinstance(deletion, RowFilter):
                self._edge.update(
                    edge.UpdateOperation.delete_points_by_filter(self._filter(deletion))
                )
            else:
                self._edge.update(edge.UpdateOperation.delete_points(list(deletion)))
        try:
            self._make_durable(len(deletions))
        finally:
            for deletion in deletions:
                if self.sketch:
                    self.sketch.strike(deletion)

    def searched_files(self) -> list[Path]:
        """Return what a search reads here and there in a full shard: the sketch, and the items."""
        if not self.sketch:
            return []
        stores = self.path.glob("segments/*/payload_storage/*")
        # Edge reserves a large page, all hole, for a segment with no points.
        return [self.path / sketch.FILE, *(path for path in stores if path.stat().st_blocks)]

    def note_dropped(self, count: int) -> None:
        self.dropped += count
        with suppress(OSError):  # A full disk must not stop a deletion.
            (self.path / _DROPPED_FILE).write_text(str(self.dropped))

    @_edge_errors
    def holding(self, ids: Sequence[str]) -> list[str]:
        return [str(record.id) for record in self._edge.retrieve(list(ids), False, False)]

    @_edge_errors
    def read(self, ids: Sequence[str]) -> dict[str, Item]:
        records = self._edge.retrieve(list(ids), ["item"], False)
        return {str(record.id): to_item(record.payload) for record in records}

    @_edge_errors
    def vectors(self, ids: Sequence[str]) -> dict[str, Any]:
        records = self._edge.retrieve(list(ids), False, True)
        return {str(record.id): record.vector or {} for record in records}

    @_edge_errors
    def size(self) -> int:
        return self._edge.info().points_count

    @_edge_errors
    def count(self, conditions: RowFilter) -> int:
        if self.streams.isdisjoint(conditions.streams):
            return 0
        if (key := conditions.key) not in self._counts:
            if len(self._counts) >= _COUNTS_KEPT:
                self._counts.clear()
            request = edge.CountRequest(exact=True, filter=self._filter(conditions))
            self._counts[key] = self._edge.count(request)
        return self._counts[key]

    @_edge_errors
    def earliest(self, conditions: RowFilter, count: int) -> list[Item]:
        if self.streams.isdisjoint(conditions.streams):
            return []
        request = edge.ScrollRequest(
            limit=count,
            filter=self._filter(conditions),
            order_by=edge.OrderBy("start"),
            with_payload=["item"],
        )
        records, _ = self._edge.scroll(request)
        return [to_item(record.payload) for record in records]

    def best(
        self, conditions: RowFilter, query: DenseVector | Terms, floor: float | None, count: int
    ) -> list[ScoredItem]:
        if self.streams.isdisjoint(conditions.streams):
            return []
        if isinstance(query, DenseVector):
            nearest = edge.Query.Nearest(query.values.tolist(), query.name)
        else:
            nearest = edge.Query.Nearest(_sparse(query), WORDS)
        request = edge.QueryRequest(
            count,
            query=nearest,
            filter=self._filter(conditions),
            score_threshold=floor,
            params=edge.SearchParams(exact=True),
            with_payload=["item"],
        )
        try:
            found = _edge_errors(self._edge.query)(request)
        except ShardError as error:
            # Edge has no call that lists a shard's vectors.
            if "Not existing vector name" in str(error):
                return []
            raise
        return [ScoredItem(to_item(point.payload), point.score) for point in found]

    @_edge_errors
    def close(self) -> None:
        self._edge.close()

    @_edge_errors
    def _held_streams(self) -> set[str]:
        request = edge.FacetRequest("stream", limit=self.size() + 1, exact=True)
        return {str(hit.value) for hit in self._edge.facet(request)}

    def _filter(self, conditions: RowFilter) -> edge.Filter:
        """Each condition costs Edge more than a vector does, so leave out one that all pass."""
        matches = (
            edge.FieldCondition(field, match=_match(values))
            for field, values in conditions.choices()
            if field != "stream" or not self.streams <= conditions.streams
        )
        ranges = (
            edge.FieldCondition(field, range=edge.RangeFloat(**bounds))
            for field, bounds in conditions.bounds.items()
        )
        return edge.Filter(must=[*matches, *ranges])

    def _make_durable(self, points: int) -> None:
        """Sync the write-ahead log: a flush syncs some eighty files, and takes 50 times as long."""
        self._unflushed += points
        if self._unflushed >= FLUSH_EVERY_POINTS:
            self._edge.flush()
            self._unflushed = 0
        log = self.path / "wal"
        for path in [*log.glob("closed-*"), *log.glob("open-*"), log]:
            sync(path)


@_edge_errors
def optimise(path: Path) -> None:
    """Compact a shard and sketch it. This holds the GIL throughout: only for a child process."""
    Shard(path).close()  # It checks for room, and mends the saved config.
    saved = json.loads((path / _CONFIG_FILE).read_text()).get("vectors", {})
    # Searches go through the sketch, so nothing need be read into memory on opening.
    cold = edge.Memory.Cold
    config = edge.EdgeConfig(
        vectors={
            name: edge.EdgeVectorParams(each["size"], edge.Distance.Dot, memory=cold)
            for name, each in saved.items()
        },
        sparse_vectors={WORDS: edge.EdgeSparseVectorParams(memory=cold)},
    )
    shard = edge.EdgeShard.load(str(path), config)
    try:
        sketch.write(path, _rows(shard))
        shard.update(edge.UpdateOperation.delete_field_index("terms"))
        shard.optimize()
        shard.flush()
    finally:
        shard.close()


def _rows(shard: edge.EdgeShard) -> Iterator[QdrantRow]:
    offset = None
    while True:
        records, offset = shard.scroll(
            edge.ScrollRequest(offset, _ROWS_PER_READ, with_payload=True, with_vector=True)
        )
        for record in records:
            vectors: Any = record.vector or {}
            words = vectors.pop(WORDS, None)
            terms = dict(zip(words.indices, words.values, strict=True)) if words else {}
            dense = (
                DenseVector(name, np.array(each, np.float32)) for name, each in vectors.items()
            )
            yield QdrantRow(str(record.id), record.payload or {}, next(dense, None), terms)
        if offset is None:
            return


def _load(path: Path) -> edge.EdgeShard:
    saved_config, load = path / _CONFIG_FILE, _edge_errors(edge.EdgeShard.load)
    if saved_config.exists():
        try:
            return load(str(path))
        except ShardError as error:
            if "config is incompatible" not in str(error):
                raise
        # A crash came between adding a model's vector and saving the config. With no saved
        # config, Edge takes the vectors from the data.
        saved_config.unlink()
    return load(str(path), _config())


def _config() -> edge.EdgeConfig:
    return edge.EdgeConfig(
        sparse_vectors={WORDS: edge.EdgeSparseVectorParams()},
        # Searches scan, so optimising need not spend a minute on a graph.
        hnsw_config=edge.HnswIndexConfig(
            m=0, ef_construct=100, full_scan_threshold=10_000, max_indexing_threads=1
        ),
        optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=1),
        # Each shard has its own pool, and the cores belong to the models.
        max_search_threads=1,
    )


def _point(row: QdrantRow) -> edge.Point:
    vectors: dict[str, Any] = {}
    if row.dense:
        vectors[row.dense.name] = row.dense.values.tolist()
    if row.terms:
        vectors[WORDS] = _sparse(row.terms)
    return edge.Point(row.id, vectors, row.payload)


def _sparse(terms: Terms) -> edge.SparseVector:
    return edge.SparseVector(list(terms), list(terms.values()))


def _match(values: list[str] | list[int]) -> edge.MatchValue | edge.MatchAny:
    return edge.MatchValue(values[0]) if len(values) == 1 else edge.MatchAny(values)
