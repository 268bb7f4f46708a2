"""Describes a person's crop by its colours.

The crop's embedding says "a man in a suit" of all such men. Clothes, hair and backdrop differ.
"""

import numpy as np
from PIL.Image import Image, Resampling

from longtake.core.vectors import Vector

_SIZE = (48, 48)
# The top, middle and bottom of the crop are counted apart.
_BANDS = 3
_LEVELS = 6


def colour_histogram(crop: Image) -> Vector:
    """Return a unit vector. The product of two is their histograms' Bhattacharyya coefficient."""
    levels = np.asarray(crop.resize(_SIZE, Resampling.BOX), np.int32) * _LEVELS // 256
    bands = np.array_split(levels @ [_LEVELS**2, _LEVELS, 1], _BANDS)
    counts = np.concatenate([np.bincount(band.ravel(), minlength=_LEVELS**3) for band in bands])
    histogram: Vector = np.sqrt(counts / counts.sum()).astype(np.float32)
    return histogram
