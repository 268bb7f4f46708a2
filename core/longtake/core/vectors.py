"""Packs unit vectors into half-precision bytes for storage, and unpacks them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Vector = NDArray[np.float32]

_STORED = np.dtype("<f2")


def pack(vector: Vector) -> bytes:
    if not np.isfinite(vector).all():
        raise ValueError("a model returned a vector that is not finite")
    return vector.astype(_STORED).tobytes()


def unpack(packed: bytes) -> Vector:
    return np.frombuffer(packed, _STORED).astype(np.float32)
