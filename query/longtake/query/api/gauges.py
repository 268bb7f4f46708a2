"""How far each open stream is behind, read from the library so that no worker need be alive."""

import threading
import time
from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from longtake.core import ranges
from longtake.core.errors import LongtakeError
from longtake.core.schema.journal import SENSES
from longtake.core.schema.streams import Stream
from longtake.core.telemetry.logs import get_logger
from longtake.core.telemetry.metrics import STREAM_GAUGES
from longtake.query.reading.windows import whole_window
from longtake.query.service import QueryService

# The route needs no token, so its callers must not be able to load the archive.
FRESH_SECONDS = 2.0

_Sample = tuple[str, tuple[str, ...], float]

log = get_logger()


class StreamGauges:
    def __init__(self, service: QueryService) -> None:
        self._service = service
        self._reading = threading.Lock()
        self._text, self._stale_at = b"", 0.0

    def text(self) -> bytes:
        """While one scrape waits for a server that is down, the others go without."""
        if time.monotonic() >= self._stale_at:
            if not self._reading.acquire(timeout=FRESH_SECONDS):
                return b""
            try:
                if time.monotonic() >= self._stale_at:
                    self._text = generate_latest(self)
                    self._stale_at = time.monotonic() + FRESH_SECONDS
            finally:
                self._reading.release()
        return self._text

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(name, meaning, labels=labels)
            for name, (meaning, labels) in STREAM_GAUGES.items()
        }
        try:
            for stream in self._service.runtime.open_streams():
                for name, labels, value in self._samples(stream):
                    families[name].add_metric([stream.name, *labels], round(value, 3))
        except LongtakeError as error:
            log.warning("metrics_incomplete", cause=str(error))
        yield from families.values()

    def _samples(self, stream: Stream) -> Iterator[_Sample]:
        service = self._service
        state, _ = service.runtime.activity(stream) or ("indexing", None)
        yield "longtake_stream_state", (state,), 1
        window = whole_window(service.clips, service.index, stream)
        done, plan, coverage = window.progress.done, window.progress.plan, window.coverage()
        yield "longtake_kept_bytes", ("video",), window.progress.kept_video_bytes
        yield "longtake_kept_bytes", ("other",), window.progress.kept_other_bytes
        recorded = ranges.length(coverage.recorded) + window.progress.expired.everything.time
        unrecorded = window.unrecorded()
        live = str(stream.live).lower()
        yield "longtake_seconds_behind", (live, "ingest"), unrecorded
        stages = {"scan": (recorded, done.searchable + done.scan_failed + done.sound_only)}
        for sense in (each for each in SENSES if plan and plan.recipe(each)):
            settled = ranges.minus(done.recorded, done.waiting_for(sense))
            stages[sense] = (ranges.length(done.recorded), settled)
        if plan and plan.caption:
            settled = done.captioned + done.caption_failed + done.caption_skipped
            stages["caption"] = (
                ranges.length(done.in_scenes),
                settled + done.scan_failed + done.sound_only,
            )
        for stage, (ready, dealt_with) in stages.items():
            through = ranges.length(ranges.union(dealt_with))
            yield "longtake_seconds_behind", (live, stage), unrecorded + max(0, recorded - through)
            yield "longtake_backlog_seconds", (stage,), max(0, ready - through)
        for lane, seconds in service.watches.backlogs(window).items():
            yield "longtake_unwatched_seconds", (lane,), seconds
        lost = {"failed": coverage.failed, "skipped": coverage.skipped, "gap": coverage.gaps}
        for reason, spans in lost.items():
            yield "longtake_lost_seconds", (reason,), ranges.length(spans)
