"""A process's copy of the library's people, in SQLite, which it keeps level with the log."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4
from zlib import crc32

import numpy as np

from longtake.core.errors import Unavailable
from longtake.core.storage.archive import Archive
from longtake.core.vectors import Vector, unpack
from longtake.query.people.store.log import PeopleLog, RowChanges
from longtake.query.people.store.lookup import PrintLookup
from longtake.query.people.store.tables import LOGGED, CommitRow, CounterRow, schema, tracking

T = TypeVar("T")
Row = TypeVar("Row", bound=tuple[Any, ...])

AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL that tests a value against a list, which is given as one parameter."""
# The log is compacted once it has this many changes, and as many as the snapshot would hold.
COMPACT_AFTER = 5000
_COMMITS_KEPT = 64
_SNAPSHOT_PART = 5000
_ROW_TYPES = {table: row for row, table in LOGGED.items()}


class PeopleDatabase:
    """Use it only inside `reading` or `write`, which let one thread in at a time."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.file: Path | None = None
        """Where the copy is kept between runs. Without one, it is in a nameless temporary file."""
        self._log = PeopleLog(archive)
        self._lock = threading.RLock()
        self._depth = 0
        self._is_used = False
        self._connection: sqlite3.Connection | None = None
        self._lookups: dict[str, PrintLookup] = {}
        self._moved: set[tuple[int, str]] = set()
        self._touched: set[tuple[int, str]] = set()

    def is_used(self) -> bool:
        """Say whether the library has ever had people. Until then, nothing needs opening."""
        self._is_used = self._is_used or self._log.exists()
        return self._is_used

    def refresh(self) -> None:
        """Bring an open copy up to date, so that it keeps no print that has been erased."""
        if self._connection:
            with self.reading():
                return

    @contextmanager
    def reading(self, *, may_lag: bool = False) -> Iterator[None]:
        """Bring the copy up to date, and keep it unchanged by other threads.

        With `may_lag`, an open copy is used as it is, which takes no request to the archive.
        """
        with self._lock:
            self._depth += 1
            try:
                if self._depth == 1 and not (may_lag and self._connection):
                    self._catch_up()
                yield
            except sqlite3.DatabaseError as error:
                raise Unavailable(
                    f"the list of people in {self.file or 'the temporary folder'} failed "
                    f"({error}): check the disk's free space, and if that is not it, run "
                    "`longtake reindex`"
                ) from error
            finally:
                self._depth -= 1

    def write(self, change: Callable[[], T]) -> T:
        """Run `change`, and log what it did. It runs again if another process has written first."""
        with self.reading():
            while True:
                position, mark = self._position(), uuid4().hex
                with self._transaction():
                    result = change()
                    if not (changed := self.value("SELECT count(*) FROM changed")):
                        return result
                    self.add_to("unsaved", changed)
                    self.put(commit := CommitRow(position % _COMMITS_KEPT, mark))
                    if is_logged := self._append(position):
                        self.run("UPDATE replica SET position = position + 1")
                    else:
                        self.run("ROLLBACK")
                if not is_logged:
                    self._catch_up()
                # An entry that seemed refused may be ours, if the archive's reply was lost.
                if self.get(CommitRow, commit.id) == commit:
                    self._is_used = True
                    return result

    def purge_soon(self) -> None:
        """Within `write`, ask that what it deletes leave the log too, at the next `compact`."""
        self.add_to("purges asked", 1)

    def compact(self, *, vacuum: bool = False) -> None:
        """Replace the log with a snapshot, if it has grown long or holds what is to be purged.

        The copy's file is then written afresh, as it is in any case with `vacuum`.
        """
        with self.reading():
            asked, unsaved = self.counter("purges asked"), self.counter("unsaved")
            is_long = unsaved >= max(COMPACT_AFTER, self.counter("sightings"))
            is_due = is_long or asked > self.counter("purges done")
            if self.file and (is_due or vacuum):
                self.run("VACUUM")  # `secure_delete` misses what a row leaves behind when it moves.
            if is_due:
                self._log.compact(self._position(), self._snapshot())
                self.write(partial(self._note_compacted, asked))

    def _note_compacted(self, purges: int) -> None:
        self.put(CounterRow("unsaved", 0))
        self.put(CounterRow("purges done", max(purges, self.counter("purges done"))))

    def discard_copy(self) -> None:
        """Delete this process's copy. It is made again from the archive when it is next used."""
        with self._lock:
            self.close()
            for suffix in ("", "-journal") if self.file else ():
                Path(f"{self.file}{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection, self._lookups = None, {}

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        assert self._connection, "it is used inside `reading` or `write`"
        given = [json.dumps(each) if isinstance(each, list) else each for each in parameters]
        return self._connection.execute(sql, given)

    def value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of a query's first row, or None."""
        return next(iter(self.column(sql, *parameters)), None)

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.run(sql, *parameters)]

    def scan(self, kind: type[Row], where: str, *parameters: object) -> Iterator[Row]:
        """Yield a table's rows as they are read. Use `rows` if the table may change meanwhile."""
        found = self.run(f"SELECT * FROM {LOGGED[kind]} WHERE {where}", *parameters)
        return (kind(*row) for row in found)

    def rows(self, kind: type[Row], where: str, *parameters: object) -> list[Row]:
        return list(self.scan(kind, where, *parameters))

    def first(self, kind: type[Row], where: str, *parameters: object) -> Row | None:
        return next(iter(self.rows(kind, f"{where} LIMIT 1", *parameters)), None)

    def get(self, kind: type[Row], key: object) -> Row | None:
        return self.first(kind, "id = ?", key)

    def put(self, row: tuple[Any, ...]) -> None:
        if self.get(type(row), row[0]) != row:
            self.run(_upsert(type(row)), *row)

    def delete(self, kind: type[Row], where: str, *parameters: object) -> None:
        self.run(f"DELETE FROM {LOGGED[kind]} WHERE {where}", *parameters)

    def counter(self, name: str) -> int:
        return row.value if (row := self.get(CounterRow, name)) else 0

    def add_to(self, name: str, amount: int) -> int:
        self.put(row := CounterRow(name, self.counter(name) + amount))
        return row.value

    def new_id(self, kind: type[Row]) -> int:
        """Return an id that no row of a table has ever had."""
        return self.add_to(f"last of {LOGGED[kind]}", 1)

    def nearest(self, space: str, query: Vector, limit: int) -> list[int]:
        """Return the clusters whose centres are nearest to a print, among one model's."""
        self._update_lookups()
        if space not in self._lookups:
            sql = "SELECT cluster, vector FROM centres WHERE space = ?"
            clusters, packed = list(zip(*self.run(sql, space), strict=True)) or ((), ())
            vectors = np.reshape(unpack(b"".join(packed)), (len(clusters), len(query)))
            self._lookups[space] = PrintLookup(clusters, vectors)
        return self._lookups[space].nearest(query, limit)

    def _update_lookups(self) -> None:
        for cluster, space in self._moved:
            if lookup := self._lookups.get(space):
                sql = "SELECT vector FROM centres WHERE cluster = ? AND space = ?"
                if packed := self.value(sql, cluster, space):
                    lookup.put(cluster, unpack(packed))
                else:
                    lookup.discard(cluster)
        self._moved.clear()

    def _note_centre(self, cluster: int, space: str) -> None:
        self._moved.add((cluster, space))
        self._touched.add((cluster, space))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        assert self._connection
        self.run("BEGIN")
        try:
            with self._connection:
                yield
                self.run("DELETE FROM changed")
        finally:
            # A rollback puts centres back, and no trigger says so.
            self._moved, self._touched = self._moved | self._touched, set()
            self._update_lookups()

    def _position(self) -> int:
        return int(self.value("SELECT position FROM replica"))

    def _append(self, position: int) -> bool:
        changes = RowChanges()
        for table in self.column("SELECT DISTINCT name FROM changed"):
            keys = self.column("SELECT id FROM changed WHERE name = ?", table)
            if rows := self.rows(_ROW_TYPES[table], f"id {AMONG}", keys):
                changes.written[table] = [row._asdict() for row in rows]
            if gone := set(keys) - {row.id for row in rows}:
                changes.deleted[table] = sorted(gone)
        if not self._log.append(position, changes):
            return False
        if self._log.start() > position:  # The number may have been free only for being deleted.
            self._log.withdraw(position)
            return False
        return True

    def _catch_up(self) -> None:
        if not self._connection:
            self._open()
        while True:
            position = self._position()
            entries = list(takewhile(bool, map(self._log.at, count(position))))
            # Read last, since only then can the entries be trusted.
            if (start := self._log.start()) > position:
                self._load_snapshot(start)
                continue
            if entries:
                with self._transaction():
                    self._apply(filter(None, entries), position + len(entries))
            return

    def _load_snapshot(self, position: int) -> None:
        if parts := self._log.snapshot(position):
            with self._transaction():
                self._apply(parts, position)
                for row, table in LOGGED.items():
                    self.delete(row, "id NOT IN (SELECT id FROM changed WHERE name = ?)", table)

    def _apply(self, entries: Iterable[RowChanges], position: int) -> None:
        assert self._connection
        for changes in entries:
            for table, keys in changes.deleted.items():
                self.delete(_ROW_TYPES[table], f"id {AMONG}", keys)
            for table, rows in changes.written.items():
                kind = _ROW_TYPES[table]
                self._connection.executemany(_upsert(kind), (kind(**row) for row in rows))
        self.run("UPDATE replica SET position = ?", position)

    def _snapshot(self) -> Iterator[RowChanges]:
        for kind, table in LOGGED.items():
            found = self.run(f"SELECT * FROM {table}")
            while rows := found.fetchmany(_SNAPSHOT_PART):
                yield RowChanges(written={table: [kind(*row)._asdict() for row in rows]})

    def _open(self) -> None:
        """Open the copy, or start a new one if it has another layout or is of another log."""
        layout = crc32(schema().encode()) >> 1
        try:
            self._connect()
            if self.value("PRAGMA user_version") != layout or not self._is_of_this_log():
                self.discard_copy()
                self._connect().executescript(
                    f"BEGIN; {schema()} PRAGMA user_version = {layout}; COMMIT;"
                )
            self._connect().executescript(tracking())
        except BaseException:
            self.close()
            raise

    def _connect(self) -> sqlite3.Connection:
        if not self._connection:
            self._connection = sqlite3.connect(
                self.file or "", isolation_level=None, check_same_thread=False
            )
            self._connection.create_function("centre_moved", 2, self._note_centre)
            # Deleted prints and names are overwritten with zeros.
            self.run("PRAGMA secure_delete = ON")
        return self._connection

    def _is_of_this_log(self) -> bool:
        if (position := self._position()) <= self._log.start():
            return True
        last, ours = self._log.at(position - 1), self.get(CommitRow, (position - 1) % _COMMITS_KEPT)
        return bool(last and ours and last.written["commits"] == [ours._asdict()])


def _upsert(kind: Any) -> str:
    values = ", ".join("?" * len(kind._fields))
    updates = ", ".join(f"{name} = excluded.{name}" for name in kind._fields[1:])
    return f"INSERT INTO {LOGGED[kind]} VALUES ({values}) ON CONFLICT DO UPDATE SET {updates}"


_databases: dict[Archive, PeopleDatabase] = {}


def people_database(archive: Archive) -> PeopleDatabase:
    """Return this process's one copy of an archive's people. It is opened when it is first read."""
    return _databases.get(archive) or _databases.setdefault(archive, PeopleDatabase(archive))


def close_people_database(archive: Archive) -> None:
    if database := _databases.pop(archive, None):
        database.file = None  # A late thread must not open what another process may now have.
        database.close()
