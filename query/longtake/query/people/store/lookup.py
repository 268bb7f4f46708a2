"""Finds the prints nearest to a print, among many that come and go.

Each has 256 sign bits. A scan of those makes a shortlist of fixed length, which is scored exactly.
"""

from collections.abc import Sequence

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
        size = vectors.shape[1]
        # Any directions would do. Fixed ones make a lookup repeatable.
        square = np.random.default_rng(0).standard_normal((max(size, _BITS),) * 2)
        self._directions = np.linalg.qr(square)[0][:size, :_BITS].astype(np.float32)
        self._keys = list(keys)
        self._rows = {key: row for row, key in enumerate(keys)}
        self._vectors = vectors.astype(np.float32)
        self._encode()

    def put(self, key: int, vector: Vector) -> None:
        row = self._rows.setdefault(key, len(self._keys))
        self._keys[row : row + 1] = [key]
        if row == len(self._vectors):
            self._vectors = np.vstack([self._vectors, vector, np.zeros_like(self._vectors)])
            self._encode()
        else:
            self._vectors[row], self._signs[:, row] = vector, self._signs_of(vector)

    def discard(self, key: int) -> None:
        if (row := self._rows.pop(key, None)) is None:
            return
        moved, last = self._keys.pop(), len(self._keys)
        if row != last:
            self._keys[row], self._rows[moved] = moved, row
            self._vectors[row], self._signs[:, row] = self._vectors[last], self._signs[:, last]
        self._vectors[last], self._signs[:, last] = 0, 0

    def nearest(self, query: Vector, limit: int) -> list[int]:
        """Return the keys of the vectors with the highest cosines, best first."""
        rows = self._shortlist(query)
        scores = np.vecdot(self._vectors[rows], query)
        best = np.argpartition(-scores, limit)[:limit] if len(rows) > limit else range(len(rows))
        return [self._keys[rows[at]] for at in sorted(best, key=lambda at: -scores[at])]

    def _shortlist(self, query: Vector) -> Array:
        if (count := len(self._keys)) <= SHORTLIST:
            return np.arange(count)
        first, *rest = map(
            np.bitwise_count, map(np.bitwise_xor, self._signs[:, :count], self._signs_of(query))
        )
        # A sum wraps round only if every bit differs, and the exact score then rules that out.
        for counts in rest:
            first += counts
        sample = first[:: 1 + count // _SAMPLE]
        rank = SHORTLIST * len(sample) // count
        return np.flatnonzero(first <= np.partition(sample, rank)[rank])

    def _encode(self) -> None:
        """Take every vector's signs again, since some models' vectors lie far from the origin."""
        self._mean = self._vectors[: len(self._keys)].sum(0) / max(1, len(self._keys))
        self._signs = np.ascontiguousarray(self._signs_of(self._vectors).T)

    def _signs_of(self, vectors: Array) -> Array:
        return np.packbits((vectors - self._mean) @ self._directions > 0, axis=-1).view(np.uint64)
