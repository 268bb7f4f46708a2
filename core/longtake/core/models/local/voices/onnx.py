"""Runs a voice model that 3D-Speaker or WeSpeaker exported to ONNX, such as CAM++."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from longtake.core.media.sound import Samples
from longtake.core.models.local.onnx_session import cpu_session
from longtake.core.models.local.voices import spectra
from longtake.core.models.scheduler import compute_slot
from longtake.core.vectors import Vector

# These networks pool over time, and give NaN for a few frames. So a short sound is repeated.
_SHORTEST_SAMPLES = 8000


class OnnxVoices:
    def __init__(self, file: Path, _device: str) -> None:
        self._session = cpu_session(file)
        first, *others = self._session.get_inputs()
        if others or first.shape[2:] != [spectra.FBANK_BANDS] or isinstance(first.shape[1], int):
            raise ValueError(
                f"it does not take any number of frames of {spectra.FBANK_BANDS} bands"
            )
        self._input = first.name
        # WeSpeaker gives its input this name.
        self._window = spectra.HAMMING if first.name == "feats" else spectra.POVEY

    def embed(self, stretches: Sequence[Samples]) -> list[Vector]:
        return [self._embed(each) for each in stretches]

    def _embed(self, samples: Samples) -> Vector:
        samples = np.resize(samples, max(len(samples), _SHORTEST_SAMPLES))
        with compute_slot():
            features = spectra.fbank(samples, self._window)
            vector = self._session.run(None, {self._input: features[None]})[0].ravel()
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
