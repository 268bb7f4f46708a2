"""The search index's interface. `edge/` implements it in a folder, and `server.py` on a server.

The index is derived from the archive, and can always be rebuilt from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from longtake.core.ranges import Range
from longtake.core.stages import OPTIONAL
from longtake.core.vectors import Vector

Kind = str
"""What an item is: one of `KINDS`."""
KINDS = ("frame", "scene", *(stage.signal for stage in OPTIONAL), "entity", "overruled", "progress")


@dataclass(frozen=True)
class Embedding:
    model: str
    vector: Vector


@dataclass(frozen=True)
class Item:
    """One stored record, such as a frame or a caption. `kind`, `stream` and `key` identify it."""

    kind: Kind
    stream: str
    key: str
    start: float
    end: float
    known_at: float
    body: dict[str, Any]


@dataclass(frozen=True)
class Point:
    """An item to store, with the vector, text and tags that it can be found by."""

    item: Item
    embedding: Embedding | None = None
    text: str | None = None
    """The text that `Index.matching` searches by BM25."""
    tags: Sequence[str] = ()
    """Strings that `Index.tagged` finds the item by. They must match exactly."""


@dataclass(frozen=True)
class Where:
    """A filter that selects the items of one kind, in these streams, that overlap a time range.

    An item passes when `end > since` and `start < until`. With `as_of` it must also have begun
    before then, and have `known_at <= as_of`.
    """

    kind: Kind
    streams: Sequence[str]
    since: float | None = None
    until: float | None = None
    as_of: float | None = None


@dataclass(frozen=True)
class ScoredItem:
    item: Item
    score: float


class Index(Protocol):
    """Stores and searches items. It is thread-safe, and raises `Unavailable` if the store fails."""

    def put(self, points: Sequence[Point]) -> None:
        """Add or wholly replace points, durably and visibly by the time this returns."""

    def get(self, kind: Kind, stream: str, keys: Sequence[str]) -> list[Item]:
        """Return the stored items that have these keys, in no particular order."""

    def ordered(self, where: Where, limit: int) -> list[Item]:
        """Return the `limit` earliest items that pass the filter, sorted by `start`."""

    def span_at(self, kind: Kind, stream: str, time: float, as_of: float | None) -> Range | None:
        """Return the start and end of the item that covers a time, if it was known by `as_of`.

        Use it only for a kind whose items never overlap, such as scenes.
        """

    def with_vectors(self, where: Where, model: str, limit: int) -> list[tuple[Item, Vector]]:
        """Return the `limit` earliest items with their unit vectors, less those of other models."""

    def nearest(self, where: Where, query: Embedding, limit: int) -> list[ScoredItem]:
        """Return the items nearest to the query by cosine, best first, among its model's vectors.

        Among tens of thousands or more, a few of the best may be missed.
        """

    def matching(self, where: Where, text: str, limit: int) -> list[ScoredItem]:
        """Return the items whose text best matches `text` by BM25, ignoring case and accents."""

    def tagged(self, where: Where, tags: Sequence[str], limit: int) -> list[Item]:
        """Return the `limit` earliest items that pass the filter and have all of these tags."""

    def count(self, where: Where, tags: Sequence[str] = ()) -> int:
        """Count the items that pass the filter and have all of these tags."""

    def drop(self, stream: str, until: float | None = None, kind: Kind | None = None) -> None:
        """Delete all of a stream's items, or only those that end by `until` or are of `kind`.

        The stream's progress item is deleted only when neither is given.
        """

    def delete(self, kind: Kind, stream: str, keys: Sequence[str]) -> None:
        """Delete the items that have these keys. A key with no item is ignored."""

    def close(self) -> None: ...
