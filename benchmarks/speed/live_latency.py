"""Measures how long a live picture takes to become searchable, sent as MPEG-TS on loopback."""

import math
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import av
import numpy as np

from longtake.app import Library, LongtakeError

Lags = list[tuple[float, float]]
"""Moments of the footage, each with the seconds from its going out to its being searchable.

One that was never searchable counts until the run was given up, so its lag is a lower bound.
"""

_POLL_SECONDS = 0.25
_MOMENT_SECONDS = 0.2
_PATIENCE_SECONDS = 120


def remux(video: Path, start: float, target: Any) -> Iterator[float]:
    """Copy a file from about `start`, yielding each packet's time before it is written."""
    unbuffered = {"flush_packets": "1"}
    with av.open(video) as source, av.open(target, "w", "mpegts", unbuffered) as sent:
        tracks = [*source.streams.video[:1], *source.streams.audio[:1]]
        copies = {track: sent.add_stream_from_template(track) for track in tracks}
        source.seek(round(start * av.time_base))
        first = None
        for packet in source.demux(tracks):
            if packet.dts is not None and packet.time_base:
                stamp = float(packet.dts * packet.time_base)
                first = stamp if first is None else first
                yield stamp - first
                packet.stream = copies[packet.stream]
                sent.mux(packet)


@contextmanager
def _transmitter(video: Path, went_out: dict[str, float]) -> Iterator[str]:
    """Serve the file in real time. A request's path is the second at which to begin."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            zero = went_out.setdefault(self.path[1:], time.monotonic())
            with suppress(ConnectionError, av.FFmpegError):  # The listener has gone.
                for due in remux(video, int(self.path[1:]), self.wfile):
                    time.sleep(max(0, zero + due - time.monotonic()))

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def measure(
    library: Library, video: Path, starts: list[int], seconds: float, *, every_stage: bool
) -> list[Lags]:
    went_out: dict[str, float] = {}
    reached: dict[str, list[tuple[float, float]]] = {str(start): [(0, 0)] for start in starts}
    stages: dict[str, Any] = dict.fromkeys(("captions", "speech", "ocr"), every_stage)
    with _transmitter(video, went_out) as url:
        for name in reached:
            library.index(f"{url}/{name}", name=name, live=True, wait=False, **stages)
        deadline = time.monotonic() + seconds + _PATIENCE_SECONDS
        while (
            any(seen[-1][0] <= seconds for seen in reached.values()) and time.monotonic() < deadline
        ):
            time.sleep(_POLL_SECONDS * len(starts))  # Asking costs the service for each stream.
            for info in library.streams().streams:
                if info.coverage.gaps or info.state == "failed":
                    raise LongtakeError(f"{info.name} was not recorded whole: {info.problem}")
                # Only what is searchable from the start with no hole counts.
                whole = [end for start, end in info.coverage.searchable if start < 1]
                if info.name in reached and whole:
                    reached[info.name].append((whole[0], time.monotonic() - went_out[info.name]))
        for name, seen in reached.items():
            seen.append((math.inf, time.monotonic() - went_out[name]))
        for name in reached:
            library.remove(name)
    moments = np.arange(0, seconds, _MOMENT_SECONDS).tolist()
    return [
        [(at, seen[bisect_left(seen, (at + 1e-6,))][1] - at) for at in moments]
        for seen in reached.values()
    ]


def p95(streams: list[Lags]) -> float:
    return float(np.percentile([lag for lags in streams for _, lag in lags], 95))


def growth(streams: list[Lags]) -> float:
    """The most that any stream's median lag rose, from its first third to its last."""
    thirds = (np.array_split([lag for _, lag in lags], 3) for lags in streams)
    return max(float(np.median(last) - np.median(first)) for first, _, last in thirds)
