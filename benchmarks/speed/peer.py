"""Installs and measures framesieve, a tool that embeds a frame a second with the same model."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.support.labels import HIT_TOLERANCE, Figures, Row, within
from benchmarks.support.service import Usage

_PACKAGE = "framesieve==0.2.0"
_ENVIRONMENT = Path(__file__).parents[2] / ".peer"
_PYTHON = _ENVIRONMENT / "bin" / "python"
_DRIVER = Path(__file__).with_name("peer_driver.py")


def install() -> None:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", _ENVIRONMENT], check=True)
    options = ["--compile-bytecode", "--python", str(_PYTHON)]
    subprocess.run([*uv, "pip", "install", *options, _PACKAGE], check=True)


def measure(video: Path, rows: list[Row]) -> Figures:
    with TemporaryDirectory() as scratch:
        # It writes its index beside the video.
        (link := Path(scratch, video.name)).symlink_to(video.resolve())
        return _measure(link, rows)


def _measure(link: Path, rows: list[Row]) -> Figures:
    command = [str(_PYTHON), "-P", str(_DRIVER)]
    with subprocess.Popen([*command, "index", link], stdout=sys.stderr) as indexing:
        usage = Usage(indexing)
    seconds = usage.seconds()
    if indexing.returncode:
        raise SystemExit(f"{_PACKAGE} failed to index; it needs ffmpeg")
    shown = [row for row in rows if row["kind"] == "visual"]
    queries = (row["query"] for row in shown)
    found = json.loads(subprocess.check_output([*command, "search", link, *queries]))
    right = (within(at, row["spans"], HIT_TOLERANCE) for at, row in zip(found, shown, strict=True))
    return {"seconds": seconds, "gigabytes": usage.peak_gigabytes, "visual": mean(right)}
