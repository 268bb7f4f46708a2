"""Cuts a sound at pauses, so that a window's margins cost less and split no word."""

import numpy as np

from longtake.core.media.sound import SAMPLE_RATE, Samples

_STEP = SAMPLE_RATE // 20
# Longer than the silence inside a word, before a "t" or a "p".
_PAUSE_STEPS = 4
# A moment with up to this many times the energy of the quietest is as good a pause.
_AS_QUIET = 2


def between_pauses(samples: Samples, start: float, end: float) -> slice:
    """Return the part from the best pause before `start` seconds to the best after `end`."""
    first = min(len(samples), max(0, round(start * SAMPLE_RATE)))
    stop = min(len(samples), max(first, round(end * SAMPLE_RATE)))
    return slice(first - _to_pause(samples[:first][::-1]), stop + _to_pause(samples[stop:]))


def _to_pause(samples: Samples) -> int:
    """Count the samples up to the middle of the first of the quietest moments."""
    if (steps := len(samples) // _STEP) < _PAUSE_STEPS:
        return len(samples)
    energy = np.square(samples[: steps * _STEP]).reshape(steps, _STEP).sum(axis=1)
    energy = np.convolve(energy, np.ones(_PAUSE_STEPS), "valid")
    return (int(np.argmax(energy <= _AS_QUIET * energy.min())) + _PAUSE_STEPS // 2) * _STEP
