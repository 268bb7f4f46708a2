"""Measure the CPU time that FACE and VOICE add, by switching `people` on for indexed videos.

It counts the whole process: both stages, their reducer, and giving the sightings to people.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from longtake.app import Library, LongtakeError
from longtake.core import ranges


def cost_of(library: Library, video: Path) -> tuple[float, float]:
    """Return the CPU seconds that recognising people took, and the video's length."""
    stream = library.index(video, people=False, captions=False, speech=False, ocr=False)
    started = time.process_time()
    library.recognise(stream.name)
    while library.people(stream.name, k=1, appearances=0).behind:
        time.sleep(0.5)
    return time.process_time() - started, ranges.length(stream.coverage.recorded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "first", type=Path, help="a video with faces and voices, to load the models"
    )
    parser.add_argument("videos", type=Path, nargs="+", help="the videos to measure")
    arguments = parser.parse_args()
    try:
        with TemporaryDirectory() as home, Library(home) as library:
            cost_of(library, arguments.first)
            for video in arguments.videos:
                spent, length = cost_of(library, video)
                print(f"{video.name}: {spent / length:.3f} CPU seconds a second, of {length:.0f} s")
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
