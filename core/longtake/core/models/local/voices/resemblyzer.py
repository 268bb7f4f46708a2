"""Runs Resemblyzer's voice encoder, a three-layer LSTM, from its weights alone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from longtake.core.media.sound import Samples
from longtake.core.models.local.torch_runtime import choose_device, inference, placed, unit
from longtake.core.models.local.voices.spectra import mel_power
from longtake.core.vectors import Vector

# Its input is power and not a logarithm, so a print depends on the volume. This is -25 dB.
_LEVEL = 10 ** (-25 / 20)
_BATCH = 32


class Resemblyzer:
    def __init__(self, file: Path, device: str) -> None:
        self._device = choose_device(device)
        lstm, linear = torch.nn.LSTM(40, 256, 3, batch_first=True), torch.nn.Linear(256, 256)
        network = torch.nn.ModuleDict({"lstm": lstm, "linear": linear})
        weights = load_file(file)
        network.load_state_dict({key: weights[key] for key in network.state_dict()})
        self._network = placed(network, self._device)

    def embed(self, stretches: Sequence[Samples]) -> list[Vector]:
        order = sorted(range(len(stretches)), key=lambda at: len(stretches[at]))
        prints: dict[int, Vector] = {}
        for first in range(0, len(order), _BATCH):
            batch = order[first : first + _BATCH]
            prints |= zip(batch, self._embed([stretches[at] for at in batch]), strict=True)
        return [prints[at] for at in range(len(stretches))]

    def _embed(self, stretches: Sequence[Samples]) -> list[Vector]:
        mels = [torch.from_numpy(mel_power(_levelled(each))) for each in stretches]
        with inference(self._device):
            padded = torch.nn.utils.rnn.pad_sequence(mels, batch_first=True)
            states, _ = self._network["lstm"](padded.to(self._device))
            last = torch.stack([row[len(mel) - 1] for row, mel in zip(states, mels, strict=True)])
            return [unit(row) for row in self._network["linear"](last).relu()]


def _levelled(samples: Samples) -> Samples:
    return samples * (_LEVEL / max(float(np.sqrt(np.mean(samples**2))), 1e-6))
