"""Keeps Edge away from a full disk. It writes through memory maps, so that would be a SIGBUS."""

import mmap
import os
from pathlib import Path
from tempfile import TemporaryFile

from longtake.core.disk import INDEX_RESERVE_BYTES, require_room

# A deletion touches few pages, and must go ahead where it can, since it is how room is made.
_DELETION_BYTES = 2_000_000
# The pages of a new shard that Edge reads.
_NEW_SHARD_BYTES = 40_000_000
_BLOCK_BYTES = 512


def to_write(folder: Path) -> None:
    require_room(folder, INDEX_RESERVE_BYTES)


def to_delete(folder: Path) -> None:
    require_room(folder, _DELETION_BYTES)


def to_create(folder: Path) -> None:
    if _reading_fills_holes(folder):
        require_room(folder, INDEX_RESERVE_BYTES + _NEW_SHARD_BYTES)


def to_open(shard: Path) -> None:
    """Edge reads the whole of each file of vectors, which is mostly a hole."""
    if _reading_fills_holes(shard.parent):
        files = (path.stat() for path in shard.rglob("chunk_*.mmap"))
        holes = sum(max(0, each.st_size - each.st_blocks * _BLOCK_BYTES) for each in files)
        require_room(shard.parent, _DELETION_BYTES + holes)


def to_optimise(shard: Path) -> None:
    """There is a copy, and then the segment and the sketch that are built from it."""
    size = sum(path.stat().st_blocks for path in shard.rglob("*")) * _BLOCK_BYTES
    require_room(shard.parent, INDEX_RESERVE_BYTES + 3 * size)


def _reading_fills_holes(folder: Path) -> bool:
    """So it does on tmpfs."""
    require_room(folder, 4 * mmap.PAGESIZE)
    with TemporaryFile(dir=folder) as file:
        file.truncate(mmap.PAGESIZE)
        with mmap.mmap(file.fileno(), mmap.PAGESIZE) as page:
            page.read_byte()
        return os.fstat(file.fileno()).st_blocks > 0
