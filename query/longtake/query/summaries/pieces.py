"""Reads the scenes of an outline's chapters for the language model, in five-minute pieces.

The pieces lie on a fixed grid, so they stay the same as footage arrives.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.storage.transcript import read_transcripts
from longtake.query.outline.records import OutlineChapter
from longtake.query.reading.scenes import bare_scene
from longtake.query.reading.windows import Window
from longtake.query.scenes.reader import every_scene, scene_info
from longtake.query.schemas.streams import SceneInfo

PIECE_SECONDS = 300


@dataclass(frozen=True)
class ChapterPart:
    """As much of a chapter as lies in one piece."""

    chapter: int
    """The chapter's place in the outline."""
    start: float
    end: float
    scenes: list[SceneInfo]

    @property
    def has_words(self) -> bool:
        return any(scene.caption or scene.speech or scene.text for scene in self.scenes)


def pieces_of(
    index: Index, window: Window, chapters: Sequence[OutlineChapter]
) -> Iterator[list[ChapterPart]]:
    def parts() -> Iterator[ChapterPart]:
        size = PIECE_SECONDS
        for number, chapter in enumerate(chapters):
            for piece in range(int(chapter.start // size), math.ceil(chapter.end / size)):
                span = max(chapter.start, piece * size), min(chapter.end, (piece + 1) * size)
                yield ChapterPart(number, *span, list(_scenes(index, window, *span)))

    return (list(piece) for _, piece in groupby(parts(), lambda part: part.start // PIECE_SECONDS))


def halves(piece: list[ChapterPart]) -> tuple[list[ChapterPart], list[ChapterPart]]:
    """Split a piece of two or more scenes, so that each half has as many."""
    scenes = [(number, at) for number, part in enumerate(piece) for at in range(len(part.scenes))]
    number, at = scenes[len(scenes) // 2]
    if not at:
        return piece[:number], piece[number:]
    part = piece[number]
    cut = part.scenes[at].start
    early = replace(part, end=cut, scenes=part.scenes[:at])
    late = replace(part, start=cut, scenes=part.scenes[at:])
    return [*piece[:number], early], [late, *piece[number + 1 :]]


def _scenes(index: Index, window: Window, start: float, end: float) -> Iterator[SceneInfo]:
    """Yield the scenes of a range, cut at its edges."""
    # A wall-clock time costs a search of the archive, and only chapters need one.
    window, reached = replace(window, aired=False).between(start, end), start
    for scene in every_scene(index, window, (start, end)):
        yield scene.model_copy(
            update={"start": max(start, scene.start), "end": min(end, scene.end)}
        )
        reached = scene.end
    # The scene that has not ended yet, if any, has no caption but may have words.
    spans = ranges.add([], reached, end)
    words = read_transcripts(index, window.stream.id, spans, window.as_of)
    for span, transcript in zip(spans, words, strict=True):
        yield scene_info(window, bare_scene(*span), transcript)
