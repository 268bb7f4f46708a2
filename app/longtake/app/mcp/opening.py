"""Opens the library only while it is needed, since one process at a time can have its folder."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from longtake.app.client.library import Library
from longtake.app.resources.home import Home

IDLE_SECONDS = 60
_POLL_SECONDS = 0.5


class IdleClosingLibrary:
    """Opens the library on demand. Closes it when idle, or between calls if `serve` is waiting."""

    def __init__(self, open_library: Callable[[], Library], home: Home) -> None:
        self._open_library = open_library
        self._home = home
        self._library: Library | None = None
        self._users = 0
        self._last_used = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self) -> Iterator[Library]:
        with self._lock:
            if self._library is None:
                self._library = self._open_library()
                threading.Thread(target=self._close_when_idle, daemon=True).start()
            library = self._library
            self._users += 1
        try:
            yield library
        finally:
            with self._lock:
                self._users -= 1
                self._last_used = time.monotonic()

    def close_if_unused(self) -> bool:
        """Close the library unless a call is using it, and say whether it is now closed."""
        with self._lock:
            if self._library and not self._users:
                library, self._library = self._library, None
                library.close()
            return self._library is None

    def _close_when_idle(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            is_idle = time.monotonic() - self._last_used > IDLE_SECONDS
            if (is_idle or self._home.is_asked_for()) and self.close_if_unused():
                return
