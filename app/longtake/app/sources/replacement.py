"""Copies a stream's entity edits, alerts and watch state to the stream that replaces it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from longtake.core.index import Index
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog, successor_id
from longtake.core.storage.keys import alerts_prefix
from longtake.core.storage.recording import ClipSource
from longtake.query.entities.editing import carry_edits
from longtake.query.watches.storage.alerts import AlertKey, AlertLog
from longtake.query.watches.storage.cursors import WatchCursor
from longtake.query.watches.storage.records import WatchLane, WatchProgress, WatchStart
from longtake.query.watches.storage.store import WatchStore


@contextmanager
def preparing_replacement(
    archive: Archive, clips: ClipSource, index: Index, old: Stream
) -> Iterator[None]:
    """Copy them to the new stream, which the block must then start."""
    catalog, new_id = Catalog(archive), successor_id(old)
    try:
        carry_edits(archive, clips, index, old, new_id)
        _copy_alerts(archive, old, new_id)
        _copy_watch_events(archive, old, new_id)
        yield
    except Exception:
        if all(stream.id != new_id for stream in catalog.streams()):
            catalog.erase_alerts(new_id)  # Or each would be listed twice.
        raise


def _copy_alerts(archive: Archive, old: Stream, new_id: str) -> None:
    log, prefix = AlertLog(archive), alerts_prefix(old.id)
    for key in archive.keys(prefix):
        place = key.removeprefix(prefix).removesuffix(".json").replace("/", "")
        millisecond, _, watch = place.partition("-")
        if key.endswith(".json") and (alert := log.get(AlertKey(old.id, millisecond, watch))):
            log.add(AlertKey(new_id, millisecond, watch), alert)


def _copy_watch_events(archive: Archive, old: Stream, new_id: str) -> None:
    """Rewind each watch, but keep the events that it has alerted on, so none alerts twice."""
    for lane in get_args(WatchLane):
        watches = WatchStore(archive, shared=True).on(old, lane)
        tracks = WatchCursor(archive, old.id, lane).read(watches)
        fresh = {watch.id: WatchProgress.fresh(watch, WatchStart()) for watch, _ in watches}
        for watch_id, track in fresh.items():
            track.events = tracks[watch_id].events
        if fresh:
            WatchCursor(archive, new_id, lane).save(fresh)
