"""Finds who speaks when in one sound.

The speech is cut into overlapping pieces, whose prints are clustered into speakers. Each piece is
given to a speaker, with a penalty for changes. If there are several, pieces of half the length
then show where one gives way to the next.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from longtake.core import ranges
from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.protocols import VoiceModel
from longtake.core.ranges import Range, Ranges
from longtake.core.vectors import Array, Vector
from longtake.indexer.stages.voice.clustering import best_path, cluster
from longtake.indexer.stages.voice.turns import LONGEST_PAUSE_SECONDS, quietest, turns_of

PIECE_SECONDS = 1.6
# A shorter piece can join a speaker, but its print is too unsure to make one.
SOLID_SECONDS = 0.65
MAX_PRINTS = 8
# These four are shares of the distance from the model's `same_speaker` to 1. Clustering is the
# stricter, since linking can join two speakers later but cannot split one.
STRICTER = 0.1
CHANGE_PENALTY = 0.2
PAUSE_PENALTY = 0.05
UNKNOWN_BELOW = 0.2
_PURE_SHARE = 0.95
UNKNOWN = -1


class Piece(NamedTuple):
    start: float
    end: float
    span: Range
    """The stretch of unbroken speech that it is part of."""

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass
class Speaker:
    turns: Ranges
    prints: list[Vector] = field(repr=False)
    """Those of some of its pieces, the most typical first. Speech of no known speaker has none."""


def diarise(samples: Samples, model: VoiceModel) -> list[Speaker]:
    """Return the speakers of a sound, with times in seconds from its first sample."""
    if not (spans := model.find_speech(samples)):
        return []
    least = model.same_speaker
    pieces = _pieces(spans, PIECE_SECONDS)
    prints = _embed(samples, pieces, model)
    centres = _centres(pieces, prints, least + STRICTER * (1 - least))
    scores = _scores(prints, centres, least)
    labelled, labels = pieces, _labels(pieces, scores)
    if len(set(labels) - {UNKNOWN}) > 1:
        labelled = _pieces(spans, PIECE_SECONDS / 2)
        fine = _scores(_embed(samples, labelled, model), centres, least)
        labels = _labels(labelled, _blended(pieces, scores, labelled, fine))
    stretches = _stretches(samples, labelled, labels)
    speakers = []
    for label, turns in turns_of(stretches).items():
        chosen = [] if label == UNKNOWN else _chosen_prints(pieces, prints, turns)
        speakers.append(Speaker(turns, chosen))
    return speakers


def _pieces(spans: Ranges, seconds: float) -> list[Piece]:
    """Cut each span into pieces of this length, each of which overlaps about half of the next."""
    pieces = []
    for start, end in spans:
        spare = max(0, end - start - seconds)
        starts = np.linspace(start, start + spare, 1 + ceil(2 * spare / seconds - 0.25)).tolist()
        pieces += [Piece(at, min(end, at + seconds), (start, end)) for at in starts]
    return pieces


def _embed(samples: Samples, pieces: list[Piece], model: VoiceModel) -> Vector:
    sounds = [samples[round(a * SAMPLE_RATE) : round(b * SAMPLE_RATE)] for a, b, _ in pieces]
    return np.stack(model.embed(sounds))


def _centres(pieces: list[Piece], prints: Vector, least: float) -> Vector:
    """Return a row for each speaker: the mean of its prints, which is shorter than a unit."""
    solid = [at for at, piece in enumerate(pieces) if piece.seconds >= SOLID_SECONDS]
    groups = [[solid[row] for row in group] for group in cluster(prints[solid], least)]
    # A lone piece amid other speech is most often two voices, or a laugh.
    kept = [group for group in groups if len(group) > 1 or _is_most_of_span(pieces[group[0]])]
    centres = [prints[group].mean(axis=0) for group in kept]
    return np.array(centres, np.float32).reshape(-1, prints.shape[1])


def _is_most_of_span(piece: Piece) -> bool:
    return 1.5 * piece.seconds > piece.span[1] - piece.span[0]


def _scores(prints: Vector, centres: Vector, least: float) -> Array:
    """Score each print against each speaker: 0 at the least similarity of one voice, 1 at most."""
    return np.asarray((np.einsum("pd,sd->ps", prints, centres) - least) / (1 - least))


def _blended(pieces: list[Piece], scores: Array, short: list[Piece], fine: Array) -> Array:
    """Steady each short piece's scores by those of the long piece around it.

    Short pieces score lower against everyone, so only the long one says whether a voice is known.
    """
    around = [_around(each, pieces) for each in short]
    blended = (fine + scores[around]) / 2
    return np.asarray(blended + (scores[around].max(axis=1) - blended.max(axis=1))[:, None])


def _around(short: Piece, pieces: list[Piece]) -> int:
    in_span = (at for at, piece in enumerate(pieces) if piece.span == short.span)
    return min(in_span, key=lambda at: abs(pieces[at].middle - short.middle))


def _labels(pieces: list[Piece], scores: Array) -> list[int]:
    """Give each piece the number of its speaker, or UNKNOWN if it is like none of them."""
    weights = np.array([piece.seconds / PIECE_SECONDS for piece in pieces])
    scores = np.column_stack([np.full(len(pieces), -UNKNOWN_BELOW), scores]) * weights[:, None]
    penalties = [0.0]
    for before, piece in pairwise(pieces):
        across = PAUSE_PENALTY * max(0, 1 - (piece.start - before.end) / LONGEST_PAUSE_SECONDS)
        penalties.append(CHANGE_PENALTY if piece.span == before.span else across)
    return [column + UNKNOWN for column in best_path(scores, penalties)]


def _stretches(samples: Samples, pieces: list[Piece], labels: list[int]) -> list[tuple[Range, int]]:
    """Return the stretches of unbroken speech by one speaker, in order."""
    found = [(pieces[0].span, labels[0])]
    for (before, piece), label in zip(pairwise(pieces), labels[1:], strict=True):
        if piece.span != before.span:
            found.append((piece.span, label))
        elif label != found[-1][1]:
            (start, end), other = found.pop()
            edge = quietest(samples, before.middle, piece.middle)
            found += [((start, edge), other), ((edge, end), label)]
    return found


def _chosen_prints(pieces: list[Piece], prints: Vector, turns: Ranges) -> list[Vector]:
    """Choose prints that sample a speaker's turns evenly, and hold no other voice."""
    usable = [
        at
        for at, piece in enumerate(pieces)
        if piece.seconds >= SOLID_SECONDS
        and ranges.length(ranges.within([piece[:2]], turns)) >= _PURE_SHARE * piece.seconds
    ]
    if not usable:
        return []
    parts = np.array_split(usable, min(MAX_PRINTS, len(usable)))
    chosen = prints[[part[len(part) // 2] for part in parts]]
    return list(chosen[np.argsort(-chosen @ chosen.mean(axis=0), kind="stable")])
