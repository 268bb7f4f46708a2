"""Syncs writes to a local disk, and checks its free space."""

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
_DEFAULT_MIN_FREE_BYTES = 1_000_000_000
_SMALL_DISK_SHARE = 0.1
_MARGIN = 0.1
# After a `check`, something is assumed to be recording for this long. It must be longer than a
# clip, and than one retention pass over the idle streams.
_RECORDING_SECONDS = 120


class DiskFull(Unavailable):
    """The disk has no room for a write."""


def disk_full_reason(error: Exception) -> str | None:
    """Return the system's message for a full disk or an exceeded quota, if the error has it."""
    reasons = (os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT))
    return next((reason for reason in reasons if reason in str(error)), None)


def sync(path: Path) -> None:
    """Flush a file's content, or a folder's entries, to the disk."""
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
    """The free space that recording must leave on a disk, so that indexing and expiry can go on."""

    folder: Path
    gigabytes: float | None
    _last_checked: float = field(default=-math.inf, init=False)

    def check(self) -> None:
        """Raise `DiskFull` if there is too little free space to record more."""
        self._last_checked = time.monotonic()
        remedy = "free some space, set overwrite_oldest_video, or lower min_free_gigabytes"
        require_room(self.folder, self._min_free_bytes(), remedy)

    def bytes_to_free(self) -> float:
        """Return how many bytes of old video to delete so that recording need not pause.

        It is above 0 a little before the minimum is reached, and only while something is recording.
        """
        if time.monotonic() > self._last_checked + _RECORDING_SECONDS:
            return 0
        floor, free = self._min_free_bytes(), shutil.disk_usage(self.folder).free
        return floor * (1 + 2 * _MARGIN) - free if free < floor * (1 + _MARGIN) else 0

    def _min_free_bytes(self) -> float:
        if self.gigabytes is not None:
            return self.gigabytes * 1e9
        share = shutil.disk_usage(self.folder).total * _SMALL_DISK_SHARE
        return min(_DEFAULT_MIN_FREE_BYTES, max(share, 2 * INDEX_RESERVE_BYTES))
