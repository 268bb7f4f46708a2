"""Where each watch has got to in a stream's journal."""

from pydantic import RootModel

from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import stream_prefix
from longtake.query.watches.storage.records import Lane, Start, Track, Watch

_Tracks = RootModel[dict[str, Track]]


class Cursor:
    """Written after the alerts that it stands for. One that is lost or stale costs only time."""

    def __init__(self, archive: Archive, stream: str, lane: Lane) -> None:
        self._archive = archive
        self._key = f"{stream_prefix(stream)}/watched/{lane}.json"

    def read(self, watches: list[tuple[Watch, Start]]) -> dict[str, Track]:
        stored = self._archive.read_result(self._key, _Tracks) if watches else None
        tracks = stored.root if stored else {}
        return {each.id: tracks.get(each.id) or Track.fresh(each, start) for each, start in watches}

    def save(self, tracks: dict[str, Track]) -> None:
        self._archive.replace(self._key, _Tracks(tracks))
