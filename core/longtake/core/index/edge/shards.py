"""Writes to and deletes from the embedded index's shards, keeping each point in only one."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from longtake.core.disk import require_room
from longtake.core.index.edge import disk_space, sketch
from longtake.core.index.edge.folder import OPTIMISED, PLAIN, IndexFolder, copy_sparsely
from longtake.core.index.edge.lookup import Lookup
from longtake.core.index.edge.shard import Deletion, Shard
from longtake.core.index.rows import QdrantRow, RowFilter

# Deletions lead to a new shard only once they exceed this share of a full shard's points.
_DROPPED_SHARE = 0.1


@dataclass
class _ShardCopy:
    """A full shard's copy that is being optimised, and the deletions to replay on it afterwards."""

    original: Shard
    path: Path
    missed: list[Deletion] = field(default_factory=list)


class Shards:
    """The open shards, oldest first. Only the newest takes writes. The caller holds the lock."""

    def __init__(self, folder: IndexFolder, shard_points: int) -> None:
        self._folder = folder
        self._shard_points = shard_points
        self._copy: _ShardCopy | None = None
        for path in folder.recover():
            if path.suffix == OPTIMISED and not (path / sketch.FILE).exists():
                folder.publish(path, path.with_suffix(PLAIN))  # Optimising rebuilds its sketch.
        with ExitStack() as opened:
            self._shards = [opened.enter_context(closing(Shard(path))) for path in folder.recover()]
            opened.pop_all()
        self.lookup = Lookup(self._shards)

    def __iter__(self) -> Iterator[Shard]:
        return iter(self._shards)

    def write(self, batch: Sequence[QdrantRow]) -> None:
        if not self._shards or self._needs_successor(self._shards[-1]):
            self._add_shard()
        newest, ids = self._shards[-1], [row.id for row in batch]
        pairs = {(row.payload["kind"], row.payload["stream"]) for row in batch}
        older = [shard for shard in self.lookup.shards_with(pairs) if shard is not newest]
        if moving := [held for shard in older for held in shard.existing_ids(ids)]:
            self._folder.begin_move(moving)
        newest.write(batch)
        self.finish_move()

    def finish_move(self) -> None:
        """Delete older shards' copies of rows that the last write replaced, even after a crash."""
        if moving := self._folder.unfinished_move():
            arrived = [held for newest in self._shards[-1:] for held in newest.existing_ids(moving)]
            for shard in self._shards[:-1]:
                if replaced := shard.existing_ids(arrived):
                    self._delete(shard, replaced)
            self._folder.end_move()

    def delete(self, row_filter: RowFilter) -> None:
        for shard in self._shards[::-1]:
            if count := shard.count(row_filter):
                shard.record_dropped(count)
                self._delete(shard, row_filter)

    def delete_rows(self, shards: Sequence[Shard], ids: Sequence[str]) -> None:
        for shard in shards:
            if held := shard.existing_ids(ids):
                shard.record_dropped(len(held))
                self._delete(shard, held)

    def awaiting_optimisation(self) -> list[Shard]:
        return [shard for shard in self._shards[:-1] if shard.path.suffix == PLAIN]

    def copy(self, shard: Shard, path: Path) -> None:
        shutil.copytree(shard.path, path, copy_function=copy_sparsely)
        self._copy = _ShardCopy(shard, path)

    def swap_in_copy(self) -> None:
        copy = self._copy
        if copy is None or copy.original not in self._shards:
            return
        with closing(Shard(copy.path)) as caught_up:
            caught_up.delete(*copy.missed)
        name = copy.original.path.with_suffix(OPTIMISED)
        try:
            self._folder.publish(copy.path, name)
            self._shards[self._shards.index(copy.original)] = Shard(name)
        except BaseException:
            # The original stays in use, so the next opening must not prefer the copy.
            if name.exists():
                self._folder.discard(name)
            raise
        self._discard(copy.original)

    def forget_copy(self) -> None:
        self._copy = None

    def close(self) -> None:
        with ExitStack() as stack:
            for shard in self._shards:
                stack.callback(shard.close)

    def _needs_successor(self, newest: Shard) -> bool:
        """Say whether to start a new shard: the newest is full, or is mostly deleted points."""
        size = newest.size()
        mostly_dropped = newest.dropped > max(size, self._shard_points * _DROPPED_SHARE)
        return size >= self._shard_points or mostly_dropped

    def _add_shard(self) -> None:
        name = self._folder.next_shard_path(self._shards[-1].path if self._shards else None)
        if not name.exists():
            disk_space.require_to_create(self._folder.path)
            scratch = self._folder.scratch_path()
            scratch.mkdir()
            Shard.create(scratch)
            self._folder.publish(scratch, name)
        self._shards.append(Shard(name))
        self.lookup = Lookup(self._shards)

    def _delete(self, shard: Shard, deletion: Deletion) -> None:
        require_room(self._folder.path, disk_space.DELETION_BYTES)
        if self._copy and self._copy.original is shard:
            self._copy.missed.append(deletion)
        self.lookup.clear_cache()
        shard.delete(deletion)
        if shard is not self._shards[-1] and shard.size() == 0:
            self._shards.remove(shard)
            self._discard(shard)

    def _discard(self, shard: Shard) -> None:
        """Close and delete a shard that has just been taken out of the list."""
        self.lookup = Lookup(self._shards)
        shard.close()
        self._folder.discard(shard.path)
