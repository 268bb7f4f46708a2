"""Gives a picture that was lately embedded its vector again: a slide, or a camera at rest."""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, Resampling

from longtake.core.vectors import Vector

_SIZE = (64, 64)
# Of 255, in any one cell: above what compression leaves, and below a changed word.
_MOST_DIFFERENCE = 6
_REMEMBERED = 64


class Repeats:
    def __init__(self, embed: Callable[[Image], Vector]) -> None:
        self._embed = embed
        self._seen: deque[tuple[NDArray[np.int16], Vector]] = deque(maxlen=_REMEMBERED)

    def __call__(self, picture: Image) -> Vector:
        cells = np.asarray(picture.convert("RGB").resize(_SIZE, Resampling.BOX), np.int16)
        for earlier, vector in self._seen.copy():
            if np.abs(cells - earlier).max() <= _MOST_DIFFERENCE:
                return vector
        vector = self._embed(picture)
        self._seen.appendleft((cells, vector))
        return vector
