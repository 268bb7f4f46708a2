"""Reads and writes rows in one Qdrant Edge shard. The caller locks, and applies `edge_errors`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge

from longtake.core.disk import sync
from longtake.core.index import Item, ScoredItem, rows
from longtake.core.index.bm25 import Terms
from longtake.core.index.edge import disk_space, sketch
from longtake.core.index.edge.folder import OPTIMISED
from longtake.core.index.rows import WORDS, DenseVector, QdrantRow, Query, RowFilter

Deletion = Sequence[str] | RowFilter

# Opening a shard replays its unflushed writes, and this many points take about a second.
FLUSH_EVERY_POINTS = 2_000
_COUNT_CACHE_SIZE = 1_000
_DROPPED_FILE = "dropped"
_CONFIG_FILE = "edge_config.json"
_ROWS_PER_READ = 1_000


class ShardError(Exception):
    """Edge could not read or write a shard."""


@contextmanager
def edge_errors() -> Iterator[None]:
    """Convert Edge's bare `Exception`s, and its panics on damaged files, to `ShardError`."""
    try:
        yield
    except BaseException as error:
        if type(error) is Exception or type(error).__name__ == "PanicException":
            raise ShardError(str(error)) from error
        raise


class Shard:
    def __init__(self, path: Path) -> None:
        self.path = path
        disk_space.require_to_open(path)
        self.sketch = sketch.Sketch(path) if path.suffix == OPTIMISED else None
        self._edge = _load(path)
        facets = edge.FacetRequest("stream", limit=self.size() + 1, exact=True)
        self.streams = {str(hit.value) for hit in self._edge.facet(facets)}
        """Every stream that has rows here, and perhaps some whose rows have been deleted."""
        self._declared_vectors: set[str] = set()
        self._counts: dict[tuple[object, ...], int] = {}
        """Each filter's row count, cached until a write: searches repeat their common words."""
        self._unflushed = 0
        self.dropped = 0
        with suppress(FileNotFoundError, ValueError):  # It only decides when a shard is replaced.
            self.dropped = int((path / _DROPPED_FILE).read_text())
        if self.sketch and not self.sketch.load_deletions(self.size()):
            ids = [row for table in self.sketch.tables for row in table.ids(slice(None))]
            self.sketch.delete(list(set(ids) - set(self.existing_ids(ids))))

    @staticmethod
    def create(path: Path) -> None:
        schemas: dict[str, Any] = {
            "keyword": edge.PayloadSchemaType.Keyword,
            "range": edge.IntegerIndexParams(lookup=False, range=True),
            "lookup": edge.IntegerIndexParams(lookup=True, range=False),
        }
        with closing(edge.EdgeShard.create(str(path), _config())) as shard:
            for field, schema in rows.INDEXED_FIELDS.items():
                shard.update(edge.UpdateOperation.create_field_index(field, schemas[schema]))
            shard.flush()

    def write(self, batch: Sequence[QdrantRow]) -> None:
        """Store the rows as one entry of the write-ahead log: a crash keeps all or none."""
        self._counts.clear()
        self.streams.update(row.payload["stream"] for row in batch)
        for dense in (row.dense for row in batch):
            if dense and dense.name not in self._declared_vectors:
                declare = edge.UpdateOperation.create_dense_vector
                self._edge.update(declare(dense.name, len(dense.values), edge.Distance.Dot))
                self._declared_vectors.add(dense.name)
        points = [edge.Point(row.id, row.vectors(_sparse), row.payload) for row in batch]
        self._edge.update(edge.UpdateOperation.upsert_points(points))
        self._make_durable(len(batch))

    def delete(self, *deletions: Deletion) -> None:
        self._counts.clear()
        for deletion in deletions:
            if isinstance(deletion, RowFilter):
                operation = edge.UpdateOperation.delete_points_by_filter(self._filter(deletion))
            else:
                operation = edge.UpdateOperation.delete_points(list(deletion))
            self._edge.update(operation)
        try:
            self._make_durable(len(deletions))
        finally:
            for deletion in deletions:
                if self.sketch:
                    self.sketch.delete(deletion)

    def searched_files(self) -> list[Path]:
        """Return the files that searches read from an optimised shard: its sketch and payloads."""
        if not self.sketch:
            return []
        stores = self.path.glob("segments/*/payload_storage/*")
        # Skip the large, wholly sparse file that Edge reserves for a segment with no points.
        return [self.path / sketch.FILE, *(path for path in stores if path.stat().st_blocks)]

    def record_dropped(self, count: int) -> None:
        self.dropped += count
        with suppress(OSError):  # A full disk must not stop a deletion.
            (self.path / _DROPPED_FILE).write_text(str(self.dropped))

    def existing_ids(self, ids: Sequence[str]) -> list[str]:
        return [str(record.id) for record in self._edge.retrieve(list(ids), False, False)]

    def read(self, ids: Sequence[str]) -> dict[str, Item]:
        records = self._edge.retrieve(list(ids), ["item"], False)
        return {str(record.id): rows.to_item(record.payload) for record in records}

    def vectors(self, ids: Sequence[str]) -> dict[str, Any]:
        records = self._edge.retrieve(list(ids), False, True)
        return {str(record.id): record.vector or {} for record in records}

    def size(self) -> int:
        return self._edge.info().points_count

    def count(self, row_filter: RowFilter) -> int:
        if self.streams.isdisjoint(row_filter.streams):
            return 0
        if (key := row_filter.key) not in self._counts:
            if len(self._counts) >= _COUNT_CACHE_SIZE:
                self._counts.clear()
            request = edge.CountRequest(exact=True, filter=self._filter(row_filter))
            self._counts[key] = self._edge.count(request)
        return self._counts[key]

    def earliest(self, row_filter: RowFilter, count: int) -> list[Item]:
        if self.streams.isdisjoint(row_filter.streams):
            return []
        request = edge.ScrollRequest(
            limit=count,
            filter=self._filter(row_filter),
            order_by=edge.OrderBy("start"),
            with_payload=["item"],
        )
        records, _ = self._edge.scroll(request)
        return [rows.to_item(record.payload) for record in records]

    def best(
        self, row_filter: RowFilter, query: Query, min_score: float | None, count: int
    ) -> list[ScoredItem]:
        if self.streams.isdisjoint(row_filter.streams):
            return []
        if isinstance(query, DenseVector):
            nearest = edge.Query.Nearest(query.values.tolist(), query.name)
        else:
            nearest = edge.Query.Nearest(_sparse(query), WORDS)
        request = edge.QueryRequest(
            count,
            query=nearest,
            filter=self._filter(row_filter),
            score_threshold=min_score,
            params=edge.SearchParams(exact=True),
            with_payload=["item"],
        )
        try:
            found = edge_errors()(self._edge.query)(request)
        except ShardError as error:
            # This shard has no vectors of that model. Edge has no call to check that first.
            if "Not existing vector name" in str(error):
                return []
            raise
        return [ScoredItem(rows.to_item(point.payload), point.score) for point in found]

    def close(self) -> None:
        self._edge.close()

    def _filter(self, row_filter: RowFilter) -> edge.Filter:
        """Convert a filter to Edge's, omitting a slow stream condition if every row passes it."""
        matches = (
            edge.FieldCondition(field, match=_match(values))
            for field, values in row_filter.allowed_values()
            if field != "stream" or not self.streams <= row_filter.streams
        )
        ranges = (
            edge.FieldCondition(field, range=edge.RangeFloat(**bounds))
            for field, bounds in row_filter.bounds.items()
        )
        return edge.Filter(must=[*matches, *ranges])

    def _make_durable(self, points: int) -> None:
        """Sync the write-ahead log, and flush now and then. A flush takes 50 times as long."""
        self._unflushed += points
        if self._unflushed >= FLUSH_EVERY_POINTS:
            self._edge.flush()
            self._unflushed = 0
        log = self.path / "wal"
        for path in [*log.glob("closed-*"), *log.glob("open-*"), log]:
            sync(path)


@edge_errors()
def optimise(path: Path) -> None:
    """Compact a shard and write its sketch. It holds the GIL, so run it in a child process."""
    Shard(path).close()  # Opening checks for room, and repairs the saved config.
    saved = json.loads((path / _CONFIG_FILE).read_text()).get("vectors", {})
    # Searches go through the sketch, so nothing need be read into memory on opening.
    cold = edge.Memory.Cold
    config = edge.EdgeConfig(
        vectors={
            name: edge.EdgeVectorParams(params["size"], edge.Distance.Dot, memory=cold)
            for name, params in saved.items()
        },
        sparse_vectors={WORDS: edge.EdgeSparseVectorParams(memory=cold)},
    )
    with closing(edge.EdgeShard.load(str(path), config)) as shard:
        sketch.write(path, _rows(shard))
        shard.update(edge.UpdateOperation.delete_field_index("terms"))
        shard.optimize()
        shard.flush()


def _rows(shard: edge.EdgeShard) -> Iterator[QdrantRow]:
    offset = None
    while True:
        request = edge.ScrollRequest(offset, _ROWS_PER_READ, with_payload=True, with_vector=True)
        records, offset = shard.scroll(request)
        for record in records:
            vectors: Any = record.vector or {}
            words = vectors.pop(WORDS, None)
            terms = dict(zip(words.indices, words.values, strict=True)) if words else {}
            dense = (DenseVector(name, np.array(row, np.float32)) for name, row in vectors.items())
            yield QdrantRow(str(record.id), record.payload or {}, next(dense, None), terms)
        if offset is None:
            return


def _load(path: Path) -> edge.EdgeShard:
    saved_config, load = path / _CONFIG_FILE, edge_errors()(edge.EdgeShard.load)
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
        # Searches scan, so optimising need not spend a minute building an HNSW graph.
        hnsw_config=edge.HnswIndexConfig(
            m=0, ef_construct=100, full_scan_threshold=10_000, max_indexing_threads=1
        ),
        optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=1),
        # Each shard has its own thread pool, and the models need the cores.
        max_search_threads=1,
    )


def _sparse(terms: Terms) -> edge.SparseVector:
    return edge.SparseVector(list(terms), list(terms.values()))


def _match(values: list[str] | list[int]) -> edge.MatchValue | edge.MatchAny:
    return edge.MatchValue(values[0]) if len(values) == 1 else edge.MatchAny(values)
