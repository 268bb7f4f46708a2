"""A vector as one bit a dimension, which is enough to guess its dot product with a query.

The bits are the signs of its difference from a mean, after a fixed rotation.
"""

import hashlib
import math
from functools import cache

import numpy as np

from longtake.core.index.edge.arrays import Array

_WORD_BITS = 64
# What a sign loses of a normal variable, against what it keeps.
_SIGN_NOISE = math.pi / 2 - 1


def encode(differences: Array) -> Array:
    """Return a column of words for each row, so that a scan runs along contiguous memory."""
    return np.ascontiguousarray(_words(_rotated(differences)).T)


class Lens:
    """Turns a query towards the directions in which stored vectors differ.

    Most of a text query lies where pictures hardly vary, and there it would only pick up the
    signs' rounding. This is the ridge regression of the true product on the signs.
    """

    def __init__(self, differences: Array) -> None:
        sample = _rotated(differences)
        spread = sample.T @ sample
        noise = _SIGN_NOISE * float(spread.diagonal().mean()) or 1.0
        self._matrix = np.linalg.solve(spread + noise * np.eye(len(spread), dtype="f4"), spread)

    def focus(self, query: Array) -> "Probe":
        return Probe(np.vecdot(self._matrix, _rotated(query)))


class Probe:
    def __init__(self, weights: Array) -> None:
        self._words = _words(weights)[:, None]
        self._half = np.float32(len(weights) / 2)
        self._step = float(np.linalg.norm(weights)) * math.sqrt(2 * math.pi) / len(weights)

    def guess(self, signs: Array, lengths: Array, centre: float) -> Array:
        """Estimate the products with vectors this far from a mean whose own product is `centre`."""
        counts = np.bitwise_count(signs ^ self._words)
        # Three words' counts fit in a byte, and bytes add fastest.
        if len(counts) % 3 == 0:
            counts, second, third = counts.reshape(3, -1, counts.shape[1])
            counts += second
            counts += third
        guesses: Array = counts.sum(0, dtype=np.uint16).astype(np.float32)
        np.subtract(self._half, guesses, out=guesses)
        guesses *= lengths
        guesses *= self._step
        guesses += centre
        return guesses


def _words(values: Array) -> Array:
    return np.packbits(values > 0, axis=-1).view(np.uint64)


def _rotated(vectors: Array) -> Array:
    """Spread a model's few large dimensions over all. Only the constant term is lost."""
    size = vectors.shape[-1]
    padded = _WORD_BITS * math.ceil(size / _WORD_BITS)
    waves = np.fft.rfft(vectors.astype(np.float32) * _flips(size), padded)[..., 1:]
    return np.ascontiguousarray(waves * math.sqrt(2 / padded), np.complex64).view(np.float32)


@cache
def _flips(size: int) -> Array:
    """From a hash, since stored signs must outlive any random generator's version."""
    digest = np.frombuffer(hashlib.shake_128(b"signs").digest(size), np.uint8)
    return np.where(digest % 2, 1, -1).astype(np.float32)
