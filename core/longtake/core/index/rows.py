"""Converts the interface's points and filters to Qdrant's payloads, vectors and conditions."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from longtake.core.index import KINDS, Embedding, Item, Kind, Point, Where
from longtake.core.index.bm25 import Terms, document_terms
from longtake.core.vectors import Vector

# The name of the sparse vector. Each model's dense vector has a name of its own.
WORDS = "words"
# Every text carries this term, which no word hashes to, so counting it counts the texts.
ANY_TERM = -1

# Every field that is filtered or ordered by. Each gets a payload index of this type.
INDEXED_FIELDS: Mapping[str, Literal["keyword", "range", "lookup"]] = {
    "kind": "keyword",
    "stream": "keyword",
    "start": "range",
    "end": "range",
    "known_at": "range",
    "terms": "lookup",
}

TIMES = ("start", "end", "known_at")
# Times are compared as whole microseconds, which no JSON parser rounds.
TICKS_PER_SECOND = 1_000_000
# Qdrant's range bounds are doubles, which hold integers exactly up to here.
MAX_TICKS = 2**53


@dataclass(frozen=True)
class DenseVector:
    name: str
    values: Vector


Query = DenseVector | Terms


@dataclass(frozen=True)
class QdrantRow:
    """A point as Qdrant stores it. `terms` is its sparse BM25 vector."""

    id: str
    payload: dict[str, Any]
    dense: DenseVector | None
    terms: Terms

    def vectors(self, sparse: Callable[[Terms], Any]) -> dict[str, Any]:
        """Return the row's vectors by name. `sparse` converts terms to the client's vector type."""
        dense = {self.dense.name: self.dense.values.tolist()} if self.dense else {}
        return dense | ({WORDS: sparse(self.terms)} if self.terms else {})


@dataclass(frozen=True)
class RowFilter:
    """Selects rows by kind, stream, bounds on their times, and terms that they must all have."""

    kinds: Sequence[str]
    streams: frozenset[str]
    bounds: dict[str, dict[str, int]]
    all_terms: Sequence[int] = ()

    @cached_property
    def time_range(self) -> tuple[float, float]:
        """Return `(since, before)`: a row must end after `since` and start before `before`."""
        since = self.bounds.get("end", {}).get("gt", -math.inf)
        return since, self.bounds.get("start", {}).get("lt", math.inf)

    @property
    def key(self) -> tuple[object, ...]:
        """Return a hashable value that is equal only for equal filters, for use as a cache key."""
        return tuple(self.kinds), self.streams, repr(self.bounds), tuple(self.all_terms)

    def with_term(self, term: int) -> "RowFilter":
        return replace(self, all_terms=[*self.all_terms, term])

    def allowed_values(self) -> Iterator[tuple[str, list[str] | list[int]]]:
        """Yield the filter's match conditions, each as a field and the values that it may hold."""
        yield from (("terms", [term]) for term in self.all_terms)
        yield "kind", list(self.kinds)
        yield "stream", sorted(self.streams)


def row_id(kind: Kind, stream: str, key: str) -> str:
    digest = hashlib.sha256(json.dumps([kind, stream, key]).encode()).digest()
    return row_uuid(digest[:16])


def row_uuid(digest: bytes) -> str:
    digits = digest.hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def to_row(point: Point) -> QdrantRow:
    item = point.item
    terms = document_terms(point.text) if point.text else {}
    payload = {
        "kind": item.kind,
        "stream": item.stream,
        "start": ticks(item.start),
        "end": ticks(item.end),
        "known_at": ticks(item.known_at),
        "terms": [*([ANY_TERM, *terms] if terms else []), *_tag_terms(point.tags)],
        # As a string, since Qdrant would round long numbers and reorder keys.
        "item": json.dumps(vars(item), separators=(",", ":")),
    }
    dense = to_dense(point.embedding) if point.embedding else None
    return QdrantRow(row_id(item.kind, item.stream, item.key), payload, dense, terms)


def to_item(payload: Mapping[str, Any] | None) -> Item:
    assert payload is not None, "every read asks for the payload"
    return Item(**json.loads(payload["item"]))


def to_dense(embedding: Embedding) -> DenseVector:
    """Normalise an embedding, so dot product is cosine, and name it after its model and size."""
    vector = np.asarray(embedding.vector, np.float64)
    if vector.ndim != 1 or vector.size == 0 or not np.isfinite(vector).all():
        raise ValueError(f"a vector from {embedding.model} is not a row of finite numbers")
    unit = vector / (np.linalg.norm(vector) or 1.0)
    return DenseVector(f"{vector_prefix(embedding.model)}{vector.size}", unit.astype(np.float32))


def vector_prefix(model: str) -> str:
    return f"{hashlib.sha256(model.encode()).hexdigest()[:16]}-"


def to_filter(where: Where, tags: Sequence[str] = ()) -> RowFilter:
    bounds: dict[str, dict[str, int]] = {}
    if where.since is not None:
        bounds["end"] = {"gt": ticks(where.since)}
    if ends := [time for time in (where.until, where.as_of) if time is not None]:
        bounds["start"] = {"lt": ticks(min(ends))}
    if where.as_of is not None:
        bounds["known_at"] = {"lte": ticks(where.as_of)}
    return RowFilter([where.kind], frozenset(where.streams), bounds, _tag_terms(tags))


def _tag_terms(tags: Sequence[str]) -> list[int]:
    """Hash tags to negative term ids, which no word has. Each fits exactly in a double."""
    digests = (hashlib.sha256(tag.encode(errors="replace")).digest() for tag in dict.fromkeys(tags))
    return [ANY_TERM - 1 - int.from_bytes(digest[:6]) for digest in digests]


def drop_filter(stream: str, until: float | None = None, kind: Kind | None = None) -> RowFilter:
    kinds = KINDS
    if until is not None or kind is not None:
        kinds = tuple(name for name in kinds if name != "progress" and kind in (None, name))
    bounds = {} if until is None else {"end": {"lte": ticks(until)}}
    return RowFilter(kinds, frozenset([stream]), bounds)


def ticks(seconds: float) -> int:
    """Convert seconds to whole microseconds, clamped to what Qdrant can compare exactly."""
    return round(min(max(seconds * TICKS_PER_SECOND, -MAX_TICKS), MAX_TICKS))
