"""Implements `VoiceModel` by Silero and the network that the settings name."""

# mypy: warn-return-any=False

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray

from longtake.core.config.settings import Settings
from longtake.core.config.voices import RESEMBLYZER
from longtake.core.models.local.adapters import LazyModel
from longtake.core.models.local.model_files import onnx_file
from longtake.core.models.local.voices.files import resemblyzer_file
from longtake.core.ranges import Ranges
from longtake.core.vectors import Vector


class LocalVoiceModel:
    def __init__(self, settings: Settings) -> None:
        name = settings.voice_model
        # Turns depend on this threshold, so it is part of the recipe.
        self.name = f"{name} ({least})" if (least := settings.voice_same_speaker) else name
        self.same_speaker, self.close_call, self.same_person = settings.voice_thresholds()
        self._network = (
            LazyModel("voices.resemblyzer:Resemblyzer", name, settings.device, resemblyzer_file)
            if name == RESEMBLYZER
            else LazyModel("voices.onnx:OnnxVoices", name, "cpu", onnx_file)
        )

    def load(self) -> None:
        self._network.load()

    def find_speech(self, samples: NDArray[np.float32]) -> Ranges:
        return resolve_name("longtake.core.models.local.speech.voice:find_speech")(samples)

    def embed(self, stretches: Sequence[NDArray[np.float32]]) -> list[Vector]:
        return self._network.run("embed", stretches) if stretches else []
