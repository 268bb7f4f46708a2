"""Groups the signals' matches into candidate hits, usually one for each scene, and scores them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from longtake.query.reading.windows import Window
from longtake.query.scenes.reader import SceneReader
from longtake.query.schemas.search import HitSignal
from longtake.query.search.signals import SignalMatch

# The signals are not independent, so one that agrees with the best counts for only this much.
_AGREEMENT_WEIGHT = 0.5
# A hit lists a signal as matched unless its points are negative and this far below the best.
_POINTS_BEHIND = 2.0
# Footage that is not yet in a scene has no edges, so matches this close make one candidate.
_SAME_MOMENT_SECONDS = 3.0
# Within a scene, a likely match this far from every better one makes another candidate.
_APART_SECONDS = 5.0
# These are about a whole scene, and count for only one part of it.
_OF_SCENES = ("caption", "face", "voice")
LEAD_IN_SECONDS = 0.5
# A quoted phrase is played from its sentence's start, unless that is further back than this.
_RUN_UP_SECONDS = 2.0


@dataclass
class CandidateHit:
    stream: str
    start: float
    end: float
    scene: str | None
    has_edges: bool = True
    by_signal: dict[HitSignal, SignalMatch] = field(default_factory=dict)
    """Each signal's best match."""
    matches: list[SignalMatch] = field(default_factory=list)
    name_points: float = 0
    """The score added because the scene shows entities that the query names."""

    @property
    def phrases(self) -> set[int]:
        return {match.phrase for match in self.matches if match.phrase is not None}

    @property
    def best(self) -> SignalMatch:
        return max(self.by_signal.values(), key=_rank)

    @property
    def score(self) -> float:
        """The best match's score, plus bonuses for other signals and for named entities."""
        best = self.best
        others = (match.points for match in self.by_signal.values() if match is not best)
        agreement = sum(_softplus(min(points, best.points)) for points in others)
        return best.points + _AGREEMENT_WEIGHT * agreement + self.name_points

    @property
    def time(self) -> float:
        """The best match's time. A caption spans its scene, so a matching frame's time wins."""
        best = self.best
        return (self.by_signal.get("visual", best) if best.signal == "caption" else best).time

    @property
    def matched(self) -> list[SignalMatch]:
        threshold = min(0, self.best.points - _POINTS_BEHIND)
        ranked = sorted(self.by_signal.values(), key=_rank, reverse=True)
        return [
            match
            for match in ranked
            if match.points >= threshold or (self.name_points and match.signal in _OF_SCENES)
        ]

    @property
    def speech_matches(self) -> list[SignalMatch]:
        """The matches in speech, in time order: one for each quoted phrase, or else the best."""
        said = sorted((match for match in self.matches if match.signal == "speech"), key=_rank)
        quoted = {match.phrase: match for match in said if match.phrase is not None}
        if len(quoted) > 1:
            return sorted(quoted.values(), key=lambda match: match.start)
        return [match for match in self.matched if match.signal == "speech"]

    def contains(self, match: SignalMatch) -> bool:
        if not self.has_edges:
            return abs(match.time - self.best.time) < _SAME_MOMENT_SECONDS
        return self.spans(match.time)

    def spans(self, time: float) -> bool:
        return self.start <= time < self.end

    def add(self, match: SignalMatch) -> None:
        before = self.by_signal.get(match.signal, match)
        self.by_signal[match.signal] = max(before, match, key=_rank)
        self.matches.append(match)

    def split(self) -> list["CandidateHit"]:
        """Split the candidate if its scene has likely matches that are far apart."""
        peaks = _peak_times([match for match in self.matches if match.signal not in _OF_SCENES])
        if len(peaks) < 2:
            return [self]
        middles = (round((a + b) / 2, 3) for a, b in pairwise(sorted(peaks)))
        edges = pairwise([self.start, *middles, self.end])
        parts = [
            replace(self, start=start, end=end, by_signal={}, matches=[]) for start, end in edges
        ]
        for match in self.matches:
            time = peaks[0] if match.signal in _OF_SCENES else match.time
            next(part for part in parts if time < part.end or part is parts[-1]).add(match)
        return parts


class CandidateHits:
    def __init__(self, windows: Mapping[str, Window], readers: Mapping[str, SceneReader]) -> None:
        self._windows = windows
        self._readers = readers
        self._by_stream: dict[str, list[CandidateHit]] = {stream: [] for stream in windows}

    def all(self) -> list[CandidateHit]:
        return [candidate for candidates in self._by_stream.values() for candidate in candidates]

    def add(self, matches: Sequence[SignalMatch], max_new: int) -> None:
        """Add each match to the candidate that contains it, making up to `max_new` new ones."""
        for match in matches:
            known = self._by_stream[match.stream]
            candidate = next((candidate for candidate in known if candidate.contains(match)), None)
            if candidate is None and max_new:
                known.append(candidate := self.around(match))
                max_new -= 1
            if candidate:
                candidate.add(match)

    def around(self, match: SignalMatch) -> CandidateHit:
        """Return an empty candidate for the scene that a match falls in."""
        if scene := self._readers[match.stream].scene_at(match.time):
            return CandidateHit(match.stream, scene.start, scene.end, scene.id)
        open_scene = self._windows[match.stream].open_scene()
        if open_scene and open_scene[0] <= match.time < open_scene[1]:
            return CandidateHit(match.stream, *open_scene, None)
        return CandidateHit(match.stream, match.start, match.end, None, has_edges=False)


def play_from(start: float) -> float:
    """Return a time just before `start`, so that a word that starts then is heard whole."""
    return round(max(0, start - LEAD_IN_SECONDS), 3)


def words_start(match: SignalMatch) -> float:
    """Return a speech match's sentence start, or a quoted phrase's own start if much later."""
    opening = match.sentence[0] if match.sentence else match.start
    is_far = match.phrase is not None and match.start - opening > _RUN_UP_SECONDS
    return match.start if is_far else opening


def _peak_times(matches: list[SignalMatch]) -> list[float]:
    """Return the times of the likely matches that have no better one near them, best first."""
    sure = sorted((match for match in matches if match.points >= 0), key=_rank, reverse=True)
    return [
        match.time
        for number, match in enumerate(sure)
        if all(_seconds_between(match, better) >= _APART_SECONDS for better in sure[:number])
    ]


def _seconds_between(one: SignalMatch, other: SignalMatch) -> float:
    return max(one.start, other.start) - min(one.end, other.end)


def _rank(match: SignalMatch) -> tuple[bool, float]:
    return match.phrase is not None, match.points


def _softplus(points: float) -> float:
    return max(points, 0) + math.log1p(math.exp(-abs(points)))
