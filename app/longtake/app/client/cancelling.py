"""Lets one thread cancel the requests that another is waiting for, by hanging up on the API."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import httpx2

from longtake.core.errors import LongtakeError

_current: ContextVar["Cancellation | None"] = ContextVar("cancellation", default=None)


class Cancellation:
    """The connections that one piece of work has opened."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            while self._sockets:
                # Closing alone would not wake a thread that is reading. The peer may have gone.
                with self._sockets.pop() as connection, suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            with self._lock:
                # A copy, since TLS takes over the original.
                self._sockets.append(details["return_value"].get_extra_info("socket").dup())
            if self.is_cancelled:
                self.cancel()


@contextmanager
def cancellable() -> Iterator[Cancellation]:
    """Yield what cancels the requests that are made in this context. Leaving cancels them too."""
    token = _current.set(cancellation := Cancellation())
    try:
        yield cancellation
    finally:
        cancellation.cancel()
        _current.reset(token)


def raise_if_cancelled() -> None:
    if (cancellation := _current.get()) and cancellation.is_cancelled:
        raise LongtakeError("the call was cancelled")


def make_cancellable(request: httpx2.Request) -> None:
    """Give a request a connection of its own, if it is made in a `cancellable` context."""
    raise_if_cancelled()
    if cancellation := _current.get():
        request.headers["Connection"] = "close"
        request.extensions["trace"] = cancellation.trace
