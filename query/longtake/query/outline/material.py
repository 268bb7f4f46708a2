"""Reads the cuts, pictures, sentences, text and captions that an outline is made from."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from longtake.core.index import Index, Item, Kind, Where
from longtake.core.models.protocols import TextEncoder
from longtake.core.schema.base import Box
from longtake.core.schema.items import CaptionItem, SpeechItem, TextItem, with_leading_space
from longtake.core.schema.scans import Scene
from longtake.core.schema.speech import Word
from longtake.core.storage.transcript import all_items
from longtake.core.vectors import Array, Vector
from longtake.query.reading.windows import Window

# Footage is read in cells of this length. The cache holds the longest chapter with its context.
_CELL_SECONDS, _CELLS_CACHED = 300, 16
_TEXTS_CACHED = 1000
# A headline is wider than this share of the picture, stays this long, and has at most these lines.
_HEADLINE_WIDTH, _HEADLINE_SECONDS, _HEADLINE_LINES = 0.2, 3, 3
# A line with no full stop runs on into the next, within these limits.
_RUN_ON_PAUSE, _LONGEST_SENTENCE_SECONDS = 1.0, 25
_SENTENCE_END = re.compile("[.!?\u2026\u3002\uff01\uff1f\u061f\u0964][\"'\u201d\u00bb\u300d)]*$")


@dataclass(frozen=True)
class Look:
    """A run of similar keyframes, and the vector of the one at `time`."""

    start: float
    end: float
    time: float
    vector: Vector


@dataclass(frozen=True)
class Utterance:
    """A spoken sentence."""

    words: list[Word]
    vector: Vector

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip()


@dataclass(frozen=True)
class ScreenText:
    start: float
    end: float
    time: float
    lines: list[str]
    box: Box
    moving: bool
    vector: Vector | None

    @property
    def text(self) -> str:
        return " ".join(self.lines)

    @property
    def line_height(self) -> float:
        return (self.box[3] - self.box[1]) / len(self.lines)


@dataclass(frozen=True)
class SceneCaption:
    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Material:
    """What the index holds of one range of a stream. Each list is in time order."""

    start: float
    end: float
    scenes: list[Scene]
    looks: list[Look]
    said: list[Utterance]
    shown: list[ScreenText]
    captions: list[SceneCaption]


class MaterialReader:
    """Reads overlapping ranges of a stream, as known at the window's `as_of`, each item once."""

    def __init__(self, index: Index, window: Window, text_model: TextEncoder) -> None:
        self._index = index
        self._window = window
        self._text_model = text_model
        self._embed = lru_cache(_TEXTS_CACHED)(text_model.embed)
        self._cell = lru_cache(_CELLS_CACHED)(self._read_cell)

    def read(self, start: float, end: float) -> Material:
        numbers = range(int(start // _CELL_SECONDS), math.ceil(end / _CELL_SECONDS))
        cells = [self._cell(number) for number in numbers]

        def found(kind: Kind) -> Iterator[tuple[Item, Vector | None]]:
            distinct = {item.key: (item, vector) for cell in cells for item, vector in cell[kind]}
            return (pair for pair in distinct.values() if pair[0].end > start < end > pair[0].start)

        scenes = [Scene.model_validate(item.body) for item, _ in found("scene")]
        lines = (
            Utterance(words, vector)
            for item, vector in found("speech")
            if vector is not None and (words := SpeechItem.model_validate(item.body).words)
        )
        shown = [_screen_text(item, vector, start, end) for item, vector in found("text")]
        captions = [
            SceneCaption(item.start, item.end, CaptionItem.model_validate(item.body).brief)
            for item, _ in found("caption")
        ]
        looks = list(_looks(found("frame"), start, end))
        said = said_between(_sentences(lines), start, end)
        return Material(start, end, scenes, looks, said, shown, captions)

    def _read_cell(self, number: int) -> dict[Kind, list[tuple[Item, Vector | None]]]:
        window, span = self._window, (number * _CELL_SECONDS, (number + 1) * _CELL_SECONDS)
        recipes = window.progress.plan.recipes() if window.progress.plan else {}
        stages = {"frame": "scan", "speech": "hear", "text": "read"}

        def items(kind: Kind) -> list[tuple[Item, Vector | None]]:
            where = Where(kind, [window.stream.id], *span, window.as_of)
            found, vectors = list(all_items(self._index, where)), {}
            if found and kind in stages:
                # A stage that was turned off part-way has results and no recipe.
                recipe = recipes.get(stages[kind])
                model = recipe.model if recipe else self._text_model.name
                embedded = self._index.with_vectors(where, model, len(found))
                vectors = {item.key: vector for item, vector in embedded}
                if kind == "text" and model == self._text_model.name:
                    vectors |= {
                        i.key: self._embed(text) for i in found if (text := _uncapitalised(i))
                    }
            return [(item, vectors.get(item.key)) for item in found]

        return {kind: items(kind) for kind in ("scene", "caption", *stages)}


def said_between(sentences: Iterable[Utterance], start: float, end: float) -> list[Utterance]:
    """Return the sentences with only those of their words whose middles lie in a range."""
    return [
        replace(sentence, words=words)
        for sentence in sentences
        if sentence.end >= start
        and sentence.start <= end
        and (words := [word for word in sentence.words if start <= word.middle < end])
    ]


def unit(vector: Array) -> Vector:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)


def mean_direction(vectors: Sequence[Vector]) -> Vector:
    return unit(np.sum(vectors, axis=0))


def cosines(rows: Array, columns: Array) -> Array:
    # Not a matrix product, whose threads would take the cores from the models.
    products: Array = np.einsum("iv,jv->ij", rows, columns)
    return products


def _looks(
    frames: Iterable[tuple[Item, Vector | None]], start: float, end: float
) -> Iterator[Look]:
    # A vector is taken part-way through its run, which begins where the one before it ends.
    reached = None
    for item, vector in frames:
        if vector is not None:
            began = item.start if reached is None else min(reached, item.start)
            yield Look(max(start, began), min(end, item.end), item.start, vector)
        reached = item.end


def _sentences(lines: Iterable[Utterance]) -> list[Utterance]:
    sentences: list[Utterance] = []
    for line in lines:
        last = sentences[-1] if sentences else None
        if (
            last
            and not _SENTENCE_END.search(last.text)
            and line.start - last.words[-1].start >= 0
            and line.start - last.end < _RUN_ON_PAUSE
            and line.end - last.start <= _LONGEST_SENTENCE_SECONDS
        ):
            vector = unit(last.vector * len(last.words) + line.vector * len(line.words))
            sentences[-1] = Utterance([*last.words, *with_leading_space(line.words)], vector)
        else:
            sentences.append(line)
    return sentences


def _uncapitalised(item: Item) -> str | None:
    """Put a headline that is all in capitals in sentence case, which the model reads better."""
    body = TextItem.model_validate(item.body)
    is_headline = (
        not body.moving
        and body.box[2] - body.box[0] >= _HEADLINE_WIDTH
        and item.end - item.start >= _HEADLINE_SECONDS
        and body.text.count("\n") < _HEADLINE_LINES
    )
    return " ".join(body.text.split()).capitalize() if is_headline and body.text.isupper() else None


def _screen_text(item: Item, vector: Vector | None, start: float, end: float) -> ScreenText:
    body = TextItem.model_validate(item.body)
    lines = [" ".join(line.split()) for line in body.text.split("\n")]
    span = max(start, item.start), min(end, item.end)
    return ScreenText(*span, body.time, lines, body.box, body.moving, vector)
