"""The index in a folder, on Qdrant Edge."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from longtake.core.errors import Unavailable
from longtake.core.index import Item, Kind, ScoredItem
from longtake.core.index.base import QdrantIndex, running_at
from longtake.core.index.bm25 import Terms
from longtake.core.index.edge import disk_space
from longtake.core.index.edge.folder import IndexFolder
from longtake.core.index.edge.optimiser import Optimiser
from longtake.core.index.edge.preload import Preload
from longtake.core.index.edge.shard import Shard, ShardError
from longtake.core.index.edge.shards import Shards
from longtake.core.index.rows import DenseVector, QdrantRow, RowFilter, of_stream, passing, ticks
from longtake.core.ranges import Range
from longtake.core.telemetry.logs import get_logger

log = get_logger()

# About half a day of footage. Writes wait while a full shard is copied, and opening takes
# longer the more the newest shard holds; smaller shards would mean more to search and keep open.
SHARD_POINTS = 50_000
# Longer than most scenes.
_RECENT_SECONDS = 120


class EmbeddedIndex(QdrantIndex):
    def __init__(self, folder: Path, shard_points: int = SHARD_POINTS) -> None:
        try:
            with ExitStack() as opened:
                self._folder = opened.enter_context(closing(IndexFolder(folder)))
                self._shards = opened.enter_context(closing(Shards(self._folder, shard_points)))
                self._shards.finish_move()
                self._opened = opened.pop_all()
        except (ShardError, OSError, ValueError) as error:
            raise Unavailable(
                f"the index in {folder} cannot be opened ({_one_line(error)}): "
                "run `longtake reindex` to rebuild it"
            ) from error
        self._turn = threading.Condition()
        self._closed = False
        self._optimiser: Optimiser | None = None
        self._preload: Preload | None = None
        self._upkeep = threading.Thread(target=self._keep_up, name="index-upkeep", daemon=True)
        self._upkeep.start()

    def drop(self, stream: str, until: float | None = None, kind: Kind | None = None) -> None:
        with self._using() as shards:
            shards.delete(of_stream(stream, until, kind))

    def span_at(self, kind: Kind, stream: str, time: float, as_of: float | None) -> Range | None:
        # A search asks a hundred times, and a sketch can answer without reading an item.
        with self._turn:
            sketched = not self._closed and self._shards.lookup.span_at(kind, stream, time, as_of)
        if sketched:
            return sketched
        # Edge walks the narrowest range in a filter, which would be half of its shard.
        conditions = passing(running_at(kind, stream, time, as_of))
        conditions.bounds["start"]["gt"] = ticks(time - _RECENT_SECONDS)
        for item in self._earliest(conditions, 1):
            return item.start, item.end
        return super().span_at(kind, stream, time, as_of)

    def unoptimised(self) -> int:
        """Count the full shards that are still to be optimised."""
        with self._using() as shards:
            return len(shards.awaiting_optimisation())

    def close(self) -> None:
        with self._turn:
            if self._closed:
                return
            self._closed = True
            if self._optimiser:
                self._optimiser.cancel()
            self._turn.notify()
        self._upkeep.join()
        if self._preload:
            self._preload.stop()
        with self._reporting():
            self._opened.close()

    def _write(self, batch: Sequence[QdrantRow]) -> None:
        with self._using() as shards:
            disk_space.to_write(self._folder.path)
            shards.write(batch)
            self._turn.notify()

    def _read(self, kind: Kind, stream: str, ids: Sequence[str]) -> list[Item]:
        with self._using() as shards:
            found: dict[str, Item] = {}
            for shard in shards.lookup.shards_with([(kind, stream)]):
                if len(found) < len(ids):
                    found |= shard.read(ids)
            return list(found.values())

    def _delete(self, kind: Kind, stream: str, ids: Sequence[str]) -> None:
        with self._using() as shards:
            shards.delete_rows(shards.lookup.shards_with([(kind, stream)]), ids)

    def _vectors_of(self, ids: Sequence[str]) -> dict[str, Any]:
        with self._using() as shards:
            return {row: found for shard in shards for row, found in shard.vectors(ids).items()}

    def _count(self, conditions: RowFilter) -> int:
        with self._using() as shards:
            return shards.lookup.count(conditions)

    def _frequencies(self, conditions: RowFilter, terms: Sequence[int]) -> list[int]:
        with self._using() as shards:
            return shards.lookup.frequencies(conditions, terms)

    def _earliest(self, conditions: RowFilter, limit: int) -> list[Item]:
        with self._using() as shards:
            return shards.lookup.earliest(conditions, limit)

    def _best(
        self, conditions: RowFilter, query: DenseVector | Terms, limit: int
    ) -> list[ScoredItem]:
        with self._using() as shards:
            if not self._preload:  # Not on opening, since many commands never search.
                self._preload = Preload([path for each in shards for path in each.searched_files()])
            return shards.lookup.best(conditions, query, limit)

    @contextmanager
    def _using(self) -> Iterator[Shards]:
        with self._turn, self._reporting():
            if self._closed:
                raise Unavailable(f"the index in {self._folder.path} is closed")
            self._shards.finish_move()
            yield self._shards

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (ShardError, OSError) as error:
            raise Unavailable(
                f"the index in {self._folder.path} failed ({_one_line(error)}): "
                "check the disk's free space, and if that is not it, run `longtake reindex`"
            ) from error

    def _keep_up(self) -> None:
        # A shard that fails still answers as it is, and is tried again at the next opening.
        tried: set[Path] = set()
        while shard := self._next_full_shard(tried):
            tried.add(shard.path)
            try:
                self._optimise(shard)
            except (ShardError, OSError, Unavailable) as error:
                if not self._closed:
                    log.warning(
                        "index_shard_not_optimised", shard=shard.path.stem, error=str(error)
                    )

    def _next_full_shard(self, tried: set[Path]) -> Shard | None:
        with self._turn:
            while not self._closed:
                for shard in self._shards.awaiting_optimisation():
                    if shard.path not in tried:
                        return shard
                self._turn.wait()
        return None

    def _optimise(self, shard: Shard) -> None:
        copy = self._folder.scratch()
        try:
            with self._turn:
                if self._closed or shard not in self._shards:
                    return
                disk_space.to_optimise(shard.path)
                self._shards.copy(shard, copy)
                self._optimiser = Optimiser(copy)
            self._optimiser.wait()
            with self._turn:
                self._shards.swap_in_copy()
            log.debug("index_shard_optimised", shard=shard.path.stem)
        finally:
            with self._turn:
                self._optimiser = None
                self._shards.forget_copy()
            self._folder.clear(copy)


def _one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
