"""Turns `dialogue.txt` into a blank video with subtitles, and into labelled queries about it."""

from pathlib import Path

import av
import numpy as np

from benchmarks.support.labels import Row

SCRIPT = Path(__file__).with_name("dialogue.txt")
_SECONDS_PER_WORD, _BETWEEN_LINES, _BETWEEN_PROGRAMMES = 0.33, 0.6, 5.0

Cue = tuple[float, float, str]


def read_script() -> tuple[list[Cue], list[Row]]:
    """Return the lines with their times, and the queries in the form of `search.jsonl`."""
    cues: list[Cue] = []
    rows: list[Row] = []
    time = 0.0
    for line in SCRIPT.read_text(encoding="utf-8").splitlines():
        mark, _, rest = line.partition(" ")
        if mark == "=":
            time += _BETWEEN_PROGRAMMES
        elif mark == "!":
            rows.append({"query": rest, "kind": "absent", "spans": []})
        elif mark in ("?", "??"):
            span = [cues[-len(mark)][0], cues[-1][1]]
            rows.append({"query": rest, "kind": "speech", "spans": [span]})
        elif line and mark != "#":
            end = time + _SECONDS_PER_WORD * (len(line.split()) + 1)
            cues.append((time, end, line))
            time = end + _BETWEEN_LINES
    return cues, rows


def make_video(path: Path, cues: list[Cue]) -> Path:
    """Write a black video that outlasts the cues, and their subtitle file beside it."""
    blocks = (f"{_stamp(start)} --> {_stamp(end)}\n{text}\n" for start, end, text in cues)
    path.with_suffix(".srt").write_text("\n".join(blocks), encoding="utf-8")
    black = np.zeros((64, 96, 3), np.uint8)
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 1, {"g": "2", "preset": "ultrafast"})
        video.width, video.height = 96, 64
        for _ in range(int(cues[-1][1]) + 2):
            container.mux(video.encode(av.VideoFrame.from_ndarray(black)))
        container.mux(video.encode())
    return path


def _stamp(time: float) -> str:
    return f"{int(time // 3600):02}:{int(time // 60 % 60):02}:{time % 60:06.3f}".replace(".", ",")
