"""A recording that reports each clip, once it is durable."""

import time
from collections.abc import Callable

from longtake.core.schema.streams import Clip
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import get_trail, milliseconds_since

trail = get_trail()


class AnnouncedRecording(Recording):
    """A clip that another ingester stored first is that ingester's to announce."""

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
