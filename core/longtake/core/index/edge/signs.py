"""Binary quantisation: one bit for each dimension of a vector, to estimate dot products fast.

The bits are the signs of the vector's difference from a mean, after a fixed rotation.
"""

import hashlib
import math
from functools import cache

import numpy as np

from longtake.core.vectors import Array

_WORD_BITS = 64
# The noise-to-signal ratio of replacing a normally distributed value by its sign.
_SIGN_NOISE = math.pi / 2 - 1


def encode(differences: Array) -> Array:
    """Rotate vectors and pack their signs into 64-bit words, a column each, for a fast scan."""
    return np.ascontiguousarray(_pack_signs(_rotated(differences)).T)


class QueryReweighter:
    """Reweights a query towards the directions in which the stored vectors vary.

    Much of a text query points in directions in which pictures hardly vary, where the sign bits
    are only noise. The weights are the ridge regression of the true dot product on the signs.
    """

    def __init__(self, differences: Array) -> None:
        sample = _rotated(differences)
        covariance = sample.T @ sample
        noise = _SIGN_NOISE * float(covariance.diagonal().mean()) or 1.0
        ridge = noise * np.eye(len(covariance), dtype="f4")
        self._matrix = np.linalg.solve(covariance + ridge, covariance)

    def quantise(self, query: Array) -> "BinaryQuery":
        return BinaryQuery(np.vecdot(self._matrix, _rotated(query)))


class BinaryQuery:
    def __init__(self, weights: Array) -> None:
        self._signs = _pack_signs(weights)[:, None]
        self._half = np.float32(len(weights) / 2)
        self._step = float(np.linalg.norm(weights)) * math.sqrt(2 * math.pi) / len(weights)

    def estimate(self, signs: Array, lengths: Array, centre: float) -> Array:
        """Estimate the query's dot product with each vector, from their sign bits that differ.

        `lengths` are the vectors' distances from their mean, and `centre` is `query @ mean`.
        """
        counts = np.bitwise_count(signs ^ self._signs)
        # Three words' counts fit in a byte, and bytes add fastest.
        if len(counts) % 3 == 0:
            counts, second, third = counts.reshape(3, -1, counts.shape[1])
            counts += second
            counts += third
        estimates: Array = counts.sum(0, dtype=np.uint16).astype(np.float32)
        np.subtract(self._half, estimates, out=estimates)
        estimates *= lengths
        estimates *= self._step
        estimates += centre
        return estimates


def _pack_signs(values: Array) -> Array:
    return np.packbits(values > 0, axis=-1).view(np.uint64)


def _rotated(vectors: Array) -> Array:
    """Rotate vectors by fixed sign flips and an FFT, so that no one dimension dominates."""
    # The FFT's constant term is dropped, and nothing else is lost.
    size = vectors.shape[-1]
    padded = _WORD_BITS * math.ceil(size / _WORD_BITS)
    spectrum = np.fft.rfft(vectors.astype(np.float32) * _flips(size), padded)[..., 1:]
    return np.ascontiguousarray(spectrum * math.sqrt(2 / padded), np.complex64).view(np.float32)


@cache
def _flips(size: int) -> Array:
    """Return `size` values of 1 or -1, taken from a hash so that no upgrade can change them."""
    digest = np.frombuffer(hashlib.shake_128(b"signs").digest(size), np.uint8)
    return np.where(digest % 2, 1, -1).astype(np.float32)
