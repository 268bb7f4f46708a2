"""Draws how far indexing had got over time, and how late live pictures were."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.speed.serving_speed import Results


def draw(found: dict[str, Results], path: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    file, live = figure.subplots(1, 2)
    length = found["frames"]["length"]
    frames, stages = (np.array(found[part]["progress"]).T for part in ("frames", "stages"))
    file.plot(frames[0], frames[1], label="frames only: searchable")
    file.plot(stages[0], stages[1], label="every stage: searchable")
    file.plot(stages[0], stages[2], label="every stage: captioned")
    file.plot(found["peer"]["seconds"], length, "kX", label="framesieve: searchable")
    file.plot([0, length], [0, length], ":", color="grey", label="real time")
    file.set(title="A file", xlabel="seconds since launch", ylabel="seconds of footage")
    for part, name, colour, order in (
        ("load", "one stream, every stage", "C1", 3),
        ("streams", "four streams, frames only", "C0", 2),
    ):
        for number, lags in enumerate(found[part]["lags"]):
            label = None if number else name
            live.plot(*np.array(lags).T, color=colour, label=label, linewidth=0.7, zorder=order)
    live.set(title="Live", xlabel="seconds on air", ylabel="seconds until searchable")
    live.set_ylim(bottom=0)
    file.legend(loc="upper center", bbox_to_anchor=(0.5, 0.92))
    live.legend()
    figure.savefig(path)
