"""Stores how far each watch has got in a stream's journal, and which footage it had to skip."""

from collections.abc import Iterator
from itertools import islice

from pydantic import RootModel

from longtake.core import ranges
from longtake.core.ranges import Range
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import stream_prefix
from longtake.query.watches.storage.records import Watch, WatchLane, WatchProgress, WatchStart

_Tracks = RootModel[dict[str, WatchProgress]]


class WatchCursor:
    """The stored progress of one lane's watches in one stream.

    It is saved after the alerts that it covers, so one that is lost or stale costs only time.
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
    """Add skipped footage to a track, and list its stream among those with misses."""
    if not track.missed:
        archive.create(f"{_prefix(watch)}/{stream}", b"")
    # An endpoint may word each refusal differently.
    if cause not in track.missed and len(track.missed) >= _CAUSES_REMEMBERED:
        cause = "there were other faults, which the log names"
    spans = ranges.add(track.missed.get(cause, []), *span)
    track.missed = {**track.missed, cause: spans[-_RANGES_REMEMBERED:]}


def tracks_with_misses(archive: Archive, watch: Watch) -> Iterator[tuple[str, WatchProgress]]:
    """Yield the ids of up to 20 streams in which a watch skipped footage, each with its track."""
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
