"""Prometheus gauges of how far each open stream's indexing lags, computed from the index."""

import threading
import time
from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from longtake.core import ranges
from longtake.core.errors import LongtakeError
from longtake.core.schema.streams import Stream
from longtake.core.stages import CAPTION, SCAN, STAGES
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import STREAM_GAUGES
from longtake.query.reading.coverage import coverage_ranges
from longtake.query.reading.windows import whole_window
from longtake.query.service import QueryService

# The gauges are cached this long: the route needs no token, and must not overload the archive.
FRESH_SECONDS = 2.0

_Sample = tuple[str, tuple[str, ...], float]


class StreamGauges:
    def __init__(self, service: QueryService) -> None:
        self._service = service
        self._reading = threading.Lock()
        self._text, self._stale_at = b"", 0.0

    def text(self) -> bytes:
        """Return the gauges in Prometheus's format, cached for a moment.

        While one scrape waits for a server that is down, the others get nothing.
        """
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
        done, plan, lists = (
            window.progress.done,
            window.progress.plan,
            coverage_ranges(window, STAGES),
        )
        yield "longtake_kept_bytes", ("video",), window.progress.kept_video_bytes
        yield "longtake_kept_bytes", ("other",), window.progress.kept_other_bytes
        recorded = ranges.length(lists["recorded"]) + window.progress.expired.everything.time
        unrecorded = window.unrecorded()
        live = str(stream.live).lower()
        yield "longtake_seconds_behind", (live, "ingest"), unrecorded
        for stage in STAGES:
            if stage is not SCAN and not (plan and plan.recipe(stage.name)):
                continue
            ready, settled = ranges.length(done.recorded), done.settled(stage)
            if stage is SCAN:
                ready = recorded
            elif stage is CAPTION:
                ready = ranges.length(done.in_scenes)
                settled = ranges.union([*settled, *done.of(SCAN.failed, "sound_only")])
            else:  # A job's fixed-length window may span a gap in the recording.
                settled = ranges.within(settled, done.recorded)
            through = ranges.length(settled)
            behind = unrecorded + max(0, recorded - through)
            yield "longtake_seconds_behind", (live, stage.name), behind
            yield "longtake_backlog_seconds", (stage.name,), max(0, ready - through)
        for lane, seconds in service.watches.backlogs(window).items():
            yield "longtake_unwatched_seconds", (lane,), seconds
        lost = {"failed": lists["failed"], "skipped": lists["skipped"], "gap": lists["gaps"]}
        for reason, spans in lost.items():
            yield "longtake_lost_seconds", (reason,), ranges.length(spans)
