"""Tells a thread that works, or waits out an outage, from one that has hung.

Every call to a server has a timeout, so a thread that keeps trying keeps beating.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_beats: dict[threading.Thread, float] = {}


@contextmanager
def monitored() -> Iterator[None]:
    """Expect beats from this thread until the block ends."""
    _beats[threading.current_thread()] = time.monotonic()
    try:
        yield
    finally:
        del _beats[threading.current_thread()]


def beat() -> None:
    if (thread := threading.current_thread()) in _beats:
        _beats[thread] = time.monotonic()


def stalled_threads(seconds: float) -> list[str]:
    """Name the watched threads that have been silent for this long."""
    now = time.monotonic()
    return [thread.name for thread, last in _beats.copy().items() if now - last > seconds]
