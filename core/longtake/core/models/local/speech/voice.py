"""Voice activity detection, by the Silero model that comes with faster-whisper."""

from collections.abc import Iterable, Sequence

import numpy as np
from faster_whisper.vad import get_vad_model
from numpy.typing import NDArray

from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.scheduler import compute_slot, preemption_point
from longtake.core.ranges import Ranges

_STEP = 512
_STEP_SECONDS = _STEP / SAMPLE_RATE
# After some seconds of music Silero stops noticing a quiet voice, so it starts afresh this often.
_PIECE_STEPS = 64
_PAUSE_STEPS = 13
# A voice continues while its probability is above FAINT, and counts if it ever reaches LIKELY.
FAINT, LIKELY = 0.35, 0.7
SHORTEST_SECONDS = 0.2
LONGEST_PAUSE_SECONDS = 0.5
# 40 dB. With more gain, a codec's noise in silence would be taken for a voice.
MAX_GAIN = 100
# Detection is late for a soft first sound, and early for a last one.
PADDING_SECONDS = 0.4
# Whisper does better with more context, and each stretch costs it as much as a whole window.
SHORTEST_BREAK_SECONDS = 2.5


def find_voices(samples: Samples) -> list[slice]:
    """Return the stretches of these samples that hold a voice, padded and joined for Whisper."""
    with compute_slot():
        voices = _voices(_probabilities(samples), LONGEST_PAUSE_SECONDS)
    padding = round(PADDING_SECONDS * SAMPLE_RATE)
    return [
        slice(max(0, first * _STEP - padding), stop * _STEP + padding)
        for first, stop in _joined(voices, SHORTEST_BREAK_SECONDS)
    ]


def find_speech(samples: Samples) -> Ranges:
    """Return the time ranges that hold a voice, with no padding, and parted at short pauses too."""
    with compute_slot():
        probabilities = _probabilities(samples)
    return [
        (first * _STEP_SECONDS, min(stop * _STEP, len(samples)) / SAMPLE_RATE)
        for first, stop in _voices(probabilities, SHORTEST_SECONDS)
    ]


def _voices(probabilities: Samples, pause_seconds: float) -> list[tuple[int, int]]:
    return [
        (first, stop)
        for first, stop in _joined(_runs(probabilities > FAINT), pause_seconds)
        if probabilities[first:stop].max() >= LIKELY
        and (stop - first) * _STEP_SECONDS >= SHORTEST_SECONDS
    ]


def voiced(samples: Samples, threshold: float = LIKELY) -> Ranges:
    """Return the time ranges whose voice probability reaches `threshold`, without joining them."""
    runs = _runs(_probabilities(samples) >= threshold)
    return [(first * _STEP_SECONDS, stop * _STEP_SECONDS) for first, stop in runs]


def middle_pause(samples: Samples) -> int:
    """Return the sample, away from both ends, around which a voice is least likely."""
    around = np.convolve(_probabilities(samples), np.ones(_PAUSE_STEPS), "same")
    edge = len(around) // 5
    return (edge + int(around[edge : len(around) - edge].argmin())) * _STEP


def _runs(mask: NDArray[np.bool_]) -> Iterable[Sequence[int]]:
    """Return the first index of each run of true values, and the index after its last."""
    edges: list[int] = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


def _joined(spans: Iterable[Sequence[int]], seconds: float) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, stop in spans:
        if joined and (first - joined[-1][1]) * _STEP_SECONDS < seconds:
            first = joined.pop()[0]
        joined.append((first, stop))
    return joined


def normalised(samples: Samples) -> Samples:
    """Scale a sound up to full volume, since Silero and Whisper both miss quiet speech."""
    return samples / max(float(np.abs(samples).max()), 1 / MAX_GAIN)


def _probabilities(samples: Samples) -> Samples:
    samples = np.pad(samples, (0, -len(samples) % _STEP))
    probabilities = np.zeros(len(samples) // _STEP, np.float32)
    for first in range(0, len(probabilities), _PIECE_STEPS // 2):
        preemption_point()
        piece = samples[first * _STEP : (first + _PIECE_STEPS) * _STEP]
        if piece.any():
            known = probabilities[first : first + _PIECE_STEPS]
            np.maximum(known, get_vad_model()(normalised(piece)).ravel(), out=known)
    return probabilities
