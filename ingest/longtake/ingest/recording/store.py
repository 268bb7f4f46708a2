"""What a runtime gives a recorder: a store for its clips, and the options of one recording."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from longtake.core.errors import Stopped, Unavailable
from longtake.core.retry import Backoff, Retry
from longtake.core.schema.clips import Clip, Ending
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.core.telemetry import metrics
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.logs import log, milliseconds_since, trail

ARCHIVE_BACKOFF = Backoff(1, 1)


class ClipStore(Protocol):
    """Where a recorder puts clips: a `Recording`, or a wrapper such as the spool."""

    def add(self, clip: Clip, video: bytes) -> bool:
        """Store a clip. False means that another recorder wrote first, so read `last` again."""

    def last(self) -> Clip | None: ...

    def count(self) -> int: ...

    def finish(self, ending: Ending) -> None: ...

    def ending(self) -> Ending | None: ...


@dataclass(frozen=True)
class RecordOptions:
    stop: threading.Event
    admit: Callable[[Clip], None]
    """Called before storing each new clip of a growing file or playlist. It may block or raise."""
    report: Callable[[str | None], None]
    """Called repeatedly with why the source or archive cannot be reached, then with None."""
    stall_seconds: float
    rival_seconds: float = 0
    """How long another recorder of this source may store nothing before this one takes over."""


def add_retrying(store: ClipStore, options: RecordOptions, clip: Clip, video: bytes) -> bool:
    """Add a clip, retrying through an outage, since live footage cannot be read again."""
    retry = Retry(ARCHIVE_BACKOFF)
    while True:
        try:
            added = store.add(clip, video)
        except Unavailable as error:
            if retry.error is None:
                log.warning("stage_waiting", stage="ingest", cause=str(error))
            options.report(str(error))
            beat()
            if options.stop.wait(retry.record_failure(error)):
                raise Stopped("the stream was stopped") from error
            continue
        if retry.error:
            options.report(None)
        return added


class NotifyingRecording(Recording):
    """A `Recording` that logs each clip and calls `announce`, unless another recorder stored it."""

    def __init__(self, archive: Archive, stream: str, announce: Callable[[Clip], None]) -> None:
        super().__init__(archive, stream)
        self._announce = announce

    def add(self, clip: Clip, video: bytes) -> bool:
        started = time.monotonic()
        if not super().add(clip, video):
            return False
        took = milliseconds_since(started)
        metrics.job_seconds.labels("ingest").observe(took / 1000)
        span = {"start": clip.start, "end": clip.end}
        trail.info("clip_stored", stage="ingest", clip=clip.number, **span, duration_ms=took)
        self._announce(clip)
        return True
