"""Tell a track that repeats another, as a stereo track does the 5.1 beside it."""

import numpy as np
from numpy.typing import NDArray

_Samples = NDArray[np.float32]

# Two mixes of one programme are at least this alike in every second, at one delay.
_COPY_LIKENESS = 0.9
_LONGEST_DELAY_SECONDS = 0.25
# A second that is 40 dB below the loudest is hum or a codec's noise.
_QUIET_SHARE = 1e-4


def best_delay(one: _Samples, other: _Samples, most: int) -> tuple[int, float]:
    """Return how many samples `one` lags `other` by, and how alike they then are, from 0 to 1."""
    size = 1 << (len(one) + 2 * most).bit_length()
    products = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj())
    near = np.abs(np.roll(products, most)[: 2 * most])
    scale = float(np.linalg.norm(one) * np.linalg.norm(other))
    return int(near.argmax()) - most, float(near.max()) / scale if scale else 0


def is_copy(one: _Samples, other: _Samples, rate: int) -> bool:
    """Say whether `other` holds all of `one`, a sound of the same length, and nothing else."""
    if not (one.any() and other.any()):
        return False
    delay, _ = best_delay(one, other, round(_LONGEST_DELAY_SECONDS * rate))
    if (shared := len(one) - abs(delay)) <= 0:
        return False
    one, other = one[max(0, delay) :][:shared], other[max(0, -delay) :][:shared]
    starts = np.arange(0, shared, rate)
    own, theirs, both = (
        np.add.reduceat(each, starts) for each in (one * one, other * other, one * other)
    )
    is_alike = np.abs(both) >= _COPY_LIKENESS * np.sqrt(own * theirs)
    return bool(((is_alike & (theirs > 0)) | (own <= own.max() * _QUIET_SHARE)).all())
