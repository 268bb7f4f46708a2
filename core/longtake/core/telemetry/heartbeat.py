"""Thread heartbeats, by which a health check finds a thread that has hung.

Every call to a server has a timeout, so a thread that keeps retrying in an outage keeps beating.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_beats: dict[threading.Thread, float] = {}


@contextmanager
def monitored() -> Iterator[None]:
    """Track this thread's heartbeats until the block ends."""
    _beats[threading.current_thread()] = time.monotonic()
    try:
        yield
    finally:
        del _beats[threading.current_thread()]


def beat() -> None:
    if (thread := threading.current_thread()) in _beats:
        _beats[thread] = time.monotonic()


def stalled_threads(seconds: float) -> list[str]:
    """Return the names of the monitored threads that have had no heartbeat for this long."""
    now = time.monotonic()
    return [thread.name for thread, last in _beats.copy().items() if now - last > seconds]
