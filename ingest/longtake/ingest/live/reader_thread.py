"""Reads a source in a thread of its own, so that neither cutting nor a stop waits on the other."""

import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, cast

import av

from longtake.core.errors import Stopped
from longtake.core.telemetry.heartbeat import beat
from longtake.ingest.live.connector import Connector
from longtake.ingest.network.connection import SourceConnection, silence_error

# Minutes of a broadcast. Past this the reader waits, which a pipe or a playlist allows.
MOST_BYTES_WAITING = 128_000_000
_OVERHEAD_BYTES = 1000
_POLL_SECONDS = 0.1
# FFmpeg's own timeout should come first, since that frees the socket.
_GRACE_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class ReceivedPacket:
    packet: "av.Packet[Any]"
    time: float
    """Seconds since the epoch."""
    is_main: bool


class ReaderThread:
    """One connection. Use it in a `with` block."""

    def __init__(self, dialler: Connector, since: float | None, stop: threading.Event) -> None:
        self.failure: Exception | None = None
        self.has_broken_off = False
        """The arrivals have ended short of the source's own end."""
        self._name = dialler.source.path
        self._stop = stop
        self._closed = threading.Event()
        self._changed = threading.Condition()
        self._waiting: deque[ReceivedPacket | SourceConnection] = deque()
        self._bytes = 0
        self._is_dry = False
        arguments = (self._read, dialler, since)
        threading.Thread(
            target=contextvars.copy_context().run, args=arguments, name="source", daemon=True
        ).start()

    def __enter__(self) -> "ReaderThread":
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def next_link(self) -> SourceConnection | None:
        """Return None when there are no more, with any cause in `failure`."""
        while not self._stop.is_set():
            if self._wait(lambda: self._waiting or self._is_dry):
                if not self._waiting:
                    return None
                if isinstance(item := self._take(), SourceConnection):
                    return item
        self.failure = Stopped("the stream was stopped")
        return None

    def arrivals(
        self, link: SourceConnection, on_silence: Callable[[Exception], None] | None
    ) -> Iterator[ReceivedPacket]:
        """End quietly, leaving any cause in `failure`. With no `on_silence`, silence ends it."""
        heard_at = time.time()
        while not self._stop.is_set():
            if self._wait(lambda: self._waiting or self._is_dry):
                if not self._waiting or isinstance(self._waiting[0], SourceConnection):
                    self.has_broken_off = not self._waiting and self.failure is not None
                    return
                arrival, left_at = cast(ReceivedPacket, self._take()), time.time()
                yield arrival
                # Time spent on cutting and storing is not the source's silence.
                heard_at = time.time() - (0 if arrival.is_main else left_at - heard_at)
            if time.time() - heard_at > link.patience + _GRACE_SECONDS:
                if on_silence is None:
                    break
                on_silence(silence_error(self._name, link.patience))
        stopped = Stopped("the stream was stopped")
        self.failure = stopped if self._stop.is_set() else silence_error(self._name, link.patience)
        self.has_broken_off = True

    def _take(self) -> ReceivedPacket | SourceConnection:
        with self._changed:
            item = self._waiting.popleft()
            self._bytes -= _weight(item)
            self._changed.notify_all()
        return item

    def _wait(self, condition: Callable[[], object]) -> bool:
        beat()
        with self._changed:
            return bool(self._changed.wait_for(condition, _POLL_SECONDS))

    def _read(self, dialler: Connector, since: float | None) -> None:
        with ExitStack() as stack:
            try:
                for item in _flow(stack.enter_context(dialler.connect(self._closed, since))):
                    if not self._put(item):
                        break
            except Exception as error:  # noqa: BLE001  Whoever cuts raises or reports it.
                self.failure = self.failure or error
            self._run_dry()
            self._closed.wait()  # The tracks are in use until then.

    def _put(self, item: ReceivedPacket | SourceConnection) -> bool:
        while not self._closed.is_set():
            if self._wait(lambda: self._bytes < MOST_BYTES_WAITING):
                with self._changed:
                    self._waiting.append(item)
                    self._bytes += _weight(item)
                    self._changed.notify_all()
                return True
        return False

    def _run_dry(self) -> None:
        with self._changed:
            self._is_dry = True
            self._changed.notify_all()


def _flow(link: SourceConnection) -> Iterator[ReceivedPacket | SourceConnection]:
    while True:
        yield link
        for packet in link.packets:
            yield ReceivedPacket(packet, time.time(), packet.stream is link.main)
        if not (new := link.successor()):
            return
        link = replace(
            link,
            video=new.video,
            audio=new.audio,
            text=new.text,
            other_audio=new.other_audio,
            notes=new.notes,
            packets=new.packets,
            successor=new.successor,
            aired=None,
        )


def _weight(item: ReceivedPacket | SourceConnection) -> int:
    return _OVERHEAD_BYTES + (item.packet.size if isinstance(item, ReceivedPacket) else 0)
