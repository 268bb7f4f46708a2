"""Index a labelled broadcast with the configured models, and score its scenes and search.

FOLDER holds broadcast.mp4 and its label files; docs/reference/benchmarks.md describes them.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import get_args

from benchmarks.support import labels
from benchmarks.support.labels import report
from longtake.app import Library, LongtakeError
from longtake.query.schemas.base import Signal

_SIGNALS = get_args(Signal)
_ABLATIONS = {
    "Search, frames only": ["visual"],
    **{
        f"Search without {off}": [signal for signal in _SIGNALS if signal != off]
        for off in _SIGNALS
    },
}


def run(library: Library, folder: Path) -> None:
    rows = partial(labels.rows_of, folder)
    library.index(folder / "broadcast.mp4")
    scenes = library.scenes("broadcast").scenes
    report(
        "Scenes",
        {
            "scenes": len(scenes),
            "captioned": sum(scene.caption is not None for scene in scenes),
            **labels.score_cuts(scenes, rows("shots")),
            **labels.score_characters(scenes, rows("characters")),
        },
    )
    report("Search", labels.score_search(library, rows("search")))
    report("Weak hits", labels.score_weakness(library, rows("search")))
    for title, signals in _ABLATIONS.items():
        report(title, labels.score_search(library, rows("search"), signals=signals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path, help="the library, which is made if it is not there")
    arguments = parser.parse_args()
    try:
        with Library(arguments.home) as library:
            run(library, arguments.folder)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
