"""Finds the prints nearest to a print, among many that come and go.

Each has 256 sign bits. A scan of those makes a shortlist of fixed length, which is scored exactly.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from longtake.core.vectors import Array, Vector

SHORTLIST = 1024
_WORDS = 4
_BITS = 64 * _WORDS
# The shortlist's edge is estimated from about this many prints.
_SAMPLE = 4096


class PrintLookup:
    """Holds one unit vector for each key, in memory."""

    def __init__(self, keys: Sequence[int], vectors: Array) -> None:
        self._keys = list(keys)
        self._rows = {key: row for row, key in enumerate(keys)}
        self._vectors = vectors.astype(np.float32)
        self._mean = np.zeros(vectors.shape[1], np.float32)
        self._signs: Array | None = None
        """A column for each vector. They are taken when needed, and again as the keys double."""

    def put(self, key: int, vector: Vector) -> None:
        row = self._rows.setdefault(key, len(self._keys))
        self._keys[row : row + 1] = [key]
        if row == len(self._vectors):
            self._vectors = np.vstack([self._vectors, vector, np.zeros_like(self._vectors)])
            self._signs = None
        self._vectors[row] = vector
        if self._signs is not None:
            self._signs[:, row] = self._signs_of(vector)

    def discard(self, key: int) -> None:
        if (row := self._rows.pop(key, None)) is None:
            return
        moved, last = self._keys.pop(), len(self._keys)
        if row != last:
            self._rows[moved] = row
            self.put(moved, self._vectors[last])
        self._vectors[last] = 0
        if self._signs is not None:
            self._signs[:, last] = 0

    def nearest(self, query: Vector, limit: int) -> list[int]:
        """Return the keys of the vectors with the highest cosines to a unit vector, best first."""
        rows = self._shortlist(query)
        scores = np.vecdot(self._vectors[rows], query)
        best = np.argpartition(-scores, limit)[:limit] if len(rows) > limit else range(len(rows))
        return [self._keys[rows[at]] for at in sorted(best, key=lambda at: -scores[at])]

    def _shortlist(self, query: Vector) -> Array:
        if (count := len(self._keys)) <= SHORTLIST:
            return np.arange(count)
        if self._signs is None:
            # Some models' prints all lie near one point, so the signs are taken from there.
            self._mean = self._vectors[:count].mean(axis=0)
            self._signs = np.ascontiguousarray(self._signs_of(self._vectors).T)
        # A sum wraps round only if every bit differs, and the exact score then rules that out.
        distances = np.zeros(count, np.uint8)
        for words, word in zip(self._signs[:, :count], self._signs_of(query), strict=True):
            distances += np.bitwise_count(words ^ word)
        sample = distances[:: 1 + count // _SAMPLE]
        rank = SHORTLIST * len(sample) // count
        return np.flatnonzero(distances <= np.partition(sample, rank)[rank])

    def _signs_of(self, vectors: Array) -> Array:
        projected = (vectors - self._mean) @ _directions(len(self._mean))
        return np.packbits(projected > 0, axis=-1).view(np.uint64)


@cache
def _directions(size: int) -> Array:
    """Return a direction for each bit. Any would do, and fixed ones make a lookup repeatable."""
    square = np.random.default_rng(0).standard_normal((max(size, _BITS),) * 2)
    return np.linalg.qr(square)[0][:size, :_BITS].astype(np.float32)
