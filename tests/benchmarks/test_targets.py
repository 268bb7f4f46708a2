"""The table and the plot, from results that a run has kept."""

import json

import pytest
from PIL import Image

from benchmarks import targets
from benchmarks.speed import peer

STEADY = [(at, 5.0) for at in range(9)]
INDEXED = {"length": 1800, "progress": [(0, 0, 0), (100, 1800, 1800)], "searchable": 100}
MET = {
    "decoding": {"seconds": 50},
    "peer": {"seconds": 400, "gigabytes": 3.6, "visual": 0.8},
    "frames": INDEXED | {"seconds": 100, "cpu_seconds": 200, "gigabytes": 2, "visual": 0.8},
    "words": {"HEAR": 30, "READ": 70},
    "stages": INDEXED
    | {"seconds": 1800, "cpu_seconds": 1000, "gigabytes": 4, "recall": [56 / 70, 65 / 70]}
    | {"scenes": 20, "captioned": 20, "amounts": {"MB of clips": 5}},
    "answers": {"right": 27 / 48, "located": 37 / 48, "gigabytes": 5},
    "load": {"idle": 1, "busy": 3, "lags": [STEADY], "gigabytes": 6},
    "streams": {"lags": [STEADY] * 4, "cores": 1.5},
    "start": {"help": 0.1, "client": 0.5, "python": 0.02},
    "growth": {
        "index_cpu_seconds_per_hour_ratio": 1,
        "memory_mb_ratio": 1.2,
        "restart_cpu_seconds_ratio": 1,
    },
    "reducer": {"streams_per_core": 100},
    "large": {"p95_ms": 100, "recall_at_10": 0.95},
}


@pytest.fixture
def printed(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(peer, "install", lambda: None)

    def run(results, picture=None):
        for name, figures in results.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(figures))
        targets.run(tmp_path, tmp_path, picture)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return run


def test_figures_at_their_targets_meet_them(printed, tmp_path):
    lines = printed(MET, tmp_path / "plot.png")
    assert [line.split("|")[-2].strip() for line in lines[2:14]] == ["yes"] * 12
    assert {"CPU seconds, CAPTION 1400", "MB of clips 10"} <= set(lines)
    assert Image.open(tmp_path / "plot.png").size == (1100, 400)


@pytest.mark.parametrize(
    ("part", "worse", "measure"),
    [
        ("peer", {"seconds": 399}, "against framesieve"),
        ("frames", {"visual": 0.78}, "visual R@1"),
        ("stages", {"captioned": 19}, "every stage done"),
        ("stages", {"seconds": 1801}, "every stage done"),
        ("stages", {"recall": [0.8, 64 / 70]}, "its search"),
        ("answers", {"located": 36 / 48}, "its answers"),
        ("answers", {"gigabytes": 6.1}, "peak memory"),
        ("load", {"lags": [[(0, 8.1)]]}, "on air"),
        ("streams", {"lags": [STEADY, [(at, at) for at in range(9)]]}, "live streams"),
        ("large", {"recall_at_10": 0.94}, "1,000 hours"),
        ("load", {"busy": 3.1}, "while indexing"),
        ("start", {"client": 0.51}, "a client command"),
        ("growth", {"restart_cpu_seconds_ratio": 1.21}, "10 hours"),
    ],
)
def test_a_worse_figure_misses_its_own_row(printed, part, worse, measure):
    lines = printed(MET | {part: MET[part] | worse})
    (missed,) = [line for line in lines if line.endswith("| no |")]
    assert measure in missed
