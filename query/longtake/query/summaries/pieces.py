"""Reads a summary's input from the index, in five-minute pieces. It loads no model.

The pieces lie on a fixed grid, so they stay the same as footage arrives.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from longtake.core import ranges
from longtake.core.index import Index, Item, Kind, Where
from longtake.core.schema.base import Box
from longtake.core.schema.items import SpeechItem, TextItem
from longtake.core.storage.transcript import MIN_VISIBLE_SECONDS, is_text_visible, read_transcripts
from longtake.core.vectors import Vector
from longtake.query.reading.scenes import bare_scene, every_scene, scene_info
from longtake.query.reading.windows import Window
from longtake.query.schemas.streams import SceneInfo

PIECE_SECONDS = 300


@dataclass(frozen=True)
class SummaryPiece:
    """The scenes that start in one five-minute interval of a stream. There is at least one."""

    scenes: list[SceneInfo]

    @property
    def start(self) -> float:
        return self.scenes[0].start

    @property
    def end(self) -> float:
        return self.scenes[-1].end


def pieces_of(index: Index, window: Window) -> Iterator[SummaryPiece]:
    for _, scenes in groupby(_scenes(index, window), lambda scene: scene.start // PIECE_SECONDS):
        yield SummaryPiece(list(scenes))


def _scenes(index: Index, window: Window) -> Iterator[SceneInfo]:
    # A wall-clock time costs a search of the archive, and only chapters need one.
    window, since = replace(window, aired=False), window.trim(0, 0)[0]
    for scene in every_scene(index, window.between(since, window.until), window.span):
        yield scene
        since = scene.end
    # The scene that has not ended yet, if any, has no caption but may have words.
    spans = ranges.before(ranges.remove(window.progress.done.searchable, 0, since), window.end)[-1:]
    words = read_transcripts(index, window.stream.id, spans, window.as_of)
    for span, transcript in zip(spans, words, strict=True):
        yield scene_info(window, bare_scene(*span), transcript)


@dataclass(frozen=True)
class SpokenLine:
    start: float
    end: float
    text: str
    vector: Vector


@dataclass(frozen=True)
class OnScreenText:
    start: float
    end: float
    text: str
    box: Box


@dataclass
class SceneContent:
    """A scene with the vectors, speech and on-screen text that an extracted summary uses."""

    scene: SceneInfo
    look: Vector | None = None
    """The time-weighted mean of the scene's frame vectors."""
    caption: Vector | None = None
    said: list[SpokenLine] = field(default_factory=list)
    shown: list[OnScreenText] = field(default_factory=list)
    """The on-screen texts that first appear during the scene."""

    @property
    def seconds(self) -> float:
        return self.scene.end - self.scene.start


def scene_contents(
    index: Index, window: Window, piece: SummaryPiece, text_model: str
) -> list[SceneContent]:
    """Read the vectors, speech and on-screen text of a piece's scenes."""
    found = [SceneContent(scene) for scene in piece.scenes]
    starts, plan = [scene.start for scene in piece.scenes], window.progress.plan
    if plan is None:
        return found

    since, until = window.span

    def where(kind: Kind) -> Where:
        return Where(
            kind, [window.stream.id], max(piece.start, since), min(piece.end, until), window.as_of
        )

    def embedded(kind: Kind, stage: str) -> list[tuple[Item, Vector]]:
        recipe = plan.recipe(stage)
        model = recipe.model if recipe else text_model
        return index.with_vectors(where(kind), model, index.count(where(kind)))

    def holding(time: float) -> SceneContent | None:
        at = bisect_right(starts, time) - 1
        return found[at] if at >= 0 and time < found[at].scene.end else None

    # A vector is taken part-way through its run, which begins where the one before it ends.
    reached = piece.start
    for item, vector in embedded("frame", "scan"):
        if content := holding(item.start):
            seconds = min(item.end, content.scene.end) - max(reached, content.scene.start)
            weighted = vector * np.float32(seconds)
            content.look = weighted if content.look is None else content.look + weighted
        reached = item.end
    for content in found:
        content.look = None if content.look is None else unit(content.look)
    for item, vector in embedded("caption", "caption"):
        if (content := holding(item.start)) and content.scene.caption:
            content.caption = vector
    for item, vector in embedded("speech", "hear"):
        words = [w for w in SpeechItem.model_validate(item.body).words if since <= w.middle < until]
        if words and (content := holding((words[0].start + words[-1].end) / 2)):
            text = "".join(word.text for word in words).strip()
            content.said.append(SpokenLine(words[0].start, words[-1].end, text, vector))
    for item in index.ordered(where("text"), index.count(where("text"))):
        body, start = TextItem.model_validate(item.body), max(item.start, since)
        # A text that first appeared in an earlier piece is listed there.
        if piece.start - start >= MIN_VISIBLE_SECONDS:
            continue
        later = found[max(0, bisect_right(starts, start) - 1) :]
        showing = (
            c for c in later if is_text_visible((c.scene.start, c.scene.end), item, body.time)
        )
        if content := next(showing, None):
            content.shown.append(OnScreenText(item.start, item.end, body.text, body.box))
    return found


def unit(vector: Vector) -> Vector:
    return vector / np.float32(np.linalg.norm(vector) or 1)
