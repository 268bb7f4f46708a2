"""Prevents crash loops, by counting the processes that died while on a job or reading a source.

A process stores a mark before it starts the work, and deletes it afterwards. So each mark that
another process left behind stands for one death. Each runtime keeps its marks in its own place.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from typing import Protocol

from longtake.core.errors import BadMedia, Stopped
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.telemetry.heartbeat import beat
from longtake.indexer.worker import MAX_ATTEMPTS

# A live source that has been read for this long is not what killed the last process.
SURVIVAL_SECONDS = 30.0
_POLL_SECONDS = 0.1


class DeathMarks(Protocol):
    """The death marks of one job or source: one for each process that is on it, or died on it."""

    def deaths(self) -> int:
        """Count the marks that other processes left."""

    def mark(self) -> None: ...

    def unmark(self) -> None: ...

    def clear(self) -> None:
        """Delete the marks that other processes left."""


def mark_name(work: str) -> str:
    """Turn a job's key into a name that is safe in a path."""
    return sha256(work.encode()).hexdigest()[:24]


class IsolationLock:
    """A readers-writer lock. Work that may crash holds it alone, so no other work is blamed."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holders = 0
        self._is_exclusive = False

    @contextmanager
    def held(self, *, alone: bool, check: Callable[[], None]) -> Iterator[None]:
        """Hold the lock, exclusively if `alone`. While waiting, call `check`, which may raise."""
        with self._changed:
            self._wait(lambda: not self._is_exclusive, check)
            self._is_exclusive = alone
            self._holders += 1
        try:
            with self._changed:
                self._wait(lambda: not alone or self._holders == 1, check)
            yield
        finally:
            with self._changed:
                self._holders -= 1
                self._is_exclusive &= not alone
                self._changed.notify_all()

    def _wait(self, is_ready: Callable[[], bool], check: Callable[[], None]) -> None:
        while not self._changed.wait_for(is_ready, _POLL_SECONDS):
            beat()
            check()


@contextmanager
def job_attempt(
    marks: DeathMarks,
    lock: IsolationLock,
    *,
    alone: bool,
    prepare: Callable[[], None] | None = None,
) -> Iterator[None]:
    """Keep a death mark while the block runs a job. On success, clear the job's earlier marks.

    A job that runs `alone` calls `prepare` first, while it has the lock and no mark yet.
    """
    with lock.held(alone=alone, check=lambda: interruptible_sleep(0)):
        if alone and prepare:
            prepare()
        # Raises if the job was stopped meanwhile: its mark could outlast a clean exit.
        interruptible_sleep(0)
        try:
            marks.mark()
            yield
        finally:
            marks.unmark()
    marks.clear()


class IngestGuard:
    """Keeps a death mark while a source is read, and refuses a source that killed three processes.

    Only deaths with no new clip between them count. The last try starts with no job running.
    """

    def __init__(
        self, marks: DeathMarks, lock: IsolationLock, stop: threading.Event, *, live: bool
    ) -> None:
        self._marks = marks
        self._isolation = lock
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
            self._alone.enter_context(self._isolation.held(alone=True, check=self._check_stop))
        self._is_suspect, self._is_running = deaths > 0, True
        self.set_source_lost(False)
        if deaths:
            survived = self.record_progress if self._is_live else self._end_isolation
            self._timer = threading.Timer(SURVIVAL_SECONDS, survived)
            self._timer.daemon = True
            self._timer.start()

    def __exit__(self, *_: object) -> None:
        self.withdraw()

    def record_progress(self) -> None:
        """Clear the source's earlier death marks, since this process has got further with it."""
        with self._lock:
            if self._is_suspect:
                self._is_suspect = False
                self._marks.clear()
            self._end_isolation()

    def set_source_lost(self, is_lost: bool) -> None:
        """Remove our death mark while the source is unreachable, and restore it when it is back."""
        with self._lock:
            if is_lost:
                self._end_isolation()
            if (needs_mark := self._is_running and not is_lost) != self._is_marked:
                self._is_marked = needs_mark
                (self._marks.mark if needs_mark else self._marks.unmark)()

    def withdraw(self) -> None:
        """Delete this process's death mark, so that a clean exit is not counted as a death."""
        if self._timer:
            self._timer.cancel()
        self._is_running = False
        self.set_source_lost(True)

    def _end_isolation(self) -> None:
        with self._lock:
            self._alone.close()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Stopped("the stream was stopped")
