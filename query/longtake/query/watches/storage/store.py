"""Stores a library's watches, how far each has checked each stream, and what it had to skip."""

import threading
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from unicodedata import normalize

from pydantic import RootModel

from longtake.core import ranges
from longtake.core.errors import InputError, NotFound
from longtake.core.ranges import Range
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.keys import stream_prefix
from longtake.core.telemetry.logs import log
from longtake.query.schemas.watches import MAX_QUESTION_WATCHES, MAX_WATCHES
from longtake.query.watches.storage.records import Watch, WatchLane, WatchProgress, WatchStart

_Tracks = RootModel[dict[str, WatchProgress]]


class WatchStore:
    """Stores the library's watches. A watch never changes, so each is read only once.

    If `shared`, other processes may add or remove watches, so every use lists the archive again.
    """

    def __init__(self, archive: Archive, *, shared: bool) -> None:
        self._archive = archive
        self._shared = shared
        self._known: dict[str, Watch | None] | None = None
        self._writing = threading.RLock()

    def all(self) -> list[Watch]:
        known = self._read_all() if self._shared or self._known is None else self._known
        return sorted(filter(None, known.values()), key=lambda watch: (watch.created, watch.id))

    def on(self, stream: Stream, lane: WatchLane) -> list[tuple[Watch, WatchStart]]:
        """Return the watches in this lane that apply to a stream, each with its start there."""
        found = ((watch, watch.start_in(stream)) for watch in self.all() if watch.lane == lane)
        return [(watch, start) for watch, start in found if start]

    def find(self, id_or_name: str) -> Watch | None:
        watches, name = self.all(), normalize("NFC", id_or_name)
        found = [w for w in watches if w.id == id_or_name] or [w for w in watches if w.name == name]
        return next(iter(found), None)

    def get(self, id_or_name: str) -> Watch:
        if watch := self.find(id_or_name):
            return watch
        raise NotFound(f"there is no watch {id_or_name[:60]!r}; `longtake watch list` lists them")

    def add(self, watch: Watch) -> None:
        with self._writing:
            self._check_limits(watch)
            self._archive.create(_key(watch.id), watch)
            self._read_all()
            try:
                self._check_limits(watch)  # Another replica may have added one meanwhile.
            except InputError:
                self.remove(watch)
                raise

    def remove(self, watch: Watch) -> None:
        with self._writing:
            self._archive.delete(_key(watch.id))
            self._read_all()

    def _check_limits(self, watch: Watch) -> None:
        others = [other for other in self.all() if other.id != watch.id]
        if any(other.name == watch.name for other in others):
            raise InputError(f"a watch is already named {watch.name!r}; choose another name")
        if len(others) >= MAX_WATCHES:
            raise InputError(f"a library can have {MAX_WATCHES} watches; remove one first")
        questions = sum(other.kind == "question" for other in others)
        if watch.kind == "question" and questions >= MAX_QUESTION_WATCHES:
            raise InputError(
                f"a library can have {MAX_QUESTION_WATCHES} question watches; remove one first"
            )

    def _read_all(self) -> dict[str, Watch | None]:
        # The lock stops a stale listing overwriting a newer one. A shared store lists on each use.
        with nullcontext() if self._shared else self._writing:
            before = self._known or {}
            self._known = known = {
                key: before[key] if key in before else self._read(key)
                for key in self._archive.keys("watches")
            }
        return known

    def _read(self, key: str) -> Watch | None:
        try:
            return self._archive.read(key, Watch)
        except UnreadableRecord:
            cause = f"{key} in the archive is damaged; delete it, and add the watch again"
            log.warning("watch_unreadable", cause=cause)
            return None


def _key(watch_id: str) -> str:
    return f"watches/{watch_id}.json"


class WatchCursor:
    """Reads and saves how far the watches of one lane (thread pool) have checked one stream.

    It is saved after their alerts, so a lost or stale cursor only makes checks run again.
    """

    def __init__(self, archive: Archive, stream: str, lane: WatchLane) -> None:
        self._archive = archive
        self._key = f"{stream_prefix(stream)}/watched/{lane}.json"

    def read(self, watches: list[tuple[Watch, WatchStart]]) -> dict[str, WatchProgress]:
        stored = self._archive.read_result(self._key, _Tracks) if watches else None
        tracks = stored.root if stored else {}
        return {
            watch.id: tracks.get(watch.id) or WatchProgress.fresh(watch, start)
            for watch, start in watches
        }

    def save(self, tracks: dict[str, WatchProgress]) -> None:
        self._archive.replace(self._key, _Tracks(tracks))


_RANGES_REMEMBERED = 64
_CAUSES_REMEMBERED = 4
_STREAMS_LISTED = 20


def record_miss(
    archive: Archive, watch: Watch, stream: str, track: WatchProgress, span: Range, cause: str
) -> None:
    """Record that a watch skipped some footage, in its progress and in its list of streams."""
    if not track.missed:
        archive.create(f"{_prefix(watch)}/{stream}", b"")
    # An endpoint may word each refusal differently.
    if cause not in track.missed and len(track.missed) >= _CAUSES_REMEMBERED:
        cause = "there were other faults, which the log names"
    spans = ranges.add(track.missed.get(cause, []), *span)
    track.missed = {**track.missed, cause: spans[-_RANGES_REMEMBERED:]}


def tracks_with_misses(archive: Archive, watch: Watch) -> Iterator[tuple[str, WatchProgress]]:
    """Yield (stream id, progress) for up to 20 streams in which a watch skipped footage."""
    streams = sorted(key.rpartition("/")[2] for key in archive.keys(_prefix(watch)))
    read = (
        WatchCursor(archive, stream, watch.lane).read([(watch, WatchStart())])[watch.id]
        for stream in streams
    )
    # The cursor of a removed stream has gone with it.
    missing = (pair for pair in zip(streams, read, strict=True) if pair[1].missed)
    return islice(missing, _STREAMS_LISTED)


def delete_misses(archive: Archive, watch: Watch) -> None:
    archive.delete_under(_prefix(watch))


def _prefix(watch: Watch) -> str:
    return f"watch-misses/{watch.id}"
