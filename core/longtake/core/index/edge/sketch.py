"""A sketch: a columnar copy of a full shard's times, terms and vectors, searched with numpy.

Edge's filters are too slow for a search of millions of points. A sketch is written once, beside an
optimised shard. After that its rows can only be marked as deleted.
"""

import json
import math
import mmap
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import gt, le, lt
from pathlib import Path
from typing import Any

import numpy as np

from longtake.core.index import Item, Kind
from longtake.core.index.bm25 import Terms
from longtake.core.index.edge import signs
from longtake.core.index.rows import TIMES, QdrantRow, RowFilter, row_uuid, to_item
from longtake.core.ranges import Range
from longtake.core.vectors import Array

# Raise the number after a change to the columns or to `signs`: every sketch is then rebuilt.
FILE = "sketch-2"
_DELETED_FILE = "struck"
# Unit vectors are kept as 16-bit integers, which moves a cosine by about 0.00001.
_UNIT = 2**15 - 1
_EMPTY = slice(0, 0)
# A term in more than this share of the rows is scored faster from a dense column of weights.
_COMMON_SHARE = 0.2
_WEIGHTS_CACHE_SIZE = 16
_POSTINGS_CACHE_SIZE = 64
_COMPARISONS = {"gt": gt, "lt": lt, "lte": le}

_CACHE_LINE = 64
_OFFSET_BYTES = 8
_Labelled = tuple[dict[str, Any], dict[str, Array]]


class Table:
    """The columns of a shard's rows of one kind and one model, sorted by stream and then start."""

    def __init__(self, label: dict[str, Any], columns: dict[str, Array]) -> None:
        self.kind: Kind = label["kind"]
        self.vector: str | None = label["vector"]
        self.streams: dict[str, tuple[int, int, int, int]] = label["streams"]
        """For each stream: first row, row after the last, earliest start and latest end."""
        self._names = list(self.streams)
        self._firsts = [first for first, *_ in self.streams.values()]
        self.columns = columns
        self.size = len(columns["ids"])
        self.alive: Array | None = None
        """A mask of the rows that are not deleted, or None if no row has been deleted."""
        # Cached by term, and valid after deletions. Tuples cost the GC less than slices.
        self._postings: dict[int, tuple[int, int] | None] = {}
        self._dense_weights: dict[int, Array] = {}

    def select(self, row_filter: RowFilter) -> "Selection | None":
        """Return the rows that pass a filter. It may return None when there are none."""
        if not row_filter.bounds and row_filter.streams.issuperset(self._names):
            spans = [(0, self.size)]
        else:
            since, before = row_filter.time_range
            spans = [
                (first, after)
                for stream, (first, after, start, end) in self.streams.items()
                if end > since and start < before and stream in row_filter.streams
            ]
        if not spans:
            return None
        span, masks = slice(spans[0][0], spans[-1][1]), []
        if row_filter.all_terms:
            if (rows := self._rows_with_all(row_filter.all_terms)) is None:
                return None
            masks.append(self._mask_of([rows])[span])
        if self.alive is not None:
            masks.append(self.alive[span])
        if len(spans) > 1 and sum(after - first for first, after in spans) < span.stop - span.start:
            masks.append(self._mask_of(slice(*bounds) for bounds in spans)[span])
        for field, bounds in row_filter.bounds.items():
            times = self.columns[field][span]
            masks += (_COMPARISONS[name](times, bound) for name, bound in bounds.items())
        mask = masks.pop() if masks else None
        for other in masks:
            mask = mask & other
        return Selection(self, span, mask)

    def postings(self, terms: Sequence[int]) -> list[slice]:
        """For each term, return the slice of the "rows" and "weights" columns for its postings."""
        found = self._postings
        if len(found) > _POSTINGS_CACHE_SIZE:
            found.clear()
        if new := [term for term in terms if term not in found]:
            known, edge = self.columns["terms"], self.columns["edges"].item
            for term, at in zip(new, known.searchsorted(new).tolist(), strict=True):
                is_present = at < len(known) and known.item(at) == term
                found[term] = (edge(at), edge(at + 1)) if is_present else None
        return [slice(*edges) if (edges := found[term]) else _EMPTY for term in terms]

    def bm25_scores(self, query: Terms) -> Array:
        scores, columns = np.zeros(self.size, np.float32), self.columns
        for (term, idf), posting in zip(query.items(), self.postings(list(query)), strict=True):
            if posting.stop - posting.start > _COMMON_SHARE * self.size:
                scores += self._weights_of(term, posting) * idf
            elif posting is not _EMPTY:
                np.add.at(scores, columns["rows"][posting], columns["weights"][posting] * idf)
        return scores

    def ids(self, rows: Array | slice) -> list[str]:
        return list(map(row_uuid, self.columns["ids"][rows].view("V16").ravel().tolist()))

    def items(self, rows: Array) -> list[Item]:
        """Build these rows' items without Edge. Use it only if no item of the table has a body."""
        keys, seconds = (self.columns[name][rows].tolist() for name in ("keys", "seconds"))
        streams = (self._names[bisect_right(self._firsts, row) - 1] for row in rows.tolist())
        return [
            Item(self.kind, stream, key, start, end, known_at, {})
            for stream, key, (start, end, known_at) in zip(streams, keys, seconds, strict=True)
        ]

    def span_at(self, stream: str, time: int, as_of: int) -> Range | None:
        """Return the start and end of the row that covers a time. Rows must not overlap."""
        first, after, earliest, latest = self.streams[stream]
        if not earliest <= time < latest:
            return None
        starts, ends, known = (self.columns[field] for field in TIMES)
        row = first + int(starts[first:after].searchsorted(time, "right")) - 1
        if ends.item(row) <= time or starts.item(row) >= as_of or known.item(row) > as_of:
            return None
        start, end, _ = self.columns["seconds"][row].tolist()
        return (start, end) if self.alive is None or self.alive[row] else None

    def cosines(self, rows: Array, query: Array) -> Array:
        # A matrix product would round each row differently according to its position.
        products: Array = np.vecdot(self.columns["vectors"].take(rows, 0).astype(np.float32), query)
        return products / _UNIT

    def differences(self, stride: int) -> Array:
        """Return every `stride`th vector's difference from the table's mean."""
        return self.columns["vectors"][::stride] / np.float32(_UNIT) - self.columns["mean"]

    def delete(self, rows: Array) -> None:
        if len(rows):
            self.alive = np.ones(self.size, bool) if self.alive is None else self.alive
            self.alive[rows] = False

    def rows_of(self, ids: Sequence[str]) -> Array:
        wanted, stored = _id_column(ids), self.columns["ids"]
        is_wanted = np.isin(stored[:, 0], wanted[:, 0]) & np.isin(stored[:, 1], wanted[:, 1])
        return np.flatnonzero(is_wanted)

    def _weights_of(self, term: int, posting: slice) -> Array:
        """Return a term's BM25 weight in each row, or 0 where the row lacks it. It is cached."""
        if (weights := self._dense_weights.pop(term, None)) is None:
            weights = np.zeros(self.size, np.float32)
            weights[self.columns["rows"][posting]] = self.columns["weights"][posting]
        self._dense_weights[term] = weights
        if len(self._dense_weights) > _WEIGHTS_CACHE_SIZE:
            del self._dense_weights[next(iter(self._dense_weights))]
        return weights

    def _rows_with_all(self, terms: Sequence[int]) -> Array | None:
        """Return the numbers of the rows that have all these terms, or None if no row does."""
        if _EMPTY in (postings := self.postings(terms)):
            return None
        rows, *others = sorted((self.columns["rows"][posting] for posting in postings), key=len)
        for other in others:
            if not len(rows := rows[other.take(other.searchsorted(rows), mode="clip") == rows]):
                return None
        return rows

    def _mask_of(self, selections: Iterable[Array | slice]) -> Array:
        mask = np.zeros(self.size, bool)
        for selection in selections:
            mask[selection] = True
        return mask


@dataclass(slots=True)
class Selection:
    """The rows of a table that pass a filter: those in `span` for which `mask`, if any, is true."""

    table: Table
    span: slice
    mask: Array | None

    def count(self) -> int:
        whole: int = self.span.stop - self.span.start
        return whole if self.mask is None else int(np.count_nonzero(self.mask))

    def rows(self) -> Array:
        if self.mask is None:
            return np.arange(self.span.start, self.span.stop)
        rows: Array = self.mask.nonzero()[0] + self.span.start
        return rows

    def frequencies(self, terms: Sequence[int]) -> list[int]:
        postings, rows = self.table.postings(terms), self.table.columns["rows"]
        if self.count() == self.table.size:
            return [posting.stop - posting.start for posting in postings]
        chosen = np.zeros(self.table.size, bool)
        chosen[self.span] = True if self.mask is None else self.mask
        return [
            0 if posting is _EMPTY else int(np.count_nonzero(chosen.take(rows[posting])))
            for posting in postings
        ]

    def bm25_scores(self, query: Terms) -> Array:
        return self._masked(self.table.bm25_scores(query)[self.span])

    def estimated_cosines(self, query: Array, binary: signs.BinaryQuery) -> Array:
        columns, span = self.table.columns, self.span
        centre = float(columns["mean"] @ query)
        estimates = binary.estimate(columns["signs"][:, span], columns["lengths"][span], centre)
        return self._masked(estimates)

    def _masked(self, scores: Array) -> Array:
        if self.mask is not None:
            np.putmask(scores, ~self.mask, -np.inf)
        return scores


class Sketch:
    def __init__(self, shard: Path) -> None:
        self._deleted_file = shard / _DELETED_FILE
        self.tables = [Table(*group) for group in _load_arrays(shard / FILE)]

    def load_deletions(self, points: int) -> bool:
        """Mark the rows that the deletions file lists as deleted, and say if the file was usable.

        A crash may leave it stale. Rows are never added, so it is right if `points` rows remain.
        """
        deleted = np.zeros(0, np.int64)
        with suppress(FileNotFoundError, ValueError):
            deleted = np.frombuffer(self._deleted_file.read_bytes(), "<i8")
        missing = sum(table.size for table in self.tables) - points
        if not len(deleted) == len(np.unique(deleted)) == missing:
            return False
        for table in self.tables:
            table.delete(deleted[(deleted >= 0) & (deleted < table.size)])
            deleted = deleted - table.size
        return True

    def delete(self, deletion: Sequence[str] | RowFilter) -> None:
        deleted, offset = [np.zeros(0, np.int64)], 0
        for table in self.tables:
            if not isinstance(deletion, RowFilter):
                table.delete(table.rows_of(deletion))
            elif table.kind in deletion.kinds and (chosen := table.select(deletion)):
                table.delete(chosen.rows())
            if table.alive is not None:
                deleted.append(np.flatnonzero(~table.alive) + offset)
            offset += table.size
        with suppress(OSError):  # Without this file, the next opening reads deletions from Edge.
            self._deleted_file.write_bytes(np.concatenate(deleted).astype("<i8").tobytes())


def write(shard: Path, rows: Iterable[QdrantRow]) -> None:
    groups = defaultdict(list)
    for row in rows:
        groups[row.payload["kind"], row.dense and row.dense.name].append(row)
    tables = []
    for (kind, vector), group in groups.items():
        group.sort(key=lambda row: (row.payload["stream"], row.payload["start"]))
        columns = _item_columns(group) | _posting_columns(group)
        columns |= _vector_columns(group) if vector else {}
        tables.append(({"kind": kind, "vector": vector, "streams": _streams(group)}, columns))
    _save_arrays(shard / FILE, tables)
    (shard / _DELETED_FILE).unlink(missing_ok=True)


def _streams(group: list[QdrantRow]) -> dict[str, tuple[int, int, int, int]]:
    streams, first = {}, 0
    for stream, run in groupby((row.payload for row in group), lambda payload: payload["stream"]):
        payloads = list(run)
        end = max(payload["end"] for payload in payloads)
        streams[stream] = first, first + len(payloads), payloads[0]["start"], end
        first += len(payloads)
    return streams


def _item_columns(group: list[QdrantRow]) -> dict[str, Array]:
    items = [to_item(row.payload) for row in group]
    columns = {field: np.array([row.payload[field] for row in group], "<i8") for field in TIMES}
    columns["ids"] = _id_column([row.id for row in group])
    columns["seconds"] = np.array([(item.start, item.end, item.known_at) for item in items], "<f8")
    if not any(item.body for item in items):
        columns["keys"] = np.array([item.key for item in items])
    return columns


def _id_column(ids: Sequence[str]) -> Array:
    return np.frombuffer(bytes.fromhex("".join(ids).replace("-", "")), "<u8").reshape(-1, 2)


def _posting_columns(group: list[QdrantRow]) -> dict[str, Array]:
    """Build the inverted index from terms to rows and weights. Tags are terms of weight 0."""
    terms = np.array([term for row in group for term in row.payload["terms"]], "<i8")
    weights = [row.terms.get(term, 0) for row in group for term in row.payload["terms"]]
    rows = np.repeat(np.arange(len(group)), [len(row.payload["terms"]) for row in group])
    order = np.argsort(terms, kind="stable")
    known, firsts = np.unique(terms[order], return_index=True)
    return {
        "terms": known,
        "edges": np.append(firsts, len(terms)).astype("<u4"),
        "rows": rows[order].astype("<i4"),
        "weights": np.array(weights, "<f4")[order],
    }


def _vector_columns(group: list[QdrantRow]) -> dict[str, Array]:
    vectors = np.array([row.dense.values for row in group if row.dense], np.float32)
    mean = vectors.mean(0)
    differences = vectors - mean
    return {
        "mean": mean,
        "signs": signs.encode(differences),
        "lengths": np.linalg.norm(differences, axis=1),
        "vectors": np.rint(vectors * _UNIT).astype("<i2"),
    }


def _save_arrays(path: Path, groups: list[_Labelled]) -> None:
    """Write labelled groups of arrays to one file, followed by a JSON table of contents."""
    contents = []
    with path.open("wb") as file:
        for label, arrays in groups:
            locations = {}
            for name, array in arrays.items():
                file.write(bytes(-file.tell() % _CACHE_LINE))
                locations[name] = array.dtype.str, array.shape, file.tell()
                file.write(array.tobytes())
            contents.append((label, locations))
        offset = file.tell()
        file.write(json.dumps(contents).encode() + offset.to_bytes(_OFFSET_BYTES))


def _load_arrays(path: Path) -> list[_Labelled]:
    """Memory-map a file from `_save_arrays`, on one descriptor. Raise `ValueError` if cut short."""
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def array(dtype: str, shape: list[int], offset: int) -> Array:
        return np.frombuffer(mapped, dtype, math.prod(shape), offset).reshape(shape)

    contents = json.loads(mapped[int.from_bytes(mapped[-_OFFSET_BYTES:]) : -_OFFSET_BYTES])
    return [
        (label, {name: array(*location) for name, location in locations.items()})
        for label, locations in contents
    ]
