"""Takes sightings out of the people, when their stream is removed or replaced, or they expire."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from longtake.core.schema.sightings import PersonSighting, VoiceSighting
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import stream_prefix
from longtake.core.storage.prints import PrintStore
from longtake.query.people.linking import carrying
from longtake.query.people.store import sightings
from longtake.query.people.store.database import AMONG, COMPACT_AFTER, PeopleDatabase
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.prints import StoredPhoto
from longtake.query.people.store.tables import (
    PHOTOS,
    ClaimRow,
    SightingRow,
    StreamRow,
    SuggestionRow,
)

# Readers wait for a write, so a large one is made in parts.
_ROWS_AT_ONCE = 1000
_ERASED_AT_ONCE = 100


def stream_row(db: PeopleDatabase, stream_id: str) -> StreamRow | None:
    return db.first(StreamRow, "stream = ?", stream_id)


def drop_stream(db: PeopleDatabase, stream_id: str) -> None:
    """Take a removed stream out of the people."""

    def drop() -> bool:
        if not (row := stream_row(db, stream_id)):
            return False
        _purge_if_named(db, row.id)
        if discard_some(db, "stream = ?", row.id):
            return True
        _drop_names(db, row.id)
        db.delete(StreamRow, "id = ?", row.id)
        db.add_to("unsaved", COMPACT_AFTER)
        return False

    _erase_in_parts(db, stream_id, drop)


def clear_stream(db: PeopleDatabase, stream_id: str) -> None:
    """Take out all of a stream whose prints were erased."""
    _erase_in_parts(db, stream_id, partial(clear_some, db, stream_id))


def _erase_in_parts(db: PeopleDatabase, stream_id: str, erase_some: Callable[[], bool]) -> None:
    if not db.is_used():
        return
    with db.reading():
        is_known = bool(stream_row(db, stream_id))
    while db.write(erase_some):
        pass
    db.compact(vacuum=is_known)


def clear_some(db: PeopleDatabase, stream_id: str) -> bool:
    """Take out some of a stream whose prints were erased, and say whether more is left.

    The places of forgotten people stay, in case it is recognised again.
    """
    if not (row := stream_row(db, stream_id)):
        return False
    _purge_if_named(db, row.id)
    if discard_some(db, "stream = ? AND (cluster OR NOT is_pinned)", row.id):
        return True
    db.run("UPDATE sightings SET is_live = 0 WHERE stream = ? AND is_live", row.id)
    _drop_names(db, row.id)
    return False


def _purge_if_named(db: PeopleDatabase, stream: int) -> None:
    if db.first(ClaimRow, "stream = ?", stream) or db.first(SuggestionRow, "stream = ?", stream):
        db.purge_soon()


def _drop_names(db: PeopleDatabase, stream: int) -> None:
    db.delete(SuggestionRow, "stream = ?", stream)
    named = db.column("SELECT DISTINCT cluster FROM claims WHERE stream = ?", stream)
    db.delete(ClaimRow, "stream = ?", stream)
    PeopleGraph(db).settle(named)


def discard_some(db: PeopleDatabase, where: str, *parameters: object) -> bool:
    """Delete some of the sightings that match, and say whether more may."""
    return _change_some(db, partial(sightings.discard, db), where, *parameters)


def hand_over(db: PeopleDatabase, old_id: str, new_id: str) -> None:
    """Give a replaced stream's places to its successor, whose sightings will inherit from them."""

    def move() -> bool:
        if not (row := stream_row(db, old_id)) or stream_row(db, new_id):
            return False
        if _change_some(db, partial(carrying.retire, db), "stream = ? AND is_live", row.id):
            return True
        _drop_names(db, row.id)
        db.put(StreamRow(row.id, new_id, row.name))
        return False

    while db.write(move):
        pass


def drop_missing_streams(db: PeopleDatabase) -> None:
    """Finish the removals and replacements that a crash cut short."""
    with db.reading():
        known = db.column("SELECT stream FROM streams")
    # Listed last, since a stream is in the catalog before it is here.
    streams = Catalog(db.archive).streams()
    successors = {stream.source.replaces: stream.id for stream in streams}
    for gone in set(known) - {stream.id for stream in streams}:
        if successor := successors.get(gone):
            hand_over(db, gone, successor)
        drop_stream(db, gone)


def erase_marked_prints(db: PeopleDatabase) -> None:
    """Erase the prints of the sightings that are marked for it, and only then the marks."""
    marked = "to_erase ORDER BY stream, start LIMIT ?"
    while True:
        with db.reading():
            rows = db.rows(SightingRow, marked, _ERASED_AT_ONCE)
            streams = {row.stream: db.get(StreamRow, row.stream) for row in rows}
        if not rows:
            return
        for number, group in groupby(rows, key=lambda row: row.stream):
            if number == PHOTOS:
                for row in group:
                    StoredPhoto(db.archive, row.face.id).erase()
            elif stream := streams[number]:
                PrintStore(db.archive, stream.stream).erase([_place(row) for row in group])
                if Catalog(db.archive).is_removed(stream.stream):
                    db.archive.delete_under(stream_prefix(stream.stream))
        db.write(partial(_unmark, db, [row.id for row in rows]))


def _place(row: SightingRow) -> PersonSighting:
    whole = row.sighting
    if isinstance(whole, VoiceSighting) and row.ranges != whole.turns:
        return whole.model_copy(update={"turns": row.ranges, "id": f"{whole.id}-{row.id}"})
    return whole


def _unmark(db: PeopleDatabase, ids: list[int]) -> None:
    sightings.discard(db, db.rows(SightingRow, f"id {AMONG} AND stream = ?", ids, PHOTOS))
    db.run(f"UPDATE sightings SET to_erase = 0 WHERE id {AMONG}", ids)


def _change_some(
    db: PeopleDatabase, change: Callable[[list[SightingRow]], None], where: str, *parameters: object
) -> bool:
    if rows := db.rows(SightingRow, f"{where} LIMIT {_ROWS_AT_ONCE}", *parameters):
        change(rows)
        PeopleGraph(db).after_loss(row.cluster for row in rows)
    return len(rows) == _ROWS_AT_ONCE
