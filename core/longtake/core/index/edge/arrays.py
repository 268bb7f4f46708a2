"""Saves named arrays in one file, and maps them back with one mmap, so one file descriptor."""

import json
import math
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CACHE_LINE = 64
_OFFSET_BYTES = 8


def save(path: Path, groups: list[tuple[Any, Mapping[str, Array]]]) -> None:
    """Write each group's arrays, then a table of contents with the groups' labels."""
    contents = []
    with path.open("wb") as file:
        for label, arrays in groups:
            locations = {}
            for name, array in arrays.items():
                file.write(bytes(-file.tell() % _CACHE_LINE))
                locations[name] = array.dtype.str, array.shape, file.tell()
                file.write(array.tobytes())
            contents.append((label, locations))
        offset = file.tell()
        file.write(json.dumps(contents).encode() + offset.to_bytes(_OFFSET_BYTES))


def load(path: Path) -> list[tuple[Any, dict[str, Array]]]:
    """Map a file that `save` wrote. Raise `ValueError` if it is truncated."""
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def array(dtype: str, shape: list[int], offset: int) -> Array:
        return np.frombuffer(mapped, dtype, math.prod(shape), offset).reshape(shape)

    contents = json.loads(mapped[int.from_bytes(mapped[-_OFFSET_BYTES:]) : -_OFFSET_BYTES])
    return [
        (label, {name: array(*location) for name, location in locations.items()})
        for label, locations in contents
    ]
