"""The embedded index's shards, in order of arrival. Each id lives in exactly one of them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from longtake.core.index.edge import disk_space, sketch
from longtake.core.index.edge.folder import OPTIMISED, PLAIN, IndexFolder, copy_sparsely
from longtake.core.index.edge.lookup import Lookup
from longtake.core.index.edge.shard import Deletion, Shard
from longtake.core.index.rows import QdrantRow, RowFilter

# Fewer dropped points than this share of a full shard are not worth a new one.
_DROPPED_SHARE = 0.1


@dataclass
class Copy:
    """A full shard's copy, and what it has missed. A full shard sees only deletions."""

    original: Shard
    path: Path
    missed: list[Deletion] = field(default_factory=list)


class Shards:
    """The caller does the locking."""

    def __init__(self, folder: IndexFolder, shard_points: int) -> None:
        self._folder = folder
        self._shard_points = shard_points
        self._copy: Copy | None = None
        for path in folder.recover():
            if path.suffix == OPTIMISED and not (path / sketch.FILE).exists():
                folder.publish(path, path.with_suffix(PLAIN))  # An earlier version's: do it again.
        with ExitStack() as opened:
            self._shards = [opened.enter_context(closing(Shard(p))) for p in folder.recover()]
            opened.pop_all()
        self.lookup = Lookup(self._shards)

    def __iter__(self) -> Iterator[Shard]:
        return iter(self._shards)

    def write(self, batch: Sequence[QdrantRow]) -> None:
        if not self._shards or self._is_used_up(self._shards[-1]):
            self._add_shard()
        newest, ids = self._shards[-1], [row.id for row in batch]
        places = {(row.payload["kind"], row.payload["stream"]) for row in batch}
        older = [shard for shard in self.lookup.shards_with(places) if shard is not newest]
        moving = [held for shard in older for held in shard.holding(ids)]
        if moving:
            self._folder.begin_move(moving)
        newest.write(batch)
        self.finish_move()

    def finish_move(self) -> None:
        """Delete the old versions of points that the last write, even a broken one, replaced."""
        if moving := self._folder.unfinished_move():
            arrived = [held for newest in self._shards[-1:] for held in newest.holding(moving)]
            for shard in self._shards[:-1]:
                if replaced := shard.holding(arrived):
                    self._delete(shard, replaced)
            self._folder.end_move()

    def delete(self, conditions: RowFilter) -> None:
        for shard in self._shards[::-1]:
            if count := shard.count(conditions):
                shard.note_dropped(count)
                self._delete(shard, conditions)

    def delete_rows(self, shards: Sequence[Shard], ids: Sequence[str]) -> None:
        for shard in shards:
            if held := shard.holding(ids):
                shard.note_dropped(len(held))
                self._delete(shard, held)

    def awaiting_optimisation(self) -> list[Shard]:
        return [shard for shard in self._shards[:-1] if shard.path.suffix == PLAIN]

    def copy(self, shard: Shard, path: Path) -> None:
        shutil.copytree(shard.path, path, copy_function=copy_sparsely)
        self._copy = Copy(shard, path)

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
        self.lookup = Lookup(self._shards)
        self._discard(copy.original)

    def forget_copy(self) -> None:
        self._copy = None

    def close(self) -> None:
        with ExitStack() as stack:
            for shard in self._shards:
                stack.callback(shard.close)

    def _is_used_up(self, newest: Shard) -> bool:
        """Dropped points keep their room until the shard is optimised, which the newest is not."""
        size = newest.size()
        mostly_dropped = newest.dropped > max(size, self._shard_points * _DROPPED_SHARE)
        return size >= self._shard_points or mostly_dropped

    def _add_shard(self) -> None:
        name = self._folder.after(self._shards[-1].path if self._shards else None)
        if not name.exists():
            disk_space.to_create(self._folder.path)
            scratch = self._folder.scratch()
            scratch.mkdir()
            Shard.create(scratch)
            self._folder.publish(scratch, name)
        self._shards.append(Shard(name))
        self.lookup = Lookup(self._shards)

    def _delete(self, shard: Shard, deletion: Deletion) -> None:
        disk_space.to_delete(self._folder.path)
        if self._copy and self._copy.original is shard:
            self._copy.missed.append(deletion)
        self.lookup.forget()
        shard.delete(deletion)
        if shard is not self._shards[-1] and shard.size() == 0:
            self._shards.remove(shard)
            self.lookup = Lookup(self._shards)
            self._discard(shard)

    def _discard(self, shard: Shard) -> None:
        shard.close()
        self._folder.discard(shard.path)
