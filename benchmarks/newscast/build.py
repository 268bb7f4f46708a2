"""Build the newscast: an hour of talk-heavy television, with its true script and its labels.

Needs ffmpeg, espeak-ng and the DejaVu fonts. A newscast.mp4 that is already in FOLDER is kept,
and only the labels are written again.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks.newscast import pictures, running_order
from benchmarks.newscast.labelling import HALVES, Labeller
from benchmarks.newscast.pictures import FPS
from benchmarks.newscast.timeline import Timeline
from benchmarks.newscast.voices import RATE
from benchmarks.support.labels import Row

_CLOCK_STARTS = 19 * 3600
_TICKER_PIXELS_A_SECOND = 90


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")


def _moving_text(outline: list[Row], scratch: Path) -> list[str]:
    """Return ffmpeg's filters for the clock and the tickers."""
    shutil.copy(str(pictures.font(22).path), scratch / "font.ttf")
    draw = "drawtext=fontfile=font.ttf:fontsize=22:fontcolor=white"
    (scratch / "clock.txt").write_text(rf"%{{pts:gmtime:{_CLOCK_STARTS}:%H\:%M}}")
    filters = [f"{draw}:textfile=clock.txt:x=24:y=22:box=1:boxcolor=black@0.6:boxborderw=6"]
    for part in (row for row in outline if "ticker" in row):
        (scratch / part["id"]).write_text("   •   ".join(part["ticker"]), encoding="utf-8")
        start, end = part["ticker_start"], part["end"] - 0.5 / FPS
        filters.append(
            f"{draw}:textfile={part['id']}:expansion=none:y={pictures.TICKER_TOP + 8}"
            f":x='w-mod((t-{start})*{_TICKER_PIXELS_A_SECOND},w+tw)'"
            f":enable='between(t,{start},{end})'"
        )
    return filters


def _encode(timeline: Timeline, scratch: Path) -> Path:
    # The last frame is listed twice, since ffmpeg ignores the last entry's duration.
    (scratch / "frames.txt").write_text(
        "".join(
            f"file {path.name}\nduration {seconds}\n"
            for path, seconds in [*timeline.frames, timeline.frames[-1]]
        )
    )
    filters = ["scale=out_range=tv", "format=yuv420p", f"fps={FPS}"]
    command = [
        *("ffmpeg", "-nostdin", "-v", "error", "-f", "concat", "-i", "frames.txt"),
        *("-f", "f32le", "-ar", RATE, "-i", "track", "-t", timeline.now),
        *("-vf", ",".join(filters + _moving_text(timeline.outline, scratch))),
        *("-c:v", "libx264", "-preset", "ultrafast", "-crf", 24, "-g", 2 * FPS),
        *("-c:a", "aac", "-aac_coder", "fast", "-b:a", "64k", "-movflags", "faststart", "out.mp4"),
    ]
    subprocess.run(list(map(str, command)), cwd=scratch, check=True)
    return scratch / "out.mp4"


def build_footage(folder: Path, shared: Path, passages: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        with (scratch / "track").open("wb") as track:
            timeline = Timeline(shared, passages, folder / "speech", scratch, track)
            for part in running_order.parts():
                timeline.add(part)
                print(f"{part.id} ends at {timeline.now:.0f} s", flush=True)
        write_rows(folder / "script.jsonl", timeline.script)
        write_rows(folder / "pictures.jsonl", timeline.shots)
        write_rows(folder / "outline.jsonl", timeline.outline)
        _encode(timeline, scratch).rename(folder / "newscast.mp4")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the footage and labels are written")
    parser.add_argument("shared", type=Path, help="a folder that holds footage/ and people/")
    parser.add_argument("xquad", type=Path, help="a folder that holds xquad.en.json and the rest")
    arguments = parser.parse_args()
    for needed in (arguments.shared / "people", arguments.xquad / "xquad.en.json"):
        if not needed.exists():
            sys.exit(f"{needed} is not there")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if not (arguments.folder / "newscast.mp4").exists():
        for program in ("ffmpeg", "espeak-ng"):
            if not shutil.which(program):
                sys.exit(f"{program} is not installed")
        build_footage(arguments.folder, arguments.shared, arguments.xquad)
    labeller = Labeller(arguments.folder, arguments.xquad)
    for half in HALVES:
        write_rows(arguments.folder / f"questions.{half}.jsonl", labeller.questions(half))
        write_rows(arguments.folder / f"search.{half}.jsonl", labeller.queries(half))


if __name__ == "__main__":
    main()
