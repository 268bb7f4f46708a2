"""Checks for free disk space before Qdrant Edge needs it.

Edge writes through memory maps, so a full disk would kill the process with SIGBUS.
"""

import mmap
import os
from pathlib import Path
from tempfile import TemporaryFile

from longtake.core.disk import INDEX_RESERVE_BYTES, require_room

# A deletion touches few pages, and must be allowed on a nearly full disk, since it frees space.
DELETION_BYTES = 2_000_000
# The pages of a new shard that Edge reads.
_NEW_SHARD_BYTES = 40_000_000
_BLOCK_BYTES = 512


def require_to_create(folder: Path) -> None:
    if _reading_fills_holes(folder):
        require_room(folder, INDEX_RESERVE_BYTES + _NEW_SHARD_BYTES)


def require_to_open(shard: Path) -> None:
    """Raise `DiskFull` if opening a shard would fill the disk, as reading holes does on tmpfs."""
    if _reading_fills_holes(shard.parent):
        files = (path.stat() for path in shard.rglob("chunk_*.mmap"))
        holes = sum(max(0, stat.st_size - stat.st_blocks * _BLOCK_BYTES) for stat in files)
        require_room(shard.parent, DELETION_BYTES + holes)


def require_to_optimise(shard: Path) -> None:
    """Raise `DiskFull` unless there is room for a shard's copy, its new segment and its sketch."""
    size = sum(path.stat().st_blocks for path in shard.rglob("*")) * _BLOCK_BYTES
    require_room(shard.parent, INDEX_RESERVE_BYTES + 3 * size)


def _reading_fills_holes(folder: Path) -> bool:
    """Say whether reading a sparse file's holes allocates them here, as it does on tmpfs."""
    require_room(folder, 4 * mmap.PAGESIZE)
    with TemporaryFile(dir=folder) as file:
        file.truncate(mmap.PAGESIZE)
        with mmap.mmap(file.fileno(), mmap.PAGESIZE) as page:
            page.read_byte()
        return os.fstat(file.fileno()).st_blocks > 0
