"""A full shard's rows as columns, without their bodies, so that a search need not ask each shard.

Edge spends longer on passing one point through a filter than a search of millions has for it. A
sketch is written once, beside an optimised shard. After that its rows are only struck out.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import gt, le, lt
from pathlib import Path
from typing import Any

import numpy as np

from longtake.core.index import Item, Kind
from longtake.core.index.bm25 import Terms
from longtake.core.index.edge import arrays, signs
from longtake.core.index.edge.arrays import Array
from longtake.core.index.rows import TIMES, QdrantRow, RowFilter, row_uuid, to_item
from longtake.core.ranges import Range

# A new number has every full shard sketched again, for a change to the columns or the signs.
FILE = "sketch-2"
_STRUCK_FILE = "struck"
# Unit vectors are kept as 16-bit integers, which moves a cosine by about 0.00001.
_UNIT = 2**15 - 1
_NONE = slice(0, 0)
# For a term in more rows than this, adding a whole column beats adding to those rows.
_COMMON_SHARE = 0.2
_COMMON_TERMS_KEPT = 16
_PLACES_KEPT = 64
_COMPARISONS = {"gt": gt, "lt": lt, "lte": le}


class Table:
    """The rows of one kind and one model, by stream and then by start."""

    def __init__(self, label: dict[str, Any], columns: dict[str, Array]) -> None:
        self.kind: Kind = label["kind"]
        self.vector: str | None = label["vector"]
        self.streams: dict[str, tuple[int, int, int, int]] = label["streams"]
        """Each one's first row, the row after its last, its earliest start and its latest end."""
        self._names, self._firsts = list(self.streams), [each[0] for each in self.streams.values()]
        self.columns = columns
        self.size = len(columns["ids"])
        self.alive: Array | None = None
        """None while no row is struck out."""
        # Neither depends on which rows are struck out. Slices would burden the cycle collector.
        self._places: dict[int, tuple[int, int] | None] = {}
        self._spread: dict[int, Array] = {}

    def select(self, conditions: RowFilter) -> "Selection | None":
        """Return None if it is plain that no row passes."""
        if not conditions.bounds and conditions.streams.issuperset(self._names):
            spans = [(0, self.size)]
        else:
            since, before = conditions.reach
            spans = [
                (first, after)
                for stream, (first, after, start, end) in self.streams.items()
                if end > since and start < before and stream in conditions.streams
            ]
        if not spans:
            return None
        span, masks = slice(spans[0][0], spans[-1][1]), []
        if conditions.all_terms:
            if (rows := self._having(conditions.all_terms)) is None:
                return None
            masks.append(self._marking([rows])[span])
        if self.alive is not None:
            masks.append(self.alive[span])
        if len(spans) > 1 and sum(b - a for a, b in spans) < span.stop - span.start:
            masks.append(self._marking(slice(*each) for each in spans)[span])
        for field, bounds in conditions.bounds.items():
            times = self.columns[field][span]
            masks += (_COMPARISONS[name](times, bound) for name, bound in bounds.items())
        mask = masks.pop() if masks else None
        for other in masks:
            mask = mask & other
        return Selection(self, span, mask)

    def places(self, terms: Sequence[int]) -> list[slice]:
        """Return where each term's rows, and its weights in them, lie in those two columns."""
        found = self._places
        if len(found) > _PLACES_KEPT:
            found.clear()
        if new := [term for term in terms if term not in found]:
            known, edge = self.columns["terms"], self.columns["edges"].item
            for term, at in zip(new, known.searchsorted(new).tolist(), strict=True):
                is_held = at < len(known) and known.item(at) == term
                found[term] = (edge(at), edge(at + 1)) if is_held else None
        return [slice(*edges) if (edges := found[term]) else _NONE for term in terms]

    def worded(self, query: Terms) -> Array:
        scores, columns = np.zeros(self.size, np.float32), self.columns
        for (term, rarity), place in zip(query.items(), self.places(list(query)), strict=True):
            if place.stop - place.start > _COMMON_SHARE * self.size:
                scores += self._weights_of(term, place) * rarity
            elif place is not _NONE:
                np.add.at(scores, columns["rows"][place], columns["weights"][place] * rarity)
        return scores

    def ids(self, rows: Array | slice) -> list[str]:
        return [row_uuid(each) for each in self.columns["ids"][rows].view("V16").ravel().tolist()]

    def items(self, rows: Array) -> list[Item]:
        """Only for a table with keys, whose items have no body."""
        keys, seconds = (self.columns[name][rows].tolist() for name in ("keys", "seconds"))
        streams = (self._names[bisect_right(self._firsts, row) - 1] for row in rows.tolist())
        return [
            Item(self.kind, stream, key, start, end, known_at, {})
            for stream, key, (start, end, known_at) in zip(streams, keys, seconds, strict=True)
        ]

    def span_at(self, stream: str, time: int, as_of: int) -> Range | None:
        """Look only at the last row to start by this time."""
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
        # Not a matrix product, in which a row's last digit depends on its place.
        products: Array = np.vecdot(self.columns["vectors"].take(rows, 0).astype(np.float32), query)
        return products / _UNIT

    def differences(self, stride: int) -> Array:
        return self.columns["vectors"][::stride] / np.float32(_UNIT) - self.columns["mean"]

    def strike(self, rows: Array) -> None:
        if len(rows):
            self.alive = np.ones(self.size, bool) if self.alive is None else self.alive
            self.alive[rows] = False

    def rows_of(self, ids: Sequence[str]) -> Array:
        wanted, held = _id_column(ids), self.columns["ids"]
        return np.flatnonzero(np.isin(held[:, 0], wanted[:, 0]) & np.isin(held[:, 1], wanted[:, 1]))

    def _weights_of(self, term: int, place: slice) -> Array:
        """Return a term's weight in every row."""
        if (weights := self._spread.pop(term, None)) is None:
            weights = np.zeros(self.size, np.float32)
            weights[self.columns["rows"][place]] = self.columns["weights"][place]
        self._spread[term] = weights
        if len(self._spread) > _COMMON_TERMS_KEPT:
            del self._spread[next(iter(self._spread))]
        return weights

    def _having(self, terms: Sequence[int]) -> Array | None:
        """Start from the rarest term, and look only its rows up among those of the others."""
        if _NONE in (places := self.places(terms)):
            return None
        rows, *others = sorted((self.columns["rows"][place] for place in places), key=len)
        for other in others:
            if not len(rows := rows[other.take(other.searchsorted(rows), mode="clip") == rows]):
                return None
        return rows

    def _marking(self, places: Iterable[Array | slice]) -> Array:
        mask = np.zeros(self.size, bool)
        for place in places:
            mask[place] = True
        return mask


@dataclass(slots=True)
class Selection:
    """Some of a table's rows. Its scores are for the whole span, and -inf outside the mask."""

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
        places, rows = self.table.places(terms), self.table.columns["rows"]
        if self.count() == self.table.size:
            return [place.stop - place.start for place in places]
        chosen = np.zeros(self.table.size, bool)
        chosen[self.span] = True if self.mask is None else self.mask
        return [0 if e is _NONE else int(np.count_nonzero(chosen.take(rows[e]))) for e in places]

    def worded(self, query: Terms) -> Array:
        return self._masked(self.table.worded(query)[self.span])

    def guessed(self, query: Array, probe: signs.Probe) -> Array:
        columns, span = self.table.columns, self.span
        centre = float(columns["mean"] @ query)
        return self._masked(
            probe.guess(columns["signs"][:, span], columns["lengths"][span], centre)
        )

    def _masked(self, scores: Array) -> Array:
        if self.mask is not None:
            np.putmask(scores, ~self.mask, -np.inf)
        return scores


class Sketch:
    def __init__(self, shard: Path) -> None:
        self._struck = shard / _STRUCK_FILE
        self.tables = [Table(*each) for each in arrays.load(shard / FILE)]

    def recall_struck(self, points: int) -> bool:
        """Say whether the saved strikes leave as many rows as the shard has.

        Rows only ever go, so then they are the same rows. After a crash they may not be.
        """
        struck = np.zeros(0, np.int64)
        with suppress(FileNotFoundError, ValueError):
            struck = np.frombuffer(self._struck.read_bytes(), "<i8")
        distinct = len(np.unique(struck))
        if distinct != len(struck) or distinct != sum(e.size for e in self.tables) - points:
            return False
        for table in self.tables:
            table.strike(struck[(struck >= 0) & (struck < table.size)])
            struck = struck - table.size
        return True

    def strike(self, deletion: Sequence[str] | RowFilter) -> None:
        struck, passed = [np.zeros(0, np.int64)], 0
        for table in self.tables:
            if not isinstance(deletion, RowFilter):
                table.strike(table.rows_of(deletion))
            elif table.kind in deletion.kinds and (chosen := table.select(deletion)):
                table.strike(chosen.rows())
            if table.alive is not None:
                struck.append(np.flatnonzero(~table.alive) + passed)
            passed += table.size
        with suppress(OSError):  # It only spares the next opening from asking the shard.
            self._struck.write_bytes(np.concatenate(struck).astype("<i8").tobytes())


def write(shard: Path, rows: Iterable[QdrantRow]) -> None:
    groups = defaultdict(list)
    for row in rows:
        groups[row.payload["kind"], row.dense and row.dense.name].append(row)
    tables: list[tuple[Any, Mapping[str, Array]]] = []
    for (kind, vector), group in groups.items():
        group.sort(key=lambda row: (row.payload["stream"], row.payload["start"]))
        columns = _item_columns(group) | _posting_columns(group)
        columns |= _vector_columns(group) if vector else {}
        label = {"kind": kind, "vector": vector, "streams": _streams(group)}
        tables.append((label, columns))
    arrays.save(shard / FILE, tables)
    (shard / _STRUCK_FILE).unlink(missing_ok=True)


def _streams(group: list[QdrantRow]) -> dict[str, tuple[int, int, int, int]]:
    streams, first = {}, 0
    for stream, run in groupby((row.payload for row in group), lambda each: each["stream"]):
        own = list(run)
        streams[stream] = first, first + len(own), own[0]["start"], max(e["end"] for e in own)
        first += len(own)
    return streams


def _item_columns(group: list[QdrantRow]) -> dict[str, Array]:
    items = [to_item(row.payload) for row in group]
    columns = {field: np.array([row.payload[field] for row in group], "<i8") for field in TIMES}
    columns["ids"] = _id_column([row.id for row in group])
    columns["seconds"] = np.array([(e.start, e.end, e.known_at) for e in items], "<f8")
    if not any(item.body for item in items):
        columns["keys"] = np.array([item.key for item in items])
    return columns


def _id_column(ids: Sequence[str]) -> Array:
    return np.frombuffer(bytes.fromhex("".join(ids).replace("-", "")), "<u8").reshape(-1, 2)


def _posting_columns(group: list[QdrantRow]) -> dict[str, Array]:
    """Tags are terms too, with no weight."""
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
