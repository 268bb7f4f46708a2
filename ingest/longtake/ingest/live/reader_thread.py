"""Reads a live source in its own thread, so that neither cutting nor a stop waits on a read."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from longtake.core.errors import Stopped
from longtake.core.parallel import start_thread
from longtake.core.telemetry.heartbeat import beat
from longtake.ingest.live.connector import Connector
from longtake.ingest.network.connection import SourceConnection, silence_error
from longtake.ingest.sources.container import RawPacket

# Enough for minutes of a broadcast. Past this the reader waits, which a pipe or a playlist allows.
MOST_BYTES_WAITING = 128_000_000
_OVERHEAD_BYTES = 1000
_POLL_SECONDS = 0.1
# FFmpeg's own timeout should come first, since that frees the socket.
_GRACE_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class ReceivedPacket:
    packet: RawPacket
    time: float
    """When the packet arrived, in seconds since the epoch."""
    is_main: bool


class ReaderThread:
    """Opens one connection and queues its packets in the background."""

    def __init__(self, connector: Connector, since: float | None, stop: threading.Event) -> None:
        self.failure: Exception | None = None
        self.has_broken_off = False
        """True if the packets stopped because of an error or a stop, before the source's end."""
        self._name = connector.source.path
        self._stop = stop
        self._closed = threading.Event()
        self._changed = threading.Condition()
        self._waiting: deque[ReceivedPacket | SourceConnection] = deque()
        self._bytes = 0
        self._is_finished = False
        start_thread("source", self._read, connector, since)

    def close(self) -> None:
        self._closed.set()

    def next_connection(self) -> SourceConnection | None:
        """Wait for the first connection, or the one after a change of tracks. None at the end."""
        while not self._stop.is_set():
            if self._wait(lambda: self._waiting or self._is_finished):
                if not self._waiting:
                    return None
                if isinstance(item := self._take(), SourceConnection):
                    return item
        self.failure = Stopped("the stream was stopped")
        return None

    def arrivals(
        self, connection: SourceConnection, on_silence: Callable[[Exception], None] | None
    ) -> Iterator[ReceivedPacket]:
        """Yield packets until the source ends, changes tracks, stops, or fails (see `failure`).

        If nothing arrives for too long, call `on_silence`, or give up if that is None.
        """
        heard_at, silence = time.time(), partial(silence_error, self._name, connection.patience)
        while not self._stop.is_set():
            if self._wait(lambda: self._waiting or self._is_finished):
                if not self._waiting or isinstance(self._waiting[0], SourceConnection):
                    self.has_broken_off = not self._waiting and self.failure is not None
                    return
                arrival, left_at = cast(ReceivedPacket, self._take()), time.time()
                yield arrival
                # Time spent on cutting and storing is not the source's silence.
                heard_at = time.time() - (0 if arrival.is_main else left_at - heard_at)
            if time.time() - heard_at > connection.patience + _GRACE_SECONDS:
                if on_silence is None:
                    break
                on_silence(silence())
        self.failure = Stopped("the stream was stopped") if self._stop.is_set() else silence()
        self.has_broken_off = True

    def _take(self) -> ReceivedPacket | SourceConnection:
        with self._changed:
            item = self._waiting.popleft()
            self._bytes -= _queued_bytes(item)
            self._changed.notify_all()
        return item

    def _wait(self, condition: Callable[[], object]) -> bool:
        beat()
        with self._changed:
            return bool(self._changed.wait_for(condition, _POLL_SECONDS))

    def _read(self, connector: Connector, since: float | None) -> None:
        with ExitStack() as stack:
            try:
                for item in _items_of(stack.enter_context(connector.connect(self._closed, since))):
                    if not self._put(item):
                        break
            except Exception as error:  # noqa: BLE001  The recorder raises or reports it.
                self.failure = self.failure or error
            with self._changed:
                self._is_finished = True
                self._changed.notify_all()
            self._closed.wait()  # The tracks are in use until then.

    def _put(self, item: ReceivedPacket | SourceConnection) -> bool:
        while not self._closed.is_set():
            if self._wait(lambda: self._bytes < MOST_BYTES_WAITING):
                with self._changed:
                    self._waiting.append(item)
                    self._bytes += _queued_bytes(item)
                    self._changed.notify_all()
                return True
        return False


def _items_of(connection: SourceConnection) -> Iterator[ReceivedPacket | SourceConnection]:
    """Yield a connection and then its packets, and the same for each of its successors."""
    while True:
        yield connection
        for packet in connection.packets:
            yield ReceivedPacket(packet, time.time(), packet.stream is connection.tracks.main)
        if not (new := connection.successor()):
            return
        connection = replace(
            connection, tracks=new.tracks, packets=new.packets, successor=new.successor, aired=None
        )


def _queued_bytes(item: ReceivedPacket | SourceConnection) -> int:
    return _OVERHEAD_BYTES + (item.packet.size if isinstance(item, ReceivedPacket) else 0)
