"""The embedded `Index`: locking, error handling, and background optimisation of full shards."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from longtake.core.disk import INDEX_RESERVE_BYTES, require_room
from longtake.core.errors import Unavailable
from longtake.core.index import Item, Kind, ScoredItem, rows
from longtake.core.index.base import QdrantIndex, covering
from longtake.core.index.edge import disk_space
from longtake.core.index.edge.folder import IndexFolder
from longtake.core.index.edge.optimiser import Optimiser
from longtake.core.index.edge.shard import Shard, ShardError, edge_errors
from longtake.core.index.edge.shards import Shards
from longtake.core.index.rows import QdrantRow, Query, RowFilter
from longtake.core.ranges import Range
from longtake.core.telemetry.logs import log

# About half a day of footage. Writes wait while a full shard is copied, and opening takes
# longer the more the newest shard holds; smaller shards would mean more to search and keep open.
SHARD_POINTS = 50_000
# `span_at` first looks this far back, which is longer than most scenes.
_RECENT_SECONDS = 120
# Bytes per read in `preload`. Each read takes the GIL once, and `close` waits for it to end.
_READ_BYTES = 8 << 20
# Preloading stops at this share of memory, since the models and the system need the rest.
_MEMORY_SHARE = 0.5


class EmbeddedIndex(QdrantIndex):
    def __init__(self, folder: Path, shard_points: int = SHARD_POINTS) -> None:
        try:
            with edge_errors(), ExitStack() as opened:
                self._folder = opened.enter_context(closing(IndexFolder(folder)))
                self._shards = opened.enter_context(closing(Shards(self._folder, shard_points)))
                self._shards.finish_move()
                self._opened = opened.pop_all()
        except (ShardError, OSError, ValueError) as error:
            raise Unavailable(
                f"the index in {folder} cannot be opened ({_one_line(error)}): "
                "run `longtake reindex` to rebuild it"
            ) from error
        self._lock = threading.Condition()
        self._closed = threading.Event()
        self._optimiser: Optimiser | None = None
        self._preload: threading.Thread | None = None
        self._upkeep = threading.Thread(target=self._run_upkeep, name="index-upkeep", daemon=True)
        self._upkeep.start()

    def drop(self, stream: str, until: float | None = None, kind: Kind | None = None) -> None:
        with self._locked() as shards:
            shards.delete(rows.drop_filter(stream, until, kind))

    def span_at(self, kind: Kind, stream: str, time: float, as_of: float | None) -> Range | None:
        # One search calls this a hundred times, and a sketch can answer without reading an item.
        with self._lock:
            is_open = not self._closed.is_set()
            if is_open and (span := self._shards.lookup.span_at(kind, stream, time, as_of)):
                return span
        # Edge scans the filter's narrowest range, which without this bound is half of the shard.
        row_filter = rows.to_filter(covering(kind, stream, time, as_of))
        row_filter.bounds["start"]["gt"] = rows.ticks(time - _RECENT_SECONDS)
        for item in self._earliest(row_filter, 1):
            return item.start, item.end
        return super().span_at(kind, stream, time, as_of)

    def unoptimised(self) -> int:
        """Count the full shards that are still to be optimised."""
        with self._locked() as shards:
            return len(shards.awaiting_optimisation())

    def close(self) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
            if self._optimiser:
                self._optimiser.cancel()
            self._lock.notify()
        self._upkeep.join()
        if self._preload:
            self._preload.join()
        with self._translating_errors():
            self._opened.close()

    def _write(self, batch: Sequence[QdrantRow]) -> None:
        with self._locked() as shards:
            require_room(self._folder.path, INDEX_RESERVE_BYTES)
            shards.write(batch)
            self._lock.notify()

    def _read(self, kind: Kind, stream: str, ids: Sequence[str]) -> list[Item]:
        with self._locked() as shards:
            found: dict[str, Item] = {}
            for shard in shards.lookup.shards_with([(kind, stream)]):
                if len(found) < len(ids):
                    found |= shard.read(ids)
            return list(found.values())

    def _delete(self, kind: Kind, stream: str, ids: Sequence[str]) -> None:
        with self._locked() as shards:
            shards.delete_rows(shards.lookup.shards_with([(kind, stream)]), ids)

    def _vectors_of(self, ids: Sequence[str]) -> dict[str, Any]:
        with self._locked() as shards:
            return {row: found for shard in shards for row, found in shard.vectors(ids).items()}

    def _count(self, row_filter: RowFilter) -> int:
        with self._locked() as shards:
            return shards.lookup.count(row_filter)

    def _frequencies(self, row_filter: RowFilter, terms: Sequence[int]) -> list[int]:
        with self._locked() as shards:
            return shards.lookup.frequencies(row_filter, terms)

    def _earliest(self, row_filter: RowFilter, limit: int) -> list[Item]:
        with self._locked() as shards:
            return shards.lookup.earliest(row_filter, limit)

    def _best(self, row_filter: RowFilter, query: Query, limit: int) -> list[ScoredItem]:
        with self._locked() as shards:
            if not self._preload:  # Not on opening, since many commands never search.
                files = [path for shard in shards for path in shard.searched_files()]
                memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
                args = files, int(memory * _MEMORY_SHARE), self._closed
                self._preload = threading.Thread(None, preload, "index-preload", args, daemon=True)
                self._preload.start()
            return shards.lookup.best(row_filter, query, limit)

    @contextmanager
    def _locked(self) -> Iterator[Shards]:
        with self._lock, self._translating_errors():
            if self._closed.is_set():
                raise Unavailable(f"the index in {self._folder.path} is closed")
            self._shards.finish_move()
            yield self._shards

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            with edge_errors():
                yield
        except (ShardError, OSError) as error:
            raise Unavailable(
                f"the index in {self._folder.path} failed ({_one_line(error)}): "
                "check the disk's free space, and if that is not it, run `longtake reindex`"
            ) from error

    def _run_upkeep(self) -> None:
        """Optimise shards as they fill. One that fails stays in use, and is retried on restart."""
        tried: set[Path] = set()
        while shard := self._next_full_shard(tried):
            tried.add(shard.path)
            try:
                with edge_errors():
                    self._optimise(shard)
            except (ShardError, OSError, Unavailable) as error:
                if not self._closed.is_set():
                    log.warning(
                        "index_shard_not_optimised", shard=shard.path.stem, error=str(error)
                    )

    def _next_full_shard(self, tried: set[Path]) -> Shard | None:
        with self._lock:
            while not self._closed.is_set():
                for shard in self._shards.awaiting_optimisation():
                    if shard.path not in tried:
                        return shard
                self._lock.wait()
        return None

    def _optimise(self, shard: Shard) -> None:
        copy = self._folder.scratch_path()
        try:
            with self._lock:
                if self._closed.is_set() or shard not in self._shards:
                    return
                disk_space.require_to_optimise(shard.path)
                self._shards.copy(shard, copy)
                self._optimiser = Optimiser(copy)
            self._optimiser.wait()
            with self._lock:
                self._shards.swap_in_copy()
            log.debug("index_shard_optimised", shard=shard.path.stem)
        finally:
            with self._lock:
                self._optimiser = None
                self._shards.forget_copy()
            self._folder.clear(copy)


def _one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def preload(files: Sequence[Path], max_bytes: int, stopping: threading.Event) -> int:
    """Read files into the page cache, up to about `max_bytes`, and return the bytes read.

    Each search of a large library waits for the disk at hundreds of pages that no earlier one
    touched. Reading them all in order takes less time than a hundred such searches lose.
    """
    done, buffer = 0, bytearray(_READ_BYTES if files else 0)
    for path in files:
        # The file's shard may have been deleted. A search will report any other failure.
        with suppress(OSError), path.open("rb", buffering=0) as file:
            while done < max_bytes and not stopping.is_set() and (size := file.readinto(buffer)):
                done += size
    return done
