"""How a point is laid out in Qdrant, and which conditions on that layout a `Where` means."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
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


@dataclass(frozen=True)
class QdrantRow:
    id: str
    payload: dict[str, Any]
    dense: DenseVector | None
    terms: Terms


@dataclass(frozen=True)
class RowFilter:
    """Rows of one of these kinds and streams, whose times lie within bounds."""

    kinds: Sequence[str]
    streams: frozenset[str]
    bounds: dict[str, dict[str, int]]
    all_terms: Sequence[int] = ()

    @cached_property
    def reach(self) -> tuple[float, float]:
        """A row must end after the first, and start before the second."""
        since = self.bounds.get("end", {}).get("gt", -math.inf)
        return since, self.bounds.get("start", {}).get("lt", math.inf)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal only for conditions that are."""
        return tuple(self.kinds), self.streams, repr(self.bounds), tuple(self.all_terms)

    def having(self, term: int) -> "RowFilter":
        return replace(self, all_terms=[*self.all_terms, term])

    def choices(self) -> Iterator[tuple[str, list[str] | list[int]]]:
        """Yield each field that must hold one of some values."""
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
    """Scale to unit length, so that a dot product is the cosine, and name by model and size."""
    vector = np.asarray(embedding.vector, np.float64)
    if vector.ndim != 1 or vector.size == 0 or not np.isfinite(vector).all():
        raise ValueError(f"a vector from {embedding.model} is not a row of finite numbers")
    unit = vector / (np.linalg.norm(vector) or 1.0)
    return DenseVector(f"{vector_prefix(embedding.model)}{vector.size}", unit.astype(np.float32))


def vector_prefix(model: str) -> str:
    return f"{hashlib.sha256(model.encode()).hexdigest()[:16]}-"


def passing(where: Where, tags: Sequence[str] = ()) -> RowFilter:
    bounds: dict[str, dict[str, int]] = {}
    if where.since is not None:
        bounds["end"] = {"gt": ticks(where.since)}
    if ends := [each for each in (where.until, where.as_of) if each is not None]:
        bounds["start"] = {"lt": ticks(min(ends))}
    if where.as_of is not None:
        bounds["known_at"] = {"lte": ticks(where.as_of)}
    return RowFilter([where.kind], frozenset(where.streams), bounds, _tag_terms(tags))


def _tag_terms(tags: Sequence[str]) -> list[int]:
    """Below `ANY_TERM`, where no word of BM25's is, and within what a double holds."""
    digests = (hashlib.sha256(tag.encode(errors="replace")).digest() for tag in dict.fromkeys(tags))
    return [ANY_TERM - 1 - int.from_bytes(digest[:6]) for digest in digests]


def of_stream(stream: str, until: float | None = None, kind: Kind | None = None) -> RowFilter:
    kinds = KINDS
    if until is not None or kind is not None:
        kinds = tuple(each for each in kinds if each != "progress" and kind in (None, each))
    bounds = {} if until is None else {"end": {"lte": ticks(until)}}
    return RowFilter(kinds, frozenset([stream]), bounds)


def ticks(seconds: float) -> int:
    return round(min(max(seconds * TICKS_PER_SECOND, -MAX_TICKS), MAX_TICKS))
