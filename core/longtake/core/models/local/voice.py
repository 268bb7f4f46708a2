"""Where in some sound there is a voice, by the Silero model that comes with faster-whisper."""

from collections.abc import Iterable, Sequence

import numpy as np
from faster_whisper.vad import get_vad_model

from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.scheduler import compute_slot, preemption_point
from longtake.core.ranges import Ranges

_STEP = 512
_STEP_SECONDS = _STEP / SAMPLE_RATE
# After some seconds of music Silero stops noticing a quiet voice, so it starts afresh this often.
_PIECE_STEPS = 64
# A voice goes on while its chance is above the first, and counts if it ever reaches the second.
FAINT, LIKELY = 0.35, 0.7
SHORTEST_SECONDS = 0.2
LONGEST_PAUSE_SECONDS = 0.5
# 40 dB. Any more would make a voice of what a codec leaves in silence.
MOST_GAIN = 100
# Detection is late for a soft first sound, and early for a last one.
PADDING_SECONDS = 0.4
# Whisper hears better with more to go on, and each stretch costs it as much as a whole window.
SHORTEST_BREAK_SECONDS = 2.5


def find_voices(samples: Samples) -> list[slice]:
    """Return the stretches of these samples that are worth listening to."""
    with compute_slot():
        chances = _chances(np.pad(samples, (0, -len(samples) % _STEP)))
    edges = np.flatnonzero(np.diff(chances > FAINT, prepend=False, append=False))
    voices = [
        (first, stop)
        for first, stop in _joined(edges.reshape(-1, 2).tolist(), LONGEST_PAUSE_SECONDS)
        if chances[first:stop].max() >= LIKELY
        and (stop - first) * _STEP_SECONDS >= SHORTEST_SECONDS
    ]
    padding = round(PADDING_SECONDS * SAMPLE_RATE)
    return [
        slice(max(0, first * _STEP - padding), stop * _STEP + padding)
        for first, stop in _joined(voices, SHORTEST_BREAK_SECONDS)
    ]


def voiced(samples: Samples, chance: float = LIKELY) -> Ranges:
    """Return the times at which a voice is at least this likely, with no pause filled in."""
    chances = _chances(np.pad(samples, (0, -len(samples) % _STEP)))
    edges = np.flatnonzero(np.diff(chances >= chance, prepend=False, append=False)) * _STEP_SECONDS
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]


def _joined(spans: Iterable[Sequence[int]], seconds: float) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, stop in spans:
        if joined and (first - joined[-1][1]) * _STEP_SECONDS < seconds:
            first = joined.pop()[0]
        joined.append((first, stop))
    return joined


def levelled(samples: Samples) -> Samples:
    """Both models miss speech that was recorded low."""
    return samples / max(float(np.abs(samples).max()), 1 / MOST_GAIN)


def _chances(samples: Samples) -> Samples:
    chances = np.zeros(len(samples) // _STEP, np.float32)
    for first in range(0, len(chances), _PIECE_STEPS // 2):
        preemption_point()
        piece = samples[first * _STEP : (first + _PIECE_STEPS) * _STEP]
        if piece.any():
            known = chances[first : first + _PIECE_STEPS]
            np.maximum(known, get_vad_model()(levelled(piece)).ravel(), out=known)
    return chances
