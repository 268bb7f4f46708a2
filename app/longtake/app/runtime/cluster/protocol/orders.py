"""Stores orders, which say which streams are to be indexed, and the workers' status notes.

Orders are only ever created and deleted, so one that is placed while a stream finishes is not lost.
"""

import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from longtake.core.schema.base import Record
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Stream
from longtake.core.stage_fields import omitted
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.keys import stream_prefix
from longtake.core.telemetry.logs import log
from longtake.query.schemas.streams import State

_ORDERS = "orders"
_ORDER, _RETRY = ".json", ".retry"

NoteAuthor = Literal["ingest", "reduce"]


class Order(Record):
    """A stored request to index a stream, or to finish a stopped live one. Ids sort by time."""

    id: str
    placed: datetime
    stream: Stream
    plan: Plan
    stopped: bool = False
    """Whether a live stream was stopped: recording ends, and only SCAN, HEAR and READ finish."""
    only_people: bool = omitted(False)
    """Whether only FACE and VOICE are to run, and the source is not to be read."""

    @property
    def records(self) -> bool:
        return not (self.stopped or self.only_people)


class StatusNote(Record):
    """A worker's note of why a stream has failed or is delayed. It applies to one order."""

    order: str
    state: State
    cause: str


@dataclass(frozen=True)
class OpenOrders:
    """A stream's orders that are not yet completed. Workers follow the latest."""

    latest: Order
    since: datetime
    """When the oldest of the open orders was placed."""
    order_keys: tuple[str, ...]
    retry_keys: tuple[str, ...]
    """Archive keys that ask the reducer to redo failed ranges. Deleted once it has begun to."""


class OrderStore:
    """Reads and writes every stream's orders and status notes in the archive."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def place(
        self,
        stream: Stream,
        plan: Plan,
        *,
        stopped: bool = False,
        only_people: bool = False,
        retries: bool = True,
    ) -> None:
        before = self.of(stream.id)
        # The clocks of two API replicas may disagree.
        stamp = max(time.time_ns(), int(before.latest.id.partition("-")[0]) + 1 if before else 0)
        order_id = f"{stamp:020d}-{uuid4().hex[:8]}"
        placed = datetime.now(UTC)
        order = Order(
            id=order_id,
            placed=placed,
            stream=stream,
            plan=plan,
            stopped=stopped,
            only_people=only_people,
        )
        self.clear_notes(stream.id)
        if retries and not stopped:
            self._archive.create(f"{_ORDERS}/{stream.id}/{order_id}{_RETRY}", b"")
        self._archive.create(f"{_ORDERS}/{stream.id}/{order_id}{_ORDER}", order)

    def cancel(self, stream_id: str) -> None:
        self._archive.delete_under(f"{_ORDERS}/{stream_id}")
        self.clear_notes(stream_id)

    def mark_retried(self, orders: OpenOrders) -> None:
        for key in orders.retry_keys:
            self._archive.delete(key)

    def close(self, orders: OpenOrders) -> None:
        """Delete these orders, oldest first, so that no earlier one comes back into force."""
        for key in orders.order_keys:
            self._archive.delete(key)

    def all(self) -> dict[str, OpenOrders]:
        return self._under(_ORDERS)

    def of(self, stream_id: str) -> OpenOrders | None:
        return self._under(f"{_ORDERS}/{stream_id}").get(stream_id)

    def note(self, stream_id: str, writer: NoteAuthor) -> StatusNote | None:
        return self._archive.read_result(_note_key(stream_id, writer), StatusNote)

    def says(self, order: Order, writer: NoteAuthor, state: State) -> bool:
        """Say whether `writer`'s status note gives this state for this order."""
        note = self.note(order.stream.id, writer)
        return note is not None and (note.order, note.state) == (order.id, state)

    def set_note(self, stream_id: str, writer: NoteAuthor, note: StatusNote | None) -> None:
        if note:
            self._archive.replace(_note_key(stream_id, writer), note)
        else:
            self._archive.delete(_note_key(stream_id, writer))

    def fail(self, stream_id: str, cause: str) -> None:
        """Mark a stream with no open order as failed. Placing an order clears the mark."""
        self.set_note(stream_id, "reduce", StatusNote(order="", state="failed", cause=cause))

    def clear_notes(self, stream_id: str) -> None:
        self._archive.delete_under(f"{stream_prefix(stream_id)}/notes")

    def _under(self, prefix: str) -> dict[str, OpenOrders]:
        keys: dict[str, list[str]] = defaultdict(list)
        for key in sorted(self._archive.keys(prefix)):
            keys[key.split("/")[1]].append(key)
        return {stream: orders for stream in keys if (orders := self._open_orders(keys[stream]))}

    def _open_orders(self, keys: list[str]) -> OpenOrders | None:
        if not (order_keys := tuple(key for key in keys if key.endswith(_ORDER))):
            return None
        first, last = self._read(order_keys[0]), self._read(order_keys[-1])
        if last is None:
            return None
        # A retry key is written before its order, and counts once that is there.
        retries = (key for key in keys if key.replace(_RETRY, _ORDER) in order_keys)
        retry_keys = tuple(key for key in retries if key.endswith(_RETRY))
        return OpenOrders(last, (first or last).placed, order_keys, retry_keys)

    def _read(self, key: str) -> Order | None:
        try:
            return self._archive.read_immutable(key, Order)
        except UnreadableRecord as error:
            log.warning("stream_unreadable", cause=str(error))
            return None


class NoteWriter:
    """Stores one role's status note for one stream, skipping writes that would change nothing."""

    def __init__(self, store: OrderStore, stream_id: str, writer: NoteAuthor) -> None:
        self._store = store
        self._stream_id = stream_id
        self._writer = writer
        self._written: list[StatusNote | None] = []

    def write(self, order: str, status: tuple[State, str] | None) -> None:
        """Store `status`, a state and its cause, as the note. None deletes the note."""
        note = StatusNote(order=order, state=status[0], cause=status[1]) if status else None
        if self._written != [note]:
            self._store.set_note(self._stream_id, self._writer, note)
            self._written = [note]


def _note_key(stream_id: str, writer: NoteAuthor) -> str:
    return f"{stream_prefix(stream_id)}/notes/{writer}.json"
