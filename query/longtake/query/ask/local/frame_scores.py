"""Stored keyframes, against all of which some words are scored at the cost of one embedding."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from longtake.core import ranges
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import FrameVector
from longtake.query.search.signals import VISUAL_SCALE

Points = NDArray[np.float64]


class FrameScorer:
    """The keyframes in and around some segments, in order. Each is its scene, at its own time."""

    def __init__(self, inquiry: AskContext, segments: Iterable[Segment], reach: float = 0) -> None:
        self._footage, self._encoder = inquiry.footage, inquiry.models.frames
        self.frames: list[Segment] = []
        self._stored: list[FrameVector] = []
        spans: dict[str, list[ranges.Range]] = defaultdict(list)
        for each in segments:
            spans[each.window.stream.name].append((max(0, each.start - reach), each.end + reach))
        for window in self._footage.windows:
            for span in ranges.union(spans[window.stream.name]):
                scenes = self._footage.segments(window, *span)
                starts = [each.start for each in scenes]
                keyframes = self._footage.keyframes(window, *window.trim(*span)) if scenes else []
                for frame in keyframes:
                    scene = scenes[max(0, bisect_right(starts, frame.time) - 1)]
                    if scene.start <= frame.time < scene.end and scene.has_picture:
                        self.frames.append(scene.at(frame.time))
                        self._stored.append(frame)

    def points(self, text: str) -> Points:
        """Return the log-odds that each frame shows it, on search's scale."""
        if not self.frames:
            return np.zeros(0)
        words = self._encoder.embed_text(self._footage.without_names(text))
        cosines = (np.stack([each.vector for each in self._stored]) @ words).astype(np.float64)
        return VISUAL_SCALE * (cosines - self._encoder.even_odds_cosine)

    def seconds_after(self, moment: Segment) -> Points:
        """Return how much later each frame is. One from another stream is NaN."""
        return np.array(
            [e.time - moment.time if e.window is moment.window else np.nan for e in self.frames]
        )

    def likeness(self, one: int, other: int) -> float:
        return float(self._stored[one].vector @ self._stored[other].vector)

    def start(self, at: int) -> float:
        """Return where the footage that a frame stands for begins. Together they fill a scene."""
        is_first = at == 0 or self.frames[at - 1].place != self.frames[at].place
        return self.frames[at].start if is_first else self._stored[at - 1].until

    def end(self, at: int) -> float:
        is_last = at + 1 == len(self.frames) or self.frames[at + 1].place != self.frames[at].place
        return self.frames[at].end if is_last else self._stored[at].until
