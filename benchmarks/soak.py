"""Index a day of footage as fast as it goes, with retention on, and watch what the process holds.

Every stage is on, and the models are the tests' fakes. It reads /proc, so it needs Linux.
"""

import argparse
import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.support.synthetic_footage import check_whole, fake_library, make_source
from longtake.core.telemetry.logs import configure_logs

KEEP_VIDEO, KEEP_ALL = "20min", "1h"
ROWS = 6
# How far the last row's peaks may lie above those of the first half.
MOST_GROWTH = 1.2
_POLL_SECONDS = 1


class Sample(NamedTuple):
    memory_mb: float
    open_files: int
    archive_mb: float
    index_mb: float


def megabytes_under(folder: Path) -> float:
    """Count blocks, since the index's files are sparse."""
    blocks = 0
    for parent, _, names in os.walk(folder):
        for name in (".", *names):
            with suppress(FileNotFoundError):
                blocks += Path(parent, name).stat().st_blocks
    return blocks * 512 / 1e6


def sample(home: Path) -> Sample:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return Sample(
        pages * os.sysconf("SC_PAGE_SIZE") / 1e6,
        len(list(Path("/proc/self/fd").iterdir())),
        megabytes_under(home / "archive"),
        megabytes_under(home / "index"),
    )


def soak(source: Path, home: Path, hours: int) -> list[Sample]:
    """Print and return the peaks of each part of the footage."""
    peaks = [Sample(0, 0, 0, 0)] * ROWS
    # The file stands in for a day of a live stream, so its footage must age as that would.
    as_live = patch("longtake.indexer.retention.ageing.ages_continuously", lambda _: True)
    with as_live, fake_library(home, keep_video=KEEP_VIDEO, keep_all=KEEP_ALL) as library:
        print(f"{'until hour':>12}", *(f"{name:>12}" for name in (*Sample._fields, "seconds")))
        started, info = time.monotonic(), library.index(source, wait=False)
        for row in range(ROWS):
            until = hours * (row + 1) / ROWS
            while info.state == "indexing":
                time.sleep(_POLL_SECONDS)
                peaks[row] = Sample._make(map(max, peaks[row], sample(home)))
                info = library.stream(info.name)
                searchable = info.coverage.searchable
                if row < ROWS - 1 and searchable and searchable[-1][1] >= until * 3600:
                    break
            figures = (until, *peaks[row], time.monotonic() - started)
            print(*(f"{round(figure, 1):>12g}" for figure in figures), flush=True)
        print(f"{info.state}: {info.coverage}")
        check_whole(library, info)
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    hours = parser.parse_args().hours
    configure_logs("warning")
    with TemporaryDirectory() as scratch:
        source = make_source(Path(scratch, "day.mkv"), hours * 3600)
        peaks = soak(source, Path(scratch, "library"), hours)
    for name, column in zip(Sample._fields, zip(*peaks, strict=True), strict=True):
        if column[-1] > MOST_GROWTH * max(column[: ROWS // 2]):
            raise SystemExit(f"{name} did not stay level")


if __name__ == "__main__":
    main()
