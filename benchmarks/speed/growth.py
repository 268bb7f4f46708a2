"""Compare a stream of ten hours with one of an hour: time per hour, peak memory, and a restart.

Every stage is on, nothing expires, and the models are the tests' fakes. Each measurement is made in
a new process. It reads memory from /proc, so it needs Linux.
"""

import argparse
import os
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.support.synthetic_footage import (
    QUERY,
    ROUND_SECONDS,
    check_whole,
    fake_library,
    make_source,
)
from longtake.core.telemetry.logs import configure_logs

Figures = dict[str, float]

MOST_GROWTH = 1.2
JUDGED = ("index_cpu_seconds_per_hour", "memory_mb", "restart_cpu_seconds")
_RESTARTS = 5


@contextmanager
def timed(figures: Figures, name: str) -> Iterator[None]:
    def cpu() -> float:
        times = os.times()  # A child process optimises the index's full shards.
        return time.process_time() + times.children_user + times.children_system

    wall_before, cpu_before = time.perf_counter(), cpu()
    yield
    figures[f"{name}_seconds"] = time.perf_counter() - wall_before
    figures[f"{name}_cpu_seconds"] = cpu() - cpu_before


def memory() -> Figures:
    """Return peak memory, which counts the index's mapped files, and present private memory."""
    # Not `getrusage`, which counts the parent's peak too.
    kilobytes = dict(re.findall(r"(\w+):\s*(\d+) kB", Path("/proc/self/status").read_text()))
    fields = {"memory_mb": "VmHWM", "private_memory_mb": "RssAnon"}
    return {name: int(kilobytes[field]) * 1024 / 1e6 for name, field in fields.items()}


def index(folder: Path) -> Figures:
    # What is done once in a process would weigh most on the short stream, and hide growth.
    with fake_library(folder / "warm-up") as library:
        library.index(make_source(folder / "warm-up.mkv", ROUND_SECONDS))
    taken: Figures = {}
    with fake_library(folder / "library") as library:
        library.streams()
        with timed(taken, "index"):
            info = library.index(folder / "footage.mkv")
        check_whole(library, info)
        held = memory()
    return {
        f"{name}_per_hour": figure * 3600 / info.seconds for name, figure in taken.items()
    } | held


def restart(folder: Path) -> Figures:
    """Time two openings of the library. Only `restart` includes importing the server."""
    figures: Figures = {}
    for name in ("restart", "reopen"):
        with fake_library(folder / "library") as library, timed(figures, name):
            # A library is opened by its first call.
            if not library.search(QUERY).hits:
                raise SystemExit("the first search found nothing")
    return figures


def in_new_process(work: Callable[[Path], Figures], folder: Path) -> Figures:
    with ProcessPoolExecutor(1, get_context("spawn"), configure_logs, ("warning",)) as pool:
        return pool.submit(work, folder).result()


def measure(hours: float = 1, times: int = 10) -> Figures:
    """Return each figure as `short_NAME` and `long_NAME`, and long over short as `NAME_ratio`."""
    with TemporaryDirectory() as short, TemporaryDirectory() as long:
        lengths = {Path(short): hours, Path(long): hours * times}
        found: dict[Path, Figures] = {}
        for folder, length in lengths.items():
            make_source(folder / "footage.mkv", round(length * 3600))
            found[folder] = in_new_process(index, folder)
        # In turns, so that whatever else the machine does weighs on both.
        turns = [
            {folder: in_new_process(restart, folder) for folder in found} for _ in range(_RESTARTS)
        ]
    for folder, figures in found.items():
        figures |= {name: median(turn[folder][name] for turn in turns) for name in turns[0][folder]}
    first, second = found.values()
    return {
        **{f"short_{name}": figure for name, figure in first.items()},
        **{f"long_{name}": figure for name, figure in second.items()},
        **{f"{name}_ratio": second[name] / figure for name, figure in first.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=1, help="the shorter stream's length")
    figures = measure(parser.parse_args().hours)
    print(f"{'':28}", *(f"{title:>10}" for title in ("short", "long", "ratio")))
    for name in (key.removesuffix("_ratio") for key in figures if key.endswith("_ratio")):
        row = (figures[key] for key in (f"short_{name}", f"long_{name}", f"{name}_ratio"))
        print(f"{name:28}", *(f"{figure:>10.2f}" for figure in row))
    if grown := [name for name in JUDGED if figures[f"{name}_ratio"] > MOST_GROWTH]:
        raise SystemExit(f"{' and '.join(grown)} did not stay level")


if __name__ == "__main__":
    main()
