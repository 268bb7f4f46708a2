"""Voice detection and Whisper behind their interface."""

import numpy as np
from numpy.typing import NDArray

from longtake.core.errors import InputError
from longtake.core.models.local.hub import model_folder
from longtake.core.models.local.loading import OnFirstUse
from longtake.core.models.local.whisper_files import WEIGHTS, repository
from longtake.core.models.protocols import Speech


class LocalListener:
    def __init__(self, name: str, language: str | None, device: str) -> None:
        self.name = f"{name} ({language})" if language else name
        self._language = language
        self._model = OnFirstUse(
            "whisper:Whisper", name, device, lambda name: model_folder(repository(name), WEIGHTS)
        )

    def load(self) -> None:
        known = self._model().languages
        if self._language and self._language not in known:
            raise InputError(
                f"the speech model {self.name} does not know that language; "
                "change LONGTAKE_SPEECH_MODEL or LONGTAKE_SPEECH_LANGUAGE"
            )

    def hear(self, samples: NDArray[np.float32]) -> Speech:
        from longtake.core.models.local.voice import find_voices  # Imports PyAV and two runtimes.

        if not (voices := find_voices(samples)):
            return Speech([], None)
        self.load()
        speech: Speech = self._model.run("__call__", samples, voices, self._language)
        return speech
