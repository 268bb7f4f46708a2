"""Where each watch has got to in a stream's journal."""

from collections.abc import Iterator
from itertools import islice

from pydantic import RootModel

from longtake.core import ranges
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import stream_prefix
from longtake.query.watches.storage.records import Watch, WatchLane, WatchProgress, WatchStart

_Tracks = RootModel[dict[str, WatchProgress]]


class WatchCursor:
    """Written after the alerts that it stands for. One that is lost or stale costs only time."""

    def __init__(self, archive: Archive, stream: str, lane: WatchLane) -> None:
        self._archive = archive
        self._key = f"{stream_prefix(stream)}/watched/{lane}.json"

    def read(self, watches: list[tuple[Watch, WatchStart]]) -> dict[str, WatchProgress]:
        stored = self._archive.read_result(self._key, _Tracks) if watches else None
        tracks = stored.root if stored else {}
        return {
            each.id: tracks.get(each.id) or WatchProgress.fresh(each, start)
            for each, start in watches
        }

    def save(self, tracks: dict[str, WatchProgress]) -> None:
        self._archive.replace(self._key, _Tracks(tracks))


_RANGES_REMEMBERED = 64
_CAUSES_REMEMBERED = 4
_STREAMS_LISTED = 20


def note(
    archive: Archive,
    watch: Watch,
    stream: str,
    track: WatchProgress,
    span: ranges.Range,
    cause: str,
) -> None:
    if not track.missed:
        archive.create(f"{_prefix(watch)}/{stream}", b"")
    # An endpoint may word each refusal differently.
    if cause not in track.missed and len(track.missed) >= _CAUSES_REMEMBERED:
        cause = "there were other faults, which the log names"
    spans = ranges.add(track.missed.get(cause, []), *span)
    track.missed = {**track.missed, cause: spans[-_RANGES_REMEMBERED:]}


def tracks(archive: Archive, watch: Watch) -> Iterator[tuple[str, WatchProgress]]:
    """Yield the ids of some of those streams, each with the watch's track."""
    streams = sorted(key.rpartition("/")[2] for key in archive.keys(_prefix(watch)))
    read = (
        WatchCursor(archive, each, watch.lane).read([(watch, WatchStart())])[watch.id]
        for each in streams
    )
    # The cursor of a removed stream has gone with it.
    missing = (each for each in zip(streams, read, strict=True) if each[1].missed)
    return islice(missing, _STREAMS_LISTED)


def forget(archive: Archive, watch: Watch) -> None:
    archive.delete_under(_prefix(watch))


def _prefix(watch: Watch) -> str:
    return f"watch-misses/{watch.id}"
