"""Finds where chapters start, by kernel change-point detection on speech, headings and pictures.

Each place where a chapter could start has a cost. It is low at black, silence and a title card,
and high in the middle of a sentence or under a headline. The chosen places are those that make the
chapters most alike within themselves, less those costs.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from longtake.core import ranges
from longtake.core.text.folding import folded_words
from longtake.core.vectors import Array, Vector
from longtake.query.outline.graphics import Graphics, bridged
from longtake.query.outline.material import Look, Material, cosines

_SHORTEST_SECONDS = 3
# The weight of a second of pictures, of a sentence and of a second of a heading. A start costs 1.
_PICTURE_WEIGHT, _SENTENCE_WEIGHT, _HEADING_WEIGHT = 0.22, 0.7, 0.1
# Pictures that illustrate talk change within a subject, so they count for only this much.
_UNDER_TALK = 0.08
_WORDS_IN_A_FULL_SENTENCE = 5
# Sentences this close are one stretch of talk.
_TALK_PAUSE_SECONDS = 2.5
# A cut may fall this far inside a sentence, since words are timed loosely.
_SLACK_SECONDS = 0.6
# What each cue adds to the cost of a start.
_NO_CUT, _MID_SENTENCE, _UNDER_HEADING, _IN_CREDITS = 0.25, 1.0, 1.0, 100.0
_PAUSE, _BLACK, _CARD, _NEW_PICTURES, _LOGO_CHANGE = -0.3, -0.4, -0.5, -1.0, -0.6
_HEADLINE, _CREDITS_EDGE, _PROGRAMME_CARD = -0.15, -2.0, -1.5
# A pause and a change of pictures count for nothing at the first figure, and fully at the second.
_PAUSE_SECONDS, _PICTURES_APART = (0.7, 2.5), (0.2, 0.33)
_NEAR_SECONDS, _CUE_SECONDS = 15, 2
_SAME_PICTURE = 0.97
_PROGRAMME_CARD_HEIGHT = 0.08


@dataclass(frozen=True)
class Cues:
    """Measures the signs of a break at any time in some material."""

    material: Material
    graphics: Graphics
    pictures: list[Look]
    """The material's looks, less the black ones, which are alike in any two programmes."""
    black: ranges.Ranges
    spoken: ranges.Ranges

    @classmethod
    def of(
        cls, material: Material, graphics: Graphics, is_black: Callable[[float], bool]
    ) -> "Cues":
        spoken = ranges.union((line.start, line.end) for line in material.said)
        looks, times = material.looks, [look.time for look in material.looks]
        cuts = [scene.start for scene in material.scenes if scene.cut]
        beside = {bisect_left(times, cut) + side for cut in cuts for side in (-1, 0)}
        dark = {
            times[at]: looks[at].vector
            for at in sorted(beside)
            if 0 <= at < len(looks)
            and not ranges.covers(spoken, times[at], times[at])
            and is_black(times[at])
        }
        if (sample := next(iter(dark.values()), None)) is not None:
            dark |= {k.time: k.vector for k in looks if (k.vector * sample).sum() > _SAME_PICTURE}
        pictures = [look for look in looks if look.time not in dark]
        black = ranges.union((look.start, look.end) for look in looks if look.time in dark)
        return cls(material, graphics, pictures, black, spoken)

    @cached_property
    def programme_cards(self) -> ranges.Ranges:
        """The shots in which a channel, with its logo up, shows a large title and says nothing."""
        cards = [
            span
            for heading in self.graphics.headings
            if heading.is_card and heading.shown.line_height >= _PROGRAMME_CARD_HEIGHT
            for span in heading.spans
        ]
        return [
            (start, end)
            for start, end in ((scene.start, scene.end) for scene in self.material.scenes)
            if end - start <= _NEAR_SECONDS
            and ranges.length(ranges.within([(start, end)], ranges.union(cards)))
            > (end - start) / 2
            and ranges.length(ranges.within([(start, end)], self.spoken)) < _CUE_SECONDS / 2
            and self.logos_in(start, end)
            and self.pause(end) < 2 * _NEAR_SECONDS
        ]

    def pause(self, time: float) -> float:
        """Return the length of the silence at a time, or -1 if that is inside a sentence."""
        at = bisect_right(self.spoken, time - _SLACK_SECONDS, key=lambda span: span[0])
        before = self.spoken[at - 1][1] if at else self.material.start
        after = self.spoken[at][0] if at < len(self.spoken) else self.material.end
        return -1 if before > time + _SLACK_SECONDS else max(0, after - before)

    def is_black(self, time: float) -> bool:
        return bool(ranges.within(self.black, [(time - _SLACK_SECONDS, time + _SLACK_SECONDS)]))

    def pictures_apart(self, time: float, reach: float) -> float:
        """Return the cosine distance between the two most alike pictures on either side."""
        first, middle, last = (
            bisect_left(self.pictures, time + offset, key=lambda look: look.time)
            for offset in (-reach, 0, reach)
        )
        if not first < middle < last:
            return 0
        vectors = np.stack([look.vector for look in self.pictures[first:last]])
        return 1 - float(cosines(vectors[: middle - first], vectors[middle - first :]).max())

    def logos_in(self, start: float, end: float) -> set[int]:
        """Return the numbers of the logos that are up for most of a range."""
        span = max(start, self.material.start), min(end, self.material.end)
        return {
            number
            for number, spans in enumerate(self.graphics.logos)
            if ranges.length(ranges.within(spans, [span])) > (span[1] - span[0]) / 2
        }

    def logo_changes(self, time: float) -> bool:
        """Say whether every logo goes at a time, or the first one comes."""
        edges = (edge for spans in self.graphics.logos for span in spans for edge in span)
        if not any(abs(edge - time) <= _CUE_SECONDS for edge in edges):
            return False
        before, after = self.logos_in(time - 8, time), self.logos_in(time, time + 8)
        return bool(before or after) and before.isdisjoint(after)


def chapter_starts(cues: Cues) -> list[float]:
    """Return the times at which the material's chapters start, of which its own start is one."""
    material, places = cues.material, _places(cues)
    edges = np.array([material.start, *places, material.end])
    gains = sum(
        (_gains(edges, samples) for samples in _signals(cues) if samples),
        np.zeros((len(edges), len(edges))),
    )
    gains[edges[None, :] - edges[:, None] < _SHORTEST_SECONDS] = -np.inf
    costs = np.array([0, *(_cost(cues, time, is_cut) for time, is_cut in places.items()), 0])
    best, previous = np.zeros(len(edges)), np.zeros(len(edges), int)
    for at in range(1, len(edges)):
        totals = best[:at] + gains[:at, at]
        previous[at] = totals.argmax()
        best[at] = totals[previous[at]] - costs[at]
    starts = [int(previous[-1])]
    while starts[-1]:
        starts.append(int(previous[starts[-1]]))
    return [float(edges[at]) for at in reversed(starts)]


def _places(cues: Cues) -> dict[float, bool]:
    """Map each time at which a chapter could start to whether it is a cut, in time order."""
    material = cues.material
    cuts = [scene.start for scene in material.scenes if scene.cut]
    # Under one picture, a chapter starts with a sentence, a heading, or a part of the long shot.
    others = [round(line.start - 0.2, 3) for line in material.said]
    others += (heading.spans[0][0] for heading in cues.graphics.headings if heading.is_card)
    others += (scene.start for scene in material.scenes if not scene.cut)
    places = dict.fromkeys(others, False) | dict.fromkeys(cuts, True)
    return {time: places[time] for time in sorted(places) if material.start < time < material.end}


_Sample = tuple[float, float, Vector]
"""A time, a weight and a unit vector."""


def _signals(cues: Cues) -> Iterable[list[_Sample]]:
    talk = bridged(cues.spoken, _TALK_PAUSE_SECONDS)

    def picture_weight(look: Look) -> float:
        share = _UNDER_TALK if ranges.covers(talk, look.time, look.time) else 1
        return _PICTURE_WEIGHT * share * (look.end - look.start)

    yield [(look.time, picture_weight(look), look.vector) for look in cues.pictures]
    yield [
        (
            (line.start + line.end) / 2,
            _SENTENCE_WEIGHT * min(1, len(folded_words(line.text)) / _WORDS_IN_A_FULL_SENTENCE),
            line.vector,
        )
        for line in cues.material.said
    ]
    yield [
        (float(time), _HEADING_WEIGHT, heading.shown.vector)
        for heading in cues.graphics.headings
        if heading.shown.vector is not None
        for start, end in heading.spans
        for time in np.arange(start + 0.5, end)
    ]


def _gains(edges: Array, samples: Sequence[_Sample]) -> Array:
    """Return, for each pair of edges, how much of the samples' scatter their mean explains."""
    times, weights, vectors = map(np.array, zip(*samples, strict=True))
    cells = np.searchsorted(edges, times, "right").clip(1, len(edges) - 1)
    sums, totals = np.zeros((len(edges), vectors.shape[1]), np.float32), np.zeros(len(edges))
    np.add.at(sums, cells, (vectors * weights[:, None]).astype(np.float32))
    np.add.at(totals, cells, weights)
    products = cosines(sums, sums).astype(float).cumsum(axis=0).cumsum(axis=1)
    lengths, totals = products.diagonal(), totals.cumsum()
    squares = lengths[:, None] + lengths[None, :] - 2 * products
    between = totals[None, :] - totals[:, None]
    gains: Array = np.where(between > 1e-6, squares / between.clip(1e-6), 0)
    return gains


def _cost(cues: Cues, time: float, is_cut: bool) -> float:
    graphics, pause = cues.graphics, cues.pause(time)
    if ranges.covers(graphics.credits, time - _CUE_SECONDS, time + _CUE_SECONDS):
        return _IN_CREDITS
    quiet = float(np.interp(pause, _PAUSE_SECONDS, (0, 1)))
    is_in_talk = 0 <= pause < _NEAR_SECONDS
    cost = 1 + _MID_SENTENCE * (pause < 0) + _PAUSE * quiet * is_in_talk
    inside = time - _CUE_SECONDS, time + _CUE_SECONDS
    if any(ranges.covers(heading.spans, *inside) for heading in graphics.headings):
        cost += _UNDER_HEADING
    opening = [h for h in graphics.headings if -0.5 <= h.spans[0][0] - time <= _CUE_SECONDS]
    cost += min((_CARD * (1 + quiet) / 2 if h.is_card else _HEADLINE for h in opening), default=0)
    if any(abs(edge - time) <= _SLACK_SECONDS for card in cues.programme_cards for edge in card):
        cost += _PROGRAMME_CARD
    if not is_cut:
        return cost + _NO_CUT
    apart = float(np.interp(cues.pictures_apart(time, _NEAR_SECONDS), _PICTURES_APART, (0, 1)))
    if cues.logos_in(time - _NEAR_SECONDS, time) & cues.logos_in(time, time + _NEAR_SECONDS):
        apart /= 2
    cost += _NEW_PICTURES * apart * quiet + _BLACK * quiet * cues.is_black(time)
    cost += _LOGO_CHANGE * cues.logo_changes(time)
    if any(-0.5 <= start - time <= 2 * _CUE_SECONDS for start, _ in graphics.credits):
        cost += _CREDITS_EDGE
    return cost
