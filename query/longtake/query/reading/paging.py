"""Reads all the scenes of a window, however many, a page at a time."""

import math
from collections.abc import Iterator

from longtake.core.index import Index
from longtake.core.ranges import Range
from longtake.query.reading.scenes import Reader
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import SceneInfo

SCENES_PER_READ = 500


def every_scene(
    index: Index, window: Window, words_in: Range = (0, math.inf)
) -> Iterator[SceneInfo]:
    while True:
        page = Reader(index, window).scenes(SCENES_PER_READ, words_in=words_in)
        yield from page
        if len(page) < SCENES_PER_READ:
            return
        window = window.between(page[-1].end, window.until)
