"""Reads a window's scenes in pieces, on a grid that does not move as footage arrives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.schema.streams import time_key
from longtake.core.storage.transcript import passages
from longtake.query.reading.scenes import every_scene
from longtake.query.reading.windows import Window
from longtake.query.schemas.streams import SceneInfo

PIECE_SECONDS = 300


@dataclass(frozen=True)
class Piece:
    """The scenes that start in one step of the grid. There is at least one."""

    scenes: list[SceneInfo]

    @property
    def start(self) -> float:
        return self.scenes[0].start

    @property
    def end(self) -> float:
        return self.scenes[-1].end


def pieces_of(index: Index, window: Window) -> Iterator[Piece]:
    for _, scenes in groupby(_scenes(index, window), lambda each: each.start // PIECE_SECONDS):
        yield Piece(list(scenes))


def _scenes(index: Index, window: Window) -> Iterator[SceneInfo]:
    # A wall-clock time costs a search of the archive, and only chapters need one.
    window, since = replace(window, aired=False), window.trim(0, 0)[0]
    for scene in every_scene(index, window.between(since, window.until), window.span):
        yield scene
        since = scene.end
    yield from _still_running(index, window, since)


def _still_running(index: Index, window: Window, since: float) -> Iterator[SceneInfo]:
    """The scene that has not ended yet has no caption, but may have words."""
    spans = ranges.before(ranges.remove(window.progress.done.searchable, 0, since), window.end)[-1:]
    words = passages(index, window.stream.id, spans, window.as_of)
    for (start, end), passage in zip(spans, words, strict=True):
        yield SceneInfo(
            id=time_key(start),
            start=start,
            end=end,
            wall_clock=None,
            cut=False,
            caption=None,
            details=None,
            speech=passage.speech or None,
            text="\n".join(passage.text) or None,
            entities=[],
        )
