"""Mixes a window's tracks and channels down to the mono signals to transcribe, losing no voice.

Channels that share a sound are added up, so ordinary stereo is one mix. The others stay apart.
"""

import numpy as np
from numpy.typing import NDArray

from longtake.core.media.sound import SAMPLE_RATE, Samples, best_delay

# -80 dB. Below it, the recogniser's gain could not bring out a voice.
SILENT_PEAK = 1e-4
# Similarity is 1 for equal channels, 0 for unrelated ones and -1 for opposite ones. One microphone
# that picks up another's speaker 20 dB down gives this much.
SHARED_SIMILARITY = 0.2
# A second that is 40 dB below the loudest is hum or codec noise, and is not compared.
_QUIET_SHARE = 1e-4
# What two lossy encodings of one sound differ by, as a share of its energy.
_CODEC_NOISE_SHARE = 0.03
_LONGEST_DELAY_SECONDS = 0.5


def mixes(tracks: list[Samples]) -> list[Samples]:
    """Return the mixes to transcribe. None is silent, or is a copy or a sum of the others."""
    found = [mix for track in tracks for mix in _of_track(track) if _is_audible(mix)]
    for number in reversed(range(len(found))):
        if _is_made_of(found[number], found[:number] + found[number + 1 :]):
            del found[number]
    return found


def correlation(one: Samples, other: Samples) -> float:
    """Return how alike two sounds are, from 0 to 1, at the delay that suits them best."""
    most = round(_LONGEST_DELAY_SECONDS * SAMPLE_RATE)
    return best_delay(_emphasised(one), _emphasised(other), most)[1]


def _of_track(track: Samples) -> list[Samples]:
    channels = track[[_is_audible(row) for row in track]]
    if len(channels) <= 1:
        return list(channels)
    products = _products(channels)
    energies = products.diagonal(axis1=1, axis2=2)
    sums = energies[:, :, None] + energies[:, None, :]
    similarity = np.abs(2 * products) / np.maximum(sums, sums.max(axis=0) * _QUIET_SHARE)
    linked = similarity.max(axis=0) > SHARED_SIMILARITY
    groups = np.linalg.matrix_power(linked, len(channels))
    found = []
    for group in dict.fromkeys(tuple(np.flatnonzero(row)) for row in groups):
        members = list(group)
        found += _of_group(channels[members], products[:, members][:, :, members])
    return found


def _of_group(channels: Samples, products: NDArray[np.float64]) -> list[Samples]:
    """Return two mixes of related channels: their sum, in phase, and the sound that it cancels."""
    if len(channels) <= 1:
        return list(channels)
    whole = products.sum(axis=0)
    signs = np.where(whole[whole.diagonal().argmax()] < 0, -1, 1).astype(np.float32)
    upright, scale = channels * signs[:, None], len(channels) ** 0.5
    energy = products.trace(axis1=1, axis2=2)
    cancels = signs @ products @ signs < (1 + SHARED_SIMILARITY) * energy
    cancels &= energy > energy.max() * _QUIET_SHARE
    differences = upright - upright.mean(axis=0)
    rest = differences[np.square(differences).sum(axis=1).argmax()] * scale
    # A second more on each side keeps the quiet start and end of a sentence.
    near = np.convolve(cancels, np.ones(3))[1:-1] > 0
    return [upright.sum(axis=0) / scale, rest * near.repeat(SAMPLE_RATE)[: len(rest)]]


def _is_made_of(sound: Samples, others: list[Samples]) -> bool:
    """Say whether a sound is, in every second, a copy of one of the others or a sum of some."""
    if not others:
        return False
    products = _products(np.stack([sound, *others]))
    whole = products.sum(axis=0)
    weights = np.linalg.lstsq(whole[1:, 1:], whole[1:, 0], rcond=_QUIET_SHARE)[0]
    # No negative weights, or one voice would be dropped as the full mix minus the other voice.
    left = np.concatenate([[1], -weights.clip(0) if len(others) > 1 else -weights])
    own = products[:, 0, 0]
    allowed = np.maximum(own * _CODEC_NOISE_SHARE, own.max() * _QUIET_SHARE)
    return bool((left @ products @ left <= allowed).all())


def _products(rows: Samples) -> NDArray[np.float64]:
    """Return, for each second, the dot product of each row with each other."""
    padded = np.pad(_emphasised(rows), ((0, 0), (0, -rows.shape[1] % SAMPLE_RATE)))
    seconds = padded.reshape(len(rows), -1, SAMPLE_RATE).swapaxes(0, 1)
    return np.asarray(seconds @ seconds.swapaxes(1, 2), np.float64)


def _emphasised(samples: Samples) -> Samples:
    """Apply pre-emphasis, to weaken the hum and bass that would otherwise outweigh a voice."""
    emphasised = samples.copy()
    emphasised[..., 1:] -= 0.9 * samples[..., :-1]
    return emphasised


def _is_audible(samples: Samples) -> bool:
    return bool(np.abs(samples).max(initial=0) > SILENT_PEAK)
