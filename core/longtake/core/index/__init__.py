"""The searchable copy of the archive: one small interface, with Qdrant behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from longtake.core.ranges import Range
from longtake.core.stages import OPTIONAL
from longtake.core.vectors import Vector

Kind = str
"""What an item is: one of `KINDS`."""
KINDS = ("frame", "scene", *(stage.signal for stage in OPTIONAL), "entity", "progress")


@dataclass(frozen=True)
class Embedding:
    model: str
    vector: Vector


@dataclass(frozen=True)
class Item:
    """What the index returns. `kind`, `stream` and `key` identify it."""

    kind: Kind
    stream: str
    key: str
    start: float
    end: float
    known_at: float
    body: dict[str, Any]


@dataclass(frozen=True)
class Point:
    """An item, with what it can be found by."""

    item: Item
    embedding: Embedding | None = None
    text: str | None = None
    """Ranked by `matching`."""
    tags: Sequence[str] = ()
    """Looked up by `tagged`, exactly as they are."""


@dataclass(frozen=True)
class Where:
    """Items of one kind in these streams that overlap a range.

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
    """Safe to call from any thread. Failures of the store are raised as `Unavailable`."""

    def put(self, points: Sequence[Point]) -> None:
        """Add or wholly replace points, durably and visibly by the time this returns."""

    def get(self, kind: Kind, stream: str, keys: Sequence[str]) -> list[Item]:
        """Return those that exist, in no particular order."""

    def ordered(self, where: Where, limit: int) -> list[Item]:
        """Return the first items by `start`."""

    def span_at(self, kind: Kind, stream: str, time: float, as_of: float | None) -> Range | None:
        """Return the start and end of the item that runs at a time, if it was known by `as_of`.

        It is for a kind whose items never overlap.
        """

    def with_vectors(self, where: Where, model: str, limit: int) -> list[tuple[Item, Vector]]:
        """Return the first items by `start` with their unit vectors, less any of another model."""

    def nearest(self, where: Where, query: Embedding, limit: int) -> list[ScoredItem]:
        """Rank by cosine, best first, among the points that the same model embedded.

        Among tens of thousands or more, a few of the best may be missed.
        """

    def matching(self, where: Where, text: str, limit: int) -> list[ScoredItem]:
        """Rank by BM25, best first, ignoring case and accents."""

    def tagged(self, where: Where, tags: Sequence[str], limit: int) -> list[Item]:
        """Return the first items by `start` that have all of these tags."""

    def count(self, where: Where, tags: Sequence[str] = ()) -> int:
        """Count the items that have all of these tags."""

    def drop(self, stream: str, until: float | None = None, kind: Kind | None = None) -> None:
        """Delete everything of one stream, or only its items that end by a time or are of a kind.

        Its progress goes only with everything.
        """

    def delete(self, kind: Kind, stream: str, keys: Sequence[str]) -> None:
        """Delete those of these items that exist."""

    def close(self) -> None: ...
