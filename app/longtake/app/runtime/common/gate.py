"""Lets work run side by side, and a suspect alone."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_POLL_SECONDS = 0.1


class Gate:
    """Work that wants to be alone waits for what is running, and what comes later waits for it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._inside = 0
        self._is_claimed = False

    @contextmanager
    def passed(self, *, alone: bool, check: Callable[[], None]) -> Iterator[None]:
        """`check` is called while this waits, and may raise."""
        with self._changed:
            self._wait(lambda: not self._is_claimed, check)
            self._is_claimed = alone
            self._inside += 1
        try:
            with self._changed:
                self._wait(lambda: not alone or self._inside == 1, check)
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._is_claimed &= not alone
                self._changed.notify_all()

    def _wait(self, is_ready: Callable[[], bool], check: Callable[[], None]) -> None:
        while not self._changed.wait_for(is_ready, _POLL_SECONDS):
            check()
