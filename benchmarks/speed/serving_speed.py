"""Measures `longtake serve` on the broadcast with the configured models, as a file and live."""

import time
from collections.abc import Iterator
from itertools import cycle, islice, takewhile
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.speed import costs, live_latency
from benchmarks.support import labels
from benchmarks.support.service import Usage, following, serving
from longtake.app import Library
from longtake.app.evaluation.run import is_located
from longtake.core import ranges

Results = dict[str, Any]

_LIVE_SECONDS = 280
_LIVE_STREAMS = 4
_EXCERPT_SECONDS = 90
_SEARCH_PAUSE_SECONDS = 0.5
_IDLE_SEARCHES = 60


def frames_only(folder: Path, home: Path) -> Results:
    with serving(home) as (library, usage):
        results = _index(library, usage, folder, captions=False, speech=False, ocr=False)
        shown = [row for row in labels.rows_of(folder, "search") if row["kind"] == "visual"]
        return results | {"visual": labels.recall(library, shown, 1)}


def every_stage(folder: Path, home: Path) -> Results:
    with serving(home) as (library, usage):
        results = _index(library, usage, folder)
        scenes = library.scenes("broadcast").scenes
        findable = [row for row in labels.rows_of(folder, "search") if row["kind"] != "absent"]
        return results | {
            "scenes": len(scenes),
            "captioned": sum(scene.caption is not None for scene in scenes),
            "amounts": costs.of_vision_model(usage.metrics()) | costs.of_storage(home),
            "recall": [labels.recall(library, findable, k) for k in (1, 5)],
        }


def answers(folder: Path, home: Path) -> Results:
    """Score the answers to the questions. `home` holds the broadcast, indexed by every stage."""
    rows = labels.rows_of(folder, "questions")
    with serving(home) as (library, usage):
        given = [
            (library.ask(row["question"], options=row["options"], cache=False), row) for row in rows
        ]
    return {
        "right": mean(answer.choice == row["answer"] for answer, row in given),
        "located": mean(is_located(a.evidence, row["meta"]["spans"]) for a, row in given),
        "gigabytes": usage.peak_gigabytes,
    }


def under_load(folder: Path, home: Path) -> Results:
    """Search the broadcast in `home` while its end is indexed again, then follow its start live."""
    video, queries = folder / "broadcast.mp4", labels.rows_of(folder, "search")
    with serving(home) as (library, usage):
        excerpt = _excerpt(video, library.stream("broadcast").seconds, home.with_name("end.ts"))
        _, *idle = islice(_searches(library, queries), 1 + _IDLE_SEARCHES)
        name = library.index(excerpt, wait=False).name
        busy = list(
            takewhile(
                lambda _: library.stream(name).state == "indexing", _searches(library, queries)
            )
        )
        library.remove(name)
        lags = live_latency.measure(library, video, [0], _LIVE_SECONDS, every_stage=True)
    idle_p95, busy_p95 = (float(np.percentile(times, 95)) for times in (idle, busy))
    return {"idle": idle_p95, "busy": busy_p95, "lags": lags, "gigabytes": usage.peak_gigabytes}


def several_live(folder: Path, home: Path) -> Results:
    """Measure the lag of several live streams at once, each another part of the broadcast."""
    starts = [number * _LIVE_SECONDS for number in range(_LIVE_STREAMS)]
    with serving(home) as (library, usage):
        video = folder / "broadcast.mp4"
        lags = live_latency.measure(library, video, starts, _LIVE_SECONDS, every_stage=False)
        return {"lags": lags, "cores": usage.cpu_seconds() / usage.seconds()}


def _index(library: Library, usage: Usage, folder: Path, **stages: Any) -> Results:
    """Index the broadcast. Times count from the service's launch, so they include model loading."""
    info = library.index(folder / "broadcast.mp4", wait=False, **stages)
    progress = [
        (
            usage.seconds(),
            *map(ranges.length, (state.coverage.searchable, state.coverage.captioned)),
        )
        for state in following(library, info)
    ]
    length = progress[-1][1]
    return {
        "length": length,
        "searchable": next(seconds for seconds, covered, _ in progress if covered == length),
        "seconds": usage.seconds(),
        "cpu_seconds": usage.cpu_seconds(),
        "gigabytes": usage.peak_gigabytes,
        "progress": progress,
    }


def _excerpt(video: Path, length: float, target: Path) -> Path:
    for _ in live_latency.remux(video, length - _EXCERPT_SECONDS, str(target)):
        pass
    return target


def _searches(library: Library, rows: list[labels.Row]) -> Iterator[float]:
    for row in cycle(rows):
        time.sleep(_SEARCH_PAUSE_SECONDS)
        started = time.perf_counter()
        library.search(row["query"], streams="broadcast")
        yield time.perf_counter() - started
