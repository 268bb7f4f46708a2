"""A local disk: making writes durable, and keeping room on it."""

import errno
import math
import os
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from longtake.core.errors import Unavailable

# Room for the largest write to the embedded index, which must never meet a full disk.
INDEX_RESERVE_BYTES = 16_000_000
# About ten minutes of a 1080p broadcast.
_USUAL_FLOOR_BYTES = 1_000_000_000
_SMALL_DISK_SHARE = 0.1
_MARGIN = 0.1
# Longer than a clip, and than a round of the streams that are at rest.
_RECORDING_SECONDS = 120


class DiskFull(Unavailable):
    """There is no room for a write."""


def disk_full_reason(error: Exception) -> str | None:
    """Return the system's words for a full disk or a spent quota, if the error holds them."""
    words = (os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT))
    return next((each for each in words if each in str(error)), None)


def sync(path: Path) -> None:
    """Put a file's content, or a folder's names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def require_room(folder: Path, needed: float, remedy: str = "free some space") -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise DiskFull(
            f"the disk of {folder} is nearly full, with {free // 1e6:,.0f} MB free and "
            f"{math.ceil(needed / 1e6):,} MB needed; {remedy}"
        )


@dataclass
class MinFreeSpace:
    """The free space that new footage must leave, so that indexing and expiry can go on."""

    folder: Path
    gigabytes: float | None
    _last_asked: float = field(default=-math.inf, init=False)

    def check(self) -> None:
        """Ask for room for new footage."""
        self._last_asked = time.monotonic()
        remedy = "free some space, set overwrite_oldest_video, or lower min_free_gigabytes"
        require_room(self.folder, self._bytes(), remedy)

    def bytes_to_free(self) -> float:
        """Ask before the floor is reached, so that recording need not pause.

        While nothing is being recorded, no room is needed.
        """
        if time.monotonic() > self._last_asked + _RECORDING_SECONDS:
            return 0
        floor, free = self._bytes(), shutil.disk_usage(self.folder).free
        return floor * (1 + 2 * _MARGIN) - free if free < floor * (1 + _MARGIN) else 0

    def _bytes(self) -> float:
        if self.gigabytes is not None:
            return self.gigabytes * 1e9
        share = shutil.disk_usage(self.folder).total * _SMALL_DISK_SHARE
        return min(_USUAL_FLOOR_BYTES, max(share, 2 * INDEX_RESERVE_BYTES))
