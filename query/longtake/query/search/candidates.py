"""Gathers clues into distinct moments, and gives each one score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from longtake.query.reading.scenes import SceneReader
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.search.signals import SignalMatch

# The signals are not independent, so one that agrees with the best counts for only this much.
_AGREEMENT = 0.5
# A signal is named as having matched unless it is both unlikely and this far behind the best.
_POINTS_BEHIND = 2.0
# Footage that is not in a scene yet has no edges, so clues this close count as one moment.
_SAME_MOMENT_SECONDS = 3.0
# Within a scene, a sure clue this far from every better one is another moment.
_APART_SECONDS = 5.0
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
    clues: dict[Signal, SignalMatch] = field(default_factory=dict)
    """The best of each signal."""
    taken: list[SignalMatch] = field(default_factory=list)
    presence: float = 0
    """Points for showing those whom the query names."""

    @property
    def phrases(self) -> set[int]:
        return {clue.phrase for clue in self.taken if clue.phrase is not None}

    @property
    def lead(self) -> SignalMatch:
        return max(self.clues.values(), key=_rank)

    @property
    def score(self) -> float:
        """The surest signal's points. The others can only add to them."""
        lead = self.lead
        others = (each.points for each in self.clues.values() if each is not lead)
        agreement = sum(_softplus(min(each, lead.points)) for each in others)
        return lead.points + _AGREEMENT * agreement + self.presence

    @property
    def time(self) -> float:
        """A caption speaks of its whole scene, so a frame tells better when."""
        lead = self.lead
        return (self.clues.get("visual", lead) if lead.signal == "caption" else lead).time

    @property
    def matched(self) -> list[SignalMatch]:
        bar = min(0, self.lead.points - _POINTS_BEHIND)
        clues = sorted(self.clues.values(), key=_rank, reverse=True)
        return [e for e in clues if e.points >= bar or (self.presence and e.signal == "caption")]

    @property
    def spoken(self) -> list[SignalMatch]:
        """Its matches in speech, in time order: one for each quotation, or else the best."""
        said = sorted((each for each in self.taken if each.signal == "speech"), key=_rank)
        quoted = {each.phrase: each for each in said if each.phrase is not None}
        if len(quoted) > 1:
            return sorted(quoted.values(), key=lambda each: each.start)
        return [each for each in self.matched if each.signal == "speech"]

    def holds(self, clue: SignalMatch) -> bool:
        if not self.has_edges:
            return abs(clue.time - self.lead.time) < _SAME_MOMENT_SECONDS
        return self.start <= clue.time < self.end

    def take(self, clue: SignalMatch) -> None:
        self.clues[clue.signal] = max(self.clues.get(clue.signal, clue), clue, key=_rank)
        self.taken.append(clue)

    def parts(self) -> list["CandidateHit"]:
        """Divide a long scene in which the query comes true more than once."""
        peaks = _peaks([clue for clue in self.taken if clue.signal != "caption"])
        if len(peaks) < 2:
            return [self]
        middles = (round((a + b) / 2, 3) for a, b in pairwise(sorted(peaks)))
        edges = pairwise([self.start, *middles, self.end])
        parts = [replace(self, start=start, end=end, clues={}, taken=[]) for start, end in edges]
        for clue in self.taken:
            # A caption speaks of the whole scene, and counts once.
            time = peaks[0] if clue.signal == "caption" else clue.time
            next(part for part in parts if time < part.end or part is parts[-1]).take(clue)
        return parts


class CandidateHits:
    def __init__(self, windows: Mapping[str, Window], readers: Mapping[str, SceneReader]) -> None:
        self._windows = windows
        self._readers = readers
        self._of_stream: dict[str, list[CandidateHit]] = {stream: [] for stream in windows}

    def all(self) -> list[CandidateHit]:
        return [moment for moments in self._of_stream.values() for moment in moments]

    def add(self, clues: Sequence[SignalMatch], most_new: int) -> None:
        """Take clues best first. Past `most_new`, they only join moments that are there."""
        for clue in clues:
            known = self._of_stream[clue.stream]
            moment = next((each for each in known if each.holds(clue)), None)
            if moment is None and most_new:
                known.append(moment := self.around(clue))
                most_new -= 1
            if moment:
                moment.take(clue)

    def around(self, clue: SignalMatch) -> CandidateHit:
        if scene := self._readers[clue.stream].scene_at(clue.time):
            return CandidateHit(clue.stream, scene.start, scene.end, scene.id)
        running = self._windows[clue.stream].open_scene()
        if running and running[0] <= clue.time < running[1]:
            return CandidateHit(clue.stream, *running, None)
        return CandidateHit(clue.stream, clue.start, clue.end, None, has_edges=False)


def play_from(start: float) -> float:
    """Return the time to play from, so as to hear the whole of a word that starts at this one."""
    return round(max(0, start - LEAD_IN_SECONDS), 3)


def words_start(clue: SignalMatch) -> float:
    """Return where to begin listening to a match in speech."""
    opening = clue.sentence[0] if clue.sentence else clue.start
    is_far = clue.phrase is not None and clue.start - opening > _RUN_UP_SECONDS
    return clue.start if is_far else opening


def _peaks(clues: list[SignalMatch]) -> list[float]:
    """Return the times of the sure clues that have no better one near them, best first."""
    sure = sorted((clue for clue in clues if clue.points >= 0), key=_rank, reverse=True)
    return [
        clue.time
        for number, clue in enumerate(sure)
        if all(_seconds_between(clue, better) >= _APART_SECONDS for better in sure[:number])
    ]


def _seconds_between(one: SignalMatch, other: SignalMatch) -> float:
    return max(one.start, other.start) - min(one.end, other.end)


def _rank(clue: SignalMatch) -> tuple[bool, float]:
    return clue.phrase is not None, clue.points


def _softplus(points: float) -> float:
    return max(points, 0) + math.log1p(math.exp(-abs(points)))
