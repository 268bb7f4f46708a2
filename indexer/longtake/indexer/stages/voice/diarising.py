"""Finds who speaks when in one sound.

The speech is cut into overlapping pieces, whose prints are clustered into speakers. Each piece is
then given to a speaker, with a penalty for changes, and each change is placed exactly.
"""

from dataclasses import dataclass, field
from itertools import groupby, pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.protocols import VoiceModel
from longtake.core.ranges import Range, Ranges
from longtake.core.vectors import Vector
from longtake.indexer.stages.voice.clustering import best_path, cluster

PIECE_SECONDS = 1.6
HOP_SECONDS = 0.8
# A shorter piece can join a speaker, but its print is too unsure to make one.
SOLID_SECONDS = 0.65
MAX_PRINTS = 8
# A speaker's turn goes on over a pause of up to this long.
LONGEST_PAUSE_SECONDS = 1.5
# Detection is late for a soft first sound, and early for a last one.
PADDING_SECONDS = 0.15
# These three are shares of the distance from the model's `same_speaker` to 1.
CHANGE_PENALTY = 0.2
PAUSE_PENALTY = 0.1
UNKNOWN_BELOW = 0.4
_EDGE_SECONDS = 1.0
_EDGES_TRIED = 4
_STEP_SECONDS = 0.02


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
    pieces = [piece for span in model.find_speech(samples) for piece in _pieces(span)]
    if not pieces:
        return []
    prints = _embed(samples, [(piece.start, piece.end) for piece in pieces], model)
    centres = _centres(pieces, prints, model.same_speaker)
    labels = _labels(pieces, prints, centres, model.same_speaker)
    turns = _turns(_stretches(samples, pieces, labels, centres, model))
    return [
        Speaker(
            [turn for turn, of in turns if of == label],
            _chosen_prints(pieces, prints, labels, label) if label < len(centres) else [],
        )
        for label in dict.fromkeys(label for _, label in turns)
    ]


def _pieces(span: Range) -> list[Piece]:
    start, end = span
    spare = max(0, end - start - PIECE_SECONDS)
    starts = np.linspace(start, start + spare, 1 + ceil(spare / HOP_SECONDS - 0.25)).tolist()
    return [Piece(at, min(end, at + PIECE_SECONDS), span) for at in starts]


def _embed(samples: Samples, spans: list[Range], model: VoiceModel) -> Vector:
    sounds = [samples[round(a * SAMPLE_RATE) : round(b * SAMPLE_RATE)] for a, b in spans]
    return np.stack(model.embed(sounds))


def _centres(pieces: list[Piece], prints: Vector, least: float) -> Vector:
    """Return a row for each speaker: the mean of its prints, which is shorter than a unit."""
    solid = [at for at, piece in enumerate(pieces) if piece.seconds >= SOLID_SECONDS]
    groups = [[solid[row] for row in group] for group in cluster(prints[solid], least)]
    # A lone piece amid other speech is most often two voices, or a laugh.
    kept = [group for group in groups if len(group) > 1 or _is_whole(pieces[group[0]])]
    centres = [prints[group].mean(axis=0) for group in kept]
    return np.array(centres, np.float32).reshape(-1, prints.shape[1])


def _is_whole(piece: Piece) -> bool:
    return piece.span[1] - piece.span[0] < PIECE_SECONDS + HOP_SECONDS


def _labels(pieces: list[Piece], prints: Vector, centres: Vector, least: float) -> list[int]:
    """Give each piece the number of its speaker, or the next number if it is like none of them."""
    weights = np.array([piece.seconds / PIECE_SECONDS for piece in pieces])
    scores = (np.einsum("pd,sd->ps", prints, centres) - least) / (1 - least)
    scores = np.column_stack([scores, np.full(len(pieces), -UNKNOWN_BELOW)]) * weights[:, None]
    penalties = [0.0]
    for before, piece in pairwise(pieces):
        pause = piece.start - before.end
        across = PAUSE_PENALTY * max(0, 1 - pause / LONGEST_PAUSE_SECONDS)
        penalties.append(CHANGE_PENALTY if piece.span == before.span else across)
    return best_path(scores, penalties)


def _stretches(
    samples: Samples, pieces: list[Piece], labels: list[int], centres: Vector, model: VoiceModel
) -> list[tuple[Range, int]]:
    """Return the stretches of unbroken speech by one speaker, in order."""
    found = []
    for (start, end), labelled in groupby(zip(pieces, labels, strict=True), lambda p: p[0].span):
        in_span = list(labelled)
        for (before, one), (after, other) in pairwise(in_span):
            if one != other:
                edge = (before.middle + after.middle) / 2
                if max(one, other) < len(centres):
                    near = max(start + 0.2, edge - HOP_SECONDS), min(end - 0.2, edge + HOP_SECONDS)
                    edge = _edge(samples, near, (start, end), centres[one] - centres[other], model)
                edge = max(edge, start)
                found.append(((start, edge), one))
                start = edge
        found.append(((start, end), in_span[-1][1]))
    return found


def _edge(samples: Samples, near: Range, span: Range, contrast: Vector, model: VoiceModel) -> float:
    """Find a change of speaker: the quiet moment `near` it whose two sides differ most."""
    times = np.arange(near[0], max(near[1], near[0] + _STEP_SECONDS), _STEP_SECONDS)
    half = round(2 * _STEP_SECONDS * SAMPLE_RATE)
    middles = np.round(times * SAMPLE_RATE).astype(int)
    energy = np.array([np.square(samples[at - half : at + half]).mean() for at in middles])
    parts = np.array_split(np.arange(len(times)), min(_EDGES_TRIED, len(times)))
    tried = [float(times[part[energy[part].argmin()]]) for part in parts]
    before = [(max(span[0], time - _EDGE_SECONDS), time) for time in tried]
    after = [(time, min(span[1], time + _EDGE_SECONDS)) for time in tried]
    sides = _embed(samples, before + after, model) @ contrast
    return tried[int((sides[: len(tried)] - sides[len(tried) :]).argmax())]


def _turns(stretches: list[tuple[Range, int]]) -> list[tuple[Range, int]]:
    """Join each speaker's stretches over short pauses, and pad them into the other pauses."""
    turns: list[tuple[Range, int]] = []
    for (start, end), label in stretches:
        if turns and turns[-1][1] == label and start - turns[-1][0][1] <= LONGEST_PAUSE_SECONDS:
            start = turns.pop()[0][0]
        turns.append(((start, end), label))
    halfway = [(one[1] + other[0]) / 2 for (one, _), (other, _) in pairwise(turns)]
    limits = pairwise([-np.inf, *halfway, np.inf])
    return [
        ((max(first, start - PADDING_SECONDS), min(last, end + PADDING_SECONDS)), label)
        for ((start, end), label), (first, last) in zip(turns, limits, strict=True)
    ]


def _chosen_prints(
    pieces: list[Piece], prints: Vector, labels: list[int], label: int
) -> list[Vector]:
    """Choose prints that sample a speaker's speech evenly, away from other voices if possible."""
    own = [at for at, of in enumerate(labels) if of == label]
    solid = [at for at in own if pieces[at].seconds >= SOLID_SECONDS]
    changes = [at for at in range(1, len(pieces)) if labels[at] != labels[at - 1]]
    mixed = {n for at in changes if pieces[at].span == pieces[at - 1].span for n in (at - 1, at)}
    usable = [at for at in solid if at not in mixed] or solid
    if not usable:
        return []
    count = min(MAX_PRINTS, len(usable))
    chosen = prints[[part[len(part) // 2] for part in np.array_split(usable, count)]]
    return list(chosen[np.argsort(-chosen @ chosen.mean(axis=0), kind="stable")])
