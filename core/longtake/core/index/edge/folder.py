"""The embedded index's folder: its lock, and atomic changes to the shards in it.

Each change is one rename, so a crash never leaves a half-made shard.

000001.optimised/   a full shard that has been compacted, with its sketch
000002.plain/       a shard as it was written; the highest number takes the writes
scratch-*/          being made or being deleted; removed after a crash
moving.json         ids being replaced, which may be in both the newest shard and an older one
"""

import errno
import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from longtake.core.disk import sync
from longtake.core.errors import Unavailable
from longtake.core.telemetry.logs import log

PLAIN = ".plain"
OPTIMISED = ".optimised"
# Large enough to copy at the disk's speed, and small enough not to show in memory use.
COPY_BYTES = 1 << 20


class IndexFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.path.mkdir(parents=True, exist_ok=True)
        self._moving = self.path / "moving.json"
        self._may_be_moving = True
        self._descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise Unavailable(
                f"the index in {path} is already open: stop the longtake process that has it"
            ) from None

    def recover(self) -> list[Path]:
        """Delete what a crash left half written, and return the shards' paths, oldest first."""
        for scratch in list(self.path.glob("scratch-*")):
            self.clear(scratch)
        for optimised in list(self.path.glob(f"*{OPTIMISED}")):
            if optimised.with_suffix(PLAIN).exists():
                self.discard(optimised.with_suffix(PLAIN))
        return sorted([*self.path.glob(f"*{PLAIN}"), *self.path.glob(f"*{OPTIMISED}")])

    def next_shard_path(self, newest: Path | None) -> Path:
        return self.path / f"{int(newest.stem) + 1 if newest else 1:06}{PLAIN}"

    def scratch_path(self) -> Path:
        # A name is never reused: a killed process's optimiser may still be writing there.
        return self.path / f"scratch-{uuid.uuid4().hex}"

    def publish(self, scratch: Path, name: Path) -> None:
        scratch.rename(name)
        os.fsync(self._descriptor)

    def discard(self, shard: Path) -> None:
        scratch = self.scratch_path()
        self.publish(shard, scratch)
        self.clear(scratch)

    def clear(self, scratch: Path) -> None:
        try:
            if scratch.is_dir():
                shutil.rmtree(scratch)
            else:
                scratch.unlink(missing_ok=True)
        except OSError as error:
            # A leftover only takes up space, and the next opening tries again to delete it.
            log.warning("index_scratch_kept", path=str(scratch), error=str(error))

    def begin_move(self, ids: list[str]) -> None:
        self._may_be_moving = True
        scratch = self.scratch_path()
        scratch.write_text(json.dumps(ids))
        sync(scratch)
        self.publish(scratch, self._moving)

    def unfinished_move(self) -> list[str]:
        # Every read calls this, so check the disk only while a move may be unfinished.
        self._may_be_moving = self._may_be_moving and self._moving.exists()
        return json.loads(self._moving.read_text()) if self._may_be_moving else []

    def end_move(self) -> None:
        self._moving.unlink()

    def close(self) -> None:
        os.close(self._descriptor)


def copy_sparsely(source: str, target: str) -> None:
    """Copy a file and keep its holes, since Edge reserves about 200 MB for even a tiny shard."""
    with Path(source).open("rb", buffering=0) as reader, Path(target).open("wb") as writer:
        writer.truncate(os.fstat(reader.fileno()).st_size)
        for start, end in _data_ranges(reader.fileno()):
            writer.seek(start)
            for offset in range(start, end, COPY_BYTES):
                writer.write(os.pread(reader.fileno(), min(COPY_BYTES, end - offset), offset))


def _data_ranges(descriptor: int) -> Iterator[tuple[int, int]]:
    end = 0
    while True:
        try:
            start = os.lseek(descriptor, end, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                return
            raise
        end = os.lseek(descriptor, start, os.SEEK_HOLE)
        yield start, end
