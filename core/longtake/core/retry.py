"""The retry policy: how long to wait before trying again something that failed."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from longtake.core.errors import Unavailable


@dataclass(frozen=True)
class Backoff:
    """Delays, in seconds, that double from `first` until they reach `longest`."""

    first: float
    longest: float
    longest_asked: float = 0
    """The cap on a delay that a server asks for (`Unavailable.delay`). It may exceed `longest`."""

    def after_attempts(self, attempts: int) -> float:
        """Return the delay after this many failed attempts in a row, counting from 1."""
        doublings = min(attempts - 1, 64)  # More would overflow in the end.
        return min(self.first * 2.0**doublings, self.longest)

    def after_seconds(self, seconds: float, error: Exception | None = None) -> float:
        """Return the next delay: the time spent failing so far, within limits, so delays double."""
        asked = error.delay if isinstance(error, Unavailable) else None
        usual = min(max(seconds, self.first), self.longest)
        return max(usual, min(asked or 0, self.longest_asked))


class Retry:
    """Tracks one operation's current run of failures, and gives the delay after each.

    It never sleeps, so it serves threads, event loops and queues alike.
    """

    def __init__(self, backoff: Backoff, clock: Callable[[], float] = time.monotonic) -> None:
        self.backoff = backoff
        self.error: Exception | None = None
        """The latest failure, or None while the operation works."""
        self.since = 0.0
        """When the current run of failures began, as `clock` gave it."""
        self._clock = clock

    def record_failure(self, error: Exception) -> float:
        """Record a failure, and return how many seconds to wait before the next attempt."""
        now = self._clock()
        if self.error is None:
            self.since = now
        self.error = error
        return self.backoff.after_seconds(now - self.since, error)

    def reset(self) -> None:
        """End the run of failures, so that the next one gets the shortest delay."""
        self.error = None
