"""Makes a copy of the source with one more stage, added as the development guide says."""

import os
import shutil
from pathlib import Path

from tests.support.processes import ROOT

PACKAGES = ("app", "core", "indexer", "ingest", "query")
SHOTS = [("white", 4), ("blue", 4), ("white", 2)]
WORDS = ["bright", "dark", "bright"]
REGISTRY = "indexer/longtake/indexer/stages/registry.py"

# Each file, a line of it, and the one line that is added after that.
NEW_LINES = [
    (
        "core/longtake/core/stages.py",
        "WINDOWED = (",
        '    Stage("glow", signal="glow", coverage="measured", title="brightness", flag="glow"),',
    ),
    (
        REGISTRY,
        "from longtake.indexer.stages.ocr.stage import OcrStage",
        "from longtake.indexer.stages.glow.stage import GlowStage",
    ),
    (REGISTRY, '    "read": OcrStage(),', '    "glow": GlowStage(),'),
    (
        "app/longtake/app/client/library.py",
        "        ocr: bool = True,",
        "        glow: bool = True,",
    ),
]


def source_with_new_stage(folder):
    """Copy the source into a folder, add the stage, and return the copy's PYTHONPATH."""
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package)
    shutil.copytree(Path(__file__).with_name("glow"), (folder / REGISTRY).with_name("glow"))
    for path, anchor, added in NEW_LINES:
        lines = (folder / path).read_text().split("\n")
        lines.insert(lines.index(anchor) + 1, added)
        (folder / path).write_text("\n".join(lines))
    return os.pathsep.join(str(folder / package) for package in PACKAGES)
