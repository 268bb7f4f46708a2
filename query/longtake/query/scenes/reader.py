"""Reads a window's scenes with their captions, speech and text, as known at its `as_of`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.ranges import Range
from longtake.core.schema.scans import Scene
from longtake.core.storage.transcript import SpanTranscript, read_transcripts
from longtake.query.reading.scenes import bare_scene
from longtake.query.reading.windows import Window
from longtake.query.scenes.captions import CaptionReader, ResolvedCaption
from longtake.query.schemas.streams import SceneInfo

# Sound with no picture has no cuts, so its scenes lie on a grid.
_SOUND_SCENE_SECONDS = 20
SCENES_PER_READ = 500


class SceneReader:
    def __init__(self, index: Index, window: Window) -> None:
        self._index = index
        self._window = window
        self.captions = CaptionReader(index, window)

    def scenes(
        self, limit: int, before: float | None = None, words_in: ranges.Range = (0, math.inf)
    ) -> list[SceneInfo]:
        """Return the window's first `limit` scenes that start before the time `before`.

        Scenes are not trimmed to the window, but their speech and text are limited to `words_in`.
        """
        window = self._window
        end = window.end if before is None else min(before, window.end)
        where = replace(window.where("scene"), until=None if end == math.inf else end)
        seen = (Scene.model_validate(item.body) for item in self._index.ordered(where, limit))
        sounds = islice(self._sound_scenes(window.since or 0), limit)
        heard = takewhile(lambda scene: scene.start < end, sounds)
        scenes = sorted([*seen, *heard], key=lambda scene: scene.start)[:limit]
        captions = self.captions.of([scene.id for scene in scenes])
        spans = [
            (_clamped(scene.start, words_in), _clamped(scene.end, words_in)) for scene in scenes
        ]
        words = read_transcripts(self._index, window.stream.id, spans, window.as_of)
        return [
            scene_info(window, scene, transcript, captions.get(scene.id))
            for scene, transcript in zip(scenes, words, strict=True)
        ]

    def scene_at(self, time: float) -> Scene | None:
        """Return the scene at a time, with only its start, end and id filled in."""
        if span := self._index.span_at("scene", self._window.stream.id, time, self._window.as_of):
            return bare_scene(*span)
        scene = next(self._sound_scenes(time), None)
        return scene if scene and scene.start <= time else None

    def _sound_scenes(self, since: float) -> Iterator[Scene]:
        """Yield the scenes of footage that has sound and no picture."""
        progress, size = self._window.progress, _SOUND_SCENE_SECONDS
        spans = ranges.remove(progress.done.sound_only, 0, progress.expired.everything.time)
        if self._window.as_of is not None:
            spans = ranges.before(spans, self._window.as_of)
        for start, end in spans:
            for number in range(int(max(start, since) // size), math.ceil(end / size)):
                edges = max(start, number * size), min(end, (number + 1) * size)
                if edges[1] > since:
                    yield bare_scene(*edges)


def scene_info(
    window: Window, scene: Scene, words: SpanTranscript, caption: ResolvedCaption | None = None
) -> SceneInfo:
    return SceneInfo(
        id=scene.id,
        start=scene.start,
        end=scene.end,
        wall_clock=window.wall_clock(scene.start),
        cut=scene.cut,
        caption=(caption.brief or None) if caption else None,
        details=(caption.details or None) if caption else None,
        speech=words.speech or None,
        text="\n".join(words.text) or None,
        entities=caption.entities if caption else [],
    )


def _clamped(time: float, span: ranges.Range) -> float:
    return min(max(time, span[0]), span[1])


def every_scene(
    index: Index, window: Window, words_in: Range = (0, math.inf)
) -> Iterator[SceneInfo]:
    """Yield all the scenes of a window, reading them a page at a time."""
    while True:
        page = SceneReader(index, window).scenes(SCENES_PER_READ, words_in=words_in)
        yield from page
        if len(page) < SCENES_PER_READ:
            return
        window = window.between(page[-1].end, window.until)
