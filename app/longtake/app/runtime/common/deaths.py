"""Counts the processes that died while reading a source, so that it cannot kill them for ever."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

from longtake.core.errors import BadMedia, Stopped
from longtake.core.telemetry.heartbeat import beat
from longtake.indexer.worker import MAX_ATTEMPTS

_POLL_SECONDS = 0.1


class IsolationLock:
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


# A live source that has been read for this long is not what killed the last process.
SURVIVAL_SECONDS = 30.0


class Marks(Protocol):
    """One piece of work's. A process leaves a mark while it works, and a dead one's stays."""

    def deaths(self) -> int: ...

    def mark(self) -> None: ...

    def unmark(self) -> None: ...

    def clear(self) -> None:
        """Forget the deaths."""


class IngestGuard:
    """Only deaths with no new clip between them count. The last try runs alone at first."""

    def __init__(
        self, marks: Marks, gate: IsolationLock, stop: threading.Event, *, live: bool
    ) -> None:
        self._marks = marks
        self._gate = gate
        self._stop = stop
        self._is_live = live
        self._is_suspect = False
        self._is_marked = False
        self._is_running = False
        self._alone = ExitStack()
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None

    def __enter__(self) -> None:
        if (deaths := self._marks.deaths()) >= MAX_ATTEMPTS:
            raise BadMedia(
                f"longtake died {deaths} times while it read this source, and got no further; see "
                "whether it ran out of memory, then retry the stream"
            )
        if deaths == MAX_ATTEMPTS - 1:
            self._alone.enter_context(self._gate.passed(alone=True, check=self._check_stop))
        self._is_suspect, self._is_running = deaths > 0, True
        self.waits(False)
        if deaths:
            survived = self.progressed if self._is_live else self._let_others_in
            self._timer = threading.Timer(SURVIVAL_SECONDS, survived)
            self._timer.daemon = True
            self._timer.start()

    def __exit__(self, *_: object) -> None:
        self.withdraw()

    def progressed(self) -> None:
        with self._lock:
            if self._is_suspect:
                self._is_suspect = False
                self._marks.clear()
            self._let_others_in()

    def waits(self, is_waiting: bool) -> None:
        """A source that is away kills nobody."""
        with self._lock:
            if is_waiting:
                self._let_others_in()
            if (wanted := self._is_running and not is_waiting) != self._is_marked:
                self._is_marked = wanted
                (self._marks.mark if wanted else self._marks.unmark)()

    def withdraw(self) -> None:
        """Leaving on request is not a death."""
        if self._timer:
            self._timer.cancel()
        self._is_running = False
        self.waits(True)

    def _let_others_in(self) -> None:
        with self._lock:
            self._alone.close()

    def _check_stop(self) -> None:
        beat()
        if self._stop.is_set():
            raise Stopped("the stream was stopped")
