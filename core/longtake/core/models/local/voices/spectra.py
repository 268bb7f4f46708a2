"""The mel spectrograms that voice models take, with a frame of 25 ms every 10 ms."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.vectors import Array

FRAME, HOP = 400, 160
FBANK_BANDS = 80
_KALDI_FFT = 512


def _triangles(corners: Array, bins: Array) -> Array:
    """Return a column for each filter, which rises from one corner to the next and then falls."""
    peaks = (corners[at : at + 3] for at in range(len(corners) - 2))
    return np.stack([np.interp(bins, each, (0, 1, 0)) for each in peaks], axis=1)


def _slaney_filters(count: int) -> Array:
    """Make librosa's filters: of equal area, on a scale that is linear up to 1 kHz, at mel 15."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, count + 2)
    hertz = 1000 * np.where(mels < 15, mels / 15, np.exp((mels - 15) * step))
    filters = _triangles(hertz, np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE))
    return np.asarray(filters * 2 / (hertz[2:] - hertz[:-2]))


def _kaldi_filters(count: int) -> Array:
    corners = np.linspace(np.log1p(20 / 700), np.log1p(SAMPLE_RATE / 2 / 700), count + 2)
    return _triangles(corners, np.log1p(np.fft.rfftfreq(_KALDI_FFT, 1 / SAMPLE_RATE) / 700))


_SLANEY = _slaney_filters(40).astype(np.float32)
_KALDI = _kaldi_filters(FBANK_BANDS).astype(np.float32)
_HANN = np.hanning(FRAME + 1)[:-1].astype(np.float32)
POVEY = (np.hanning(FRAME) ** 0.85).astype(np.float32)
HAMMING = np.hamming(FRAME).astype(np.float32)


def mel_power(samples: Samples) -> Samples:
    """Return the power in 40 bands for each frame, as librosa's `melspectrogram` does."""
    frames = sliding_window_view(np.pad(samples, FRAME // 2), FRAME)[::HOP]
    return _filtered(np.fft.rfft(frames * _HANN), _SLANEY)


def fbank(samples: Samples, window: Samples) -> Samples:
    """Return Kaldi's log energies of 80 bands for each frame, less each band's mean."""
    frames = sliding_window_view(samples * 2**15, FRAME)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    energies = _filtered(np.fft.rfft(frames * window, _KALDI_FFT), _KALDI)
    logs = np.log(energies.clip(np.finfo(np.float32).eps))
    return np.asarray(logs - logs.mean(axis=0), np.float32)


def _filtered(spectra: Array, filters: Array) -> Samples:
    # A matrix product would start BLAS's threads, which then spin beside the models'.
    return np.asarray(np.einsum("tf,fb->tb", np.abs(spectra) ** 2, filters), np.float32)
