"""The first request to a web source, which says what it is and may go on to carry its footage.

Some servers answer only once, so a feed that has been looked at is held for its recording.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing

from longtake.core.schema.streams import Address
from longtake.ingest.network.web import Web

# Recording starts at once, unless the stream is refused or another process records it.
HOLD_SECONDS = 5.0

_held: dict[str, "Call"] = {}
_lock = threading.Lock()


class Call:
    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        with ExitStack() as opened:
            self.web = opened.enter_context(closing(Web(address, timeout)))
            self._rest = opened.enter_context(closing(self.web.chunks()))
            self.head = next(self._rest, b"")
            self._opened = opened.pop_all()
        self._previewed = [self.head]

    def preview(self) -> Iterator[bytes]:
        """Yield the content without using it up."""
        yield self.head
        for chunk in self._rest:
            self._previewed.append(chunk)
            yield chunk

    def content(self) -> Iterator[bytes]:
        while self._previewed:
            yield self._previewed.pop(0)
        yield from self._rest

    def hang_up(self) -> None:
        """`web` can still make other requests."""
        self._rest.close()

    def close(self) -> None:
        self._opened.close()

    def hold(self) -> None:
        """Keep it for `call_to`, or close it if that is not asked in time."""
        key = self._address.model_dump_json()

        def give_up() -> None:
            with _lock:
                if _held.get(key) is self:
                    _held.pop(key).close()

        with _lock:
            if earlier := _held.get(key):
                earlier.close()
            _held[key] = self
        timer = threading.Timer(HOLD_SECONDS, give_up)
        timer.daemon = True
        timer.start()


def call_to(address: Address, timeout: float) -> Call:
    """A held call serves only the same URL, headers and allowed hosts."""
    with _lock:
        held = _held.pop(address.model_dump_json(), None)
    return held or Call(address, timeout)
