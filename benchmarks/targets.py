"""Measure longtake against its targets and a peer, as in docs/reference/performance.md.

FOLDER holds broadcast.mp4 and its label files; docs/reference/benchmarks.md describes them.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from benchmarks.speed import (
    costs,
    growth,
    large_library,
    live_latency,
    peer,
    plot,
    reducer,
    start_up,
)
from benchmarks.speed import serving_speed as served
from benchmarks.speed.serving_speed import Results
from benchmarks.support import labels
from longtake.app import LongtakeError
from longtake.core.telemetry.logs import configure_logs

Line = tuple[str, str, str, bool]
"""A measure, its target, what was measured, and whether that meets the target."""

# Lags wander by a clip's length with no backlog at all.
_STEADY_LAG_SECONDS = 2
# What search and answers scored before anything was tuned for speed.
_RECALL, _RIGHT, _LOCATED = (0.80, 0.93), 0.56, 0.77


def plain_decoding(video: Path) -> Results:
    """Time decoding every frame on one thread, as a baseline for this machine."""
    started = time.monotonic()
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass
    return {"seconds": time.monotonic() - started}


def parts(folder: Path, home: Path) -> dict[str, Callable[[], Results]]:
    video = folder / "broadcast.mp4"
    return {
        "decoding": lambda: plain_decoding(video),
        "peer": lambda: peer.measure(video, labels.rows_of(folder, "search")),
        "frames": lambda: served.frames_only(folder, home / "frames"),
        "words": lambda: costs.of_words(folder, home / "frames"),
        "stages": lambda: served.every_stage(folder, home / "stages"),
        "answers": lambda: served.answers(folder, home / "stages"),
        "load": lambda: served.under_load(folder, home / "stages"),
        "streams": lambda: served.several_live(folder, home / "streams"),
        "start": start_up.measure,
        "growth": growth.measure,
        "reducer": reducer.measure,
        "large": lambda: large_library.measure(home=home),
    }


def indexing_lines(found: dict[str, Results]) -> Iterator[Line]:
    rival, frames, stages, answers = (
        found[part] for part in ("peer", "frames", "stages", "answers")
    )
    lead, pace = rival["seconds"] / frames["seconds"], stages["seconds"] / stages["length"]
    yield (
        "searchable by picture, against framesieve",
        "4 times as fast",
        f"{lead:.1f} times: {frames['seconds']:.0f} s against {rival['seconds']:.0f} s",
        lead >= 4,
    )
    yield (
        "its visual R@1",
        "no lower",
        f"{frames['visual']:.2f} against {rival['visual']:.2f}",
        frames["visual"] >= rival["visual"],
    )
    yield (
        "every stage done",
        "within the footage's length",
        f"{pace:.2f} of it: {stages['seconds']:.0f} s, with {stages['captioned']} of "
        f"{stages['scenes']} scenes captioned",
        pace <= 1 and stages["captioned"] == stages["scenes"],
    )
    for measure, figures, held in (
        ("its search, R@1 / R@5", stages["recall"], _RECALL),
        (
            "its answers, right / located",
            (answers["right"], answers["located"]),
            (_RIGHT, _LOCATED),
        ),
    ):
        target, measured = (
            " / ".join(f"{figure:.2f}" for figure in pair) for pair in (held, figures)
        )
        is_held = all(round(now, 2) >= then for now, then in zip(figures, held, strict=True))
        yield measure, target, measured, is_held
    most = max(found[part]["gigabytes"] for part in ("stages", "answers", "load"))
    yield (
        "peak memory, frames only / every stage",
        "2 GB / 6 GB",
        f"{frames['gigabytes']:.1f} GB / {most:.1f} GB; framesieve {rival['gigabytes']:.1f} GB",
        frames["gigabytes"] <= 2 and most <= 6,
    )


def live_lines(found: dict[str, Results]) -> Iterator[Line]:
    late, lags = live_latency.p95(found["load"]["lags"]), found["streams"]["lags"]
    yield "on air to searchable, every stage on", "p95 8 s", f"{late:.1f} s", late <= 8
    rise = live_latency.growth(lags)
    yield (
        f"{len(lags)} live streams, frames only",
        "a lag that does not grow",
        f"it changed by {rise:+.1f} s at worst, with {found['streams']['cores']:.1f} cores busy",
        rise <= _STEADY_LAG_SECONDS,
    )


def other_lines(found: dict[str, Results]) -> Iterator[Line]:
    large, start = found["large"], found["start"]
    busy, idle = found["load"]["busy"], found["load"]["idle"]
    yield (
        "search over 1,000 hours",
        "p95 100 ms, recall@10 0.95",
        f"{large['p95_ms']:.0f} ms, {large['recall_at_10']:.2f}",
        large["p95_ms"] <= 100 and large["recall_at_10"] >= 0.95,
    )
    yield (
        "search while indexing, against idle",
        "p95 3 times",
        f"{busy / idle:.1f} times: {busy:.2f} s against {idle:.2f} s",
        busy <= 3 * idle,
    )
    yield (
        "`longtake --help` / a client command",
        "0.5 s",
        f"{start['help']:.2f} s / {start['client']:.2f} s; bare Python {start['python']:.2f} s",
        max(start["help"], start["client"]) <= 0.5,
    )
    ratios = [found["growth"][f"{name}_ratio"] for name in growth.JUDGED]
    yield (
        "10 hours against 1: time per hour / memory / restart",
        f"{growth.MOST_GROWTH} times",
        " / ".join(f"{ratio:.2f}" for ratio in ratios),
        max(ratios) <= growth.MOST_GROWTH,
    )


def run(folder: Path, home: Path, picture: Path | None) -> None:
    peer.install()
    home.mkdir(parents=True, exist_ok=True)
    found: dict[str, Results] = {}
    for name, measure in parts(folder, home).items():
        if not (kept := home / f"{name}.json").exists():
            print(f"{time.strftime('%X')} measuring: {name}", file=sys.stderr)
            kept.write_text(json.dumps(measure()))
        found[name] = json.loads(kept.read_text())
    print("| measure | target | measured | met |\n|---|---|---|---|")
    for *cells, is_met in (*indexing_lines(found), *live_lines(found), *other_lines(found)):
        print("|", " | ".join([*cells, "yes" if is_met else "no"]), "|")
    print(f"\nPlain decoding on one thread: {found['decoding']['seconds']:.0f} s")
    print(f"Searchable with every stage on: {found['stages']['searchable']:.0f} s")
    print(f"Live streams for a core of reducer: {found['reducer']['streams_per_core']:.0f}")
    labels.report("For an hour of footage", costs.hourly(found))
    if picture:
        plot.draw(found, picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--home", type=Path, help="keep libraries and results here, and measure only what it lacks"
    )
    parser.add_argument("--plot", type=Path, help="draw the run in this file")
    arguments = parser.parse_args()
    if not (video := arguments.folder / "broadcast.mp4").is_file():
        sys.exit(f"there is no {video}")
    configure_logs("warning")
    try:
        with TemporaryDirectory() as scratch:
            run(arguments.folder.resolve(), arguments.home or Path(scratch), arguments.plot)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
