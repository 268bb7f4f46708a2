"""Implements each interface in `protocols.py` by a local network, which loads on first use.

To add a local model, write its network in a file of this folder, wrap it here in a `LazyModel`,
and choose it in `factory`.
"""

# mypy: warn-return-any=False
# The networks are named in strings, so that importing this does not import torch.

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, Resampling

from longtake.core.config.settings import DEFAULT_FRAME_MODEL, Ability
from longtake.core.errors import BadReply, InputError
from longtake.core.models.local.hub import model_folder
from longtake.core.models.local.loading import LazyModel
from longtake.core.models.local.whisper_files import WEIGHTS, repository
from longtake.core.models.protocols import ChatRequest, Detection, SchemaT, TextLine, Transcription
from longtake.core.models.scheduler import CONCURRENT_CALLS
from longtake.core.schema.base import Box
from longtake.core.vectors import Vector

SMOLVLM2 = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
DETR = "facebook/detr-resnet-50"
DINOV2 = "facebook/dinov2-small"

_THUMBNAIL_SIZE = (64, 64)
# Out of 255, in any one thumbnail pixel: more than compression causes, less than a changed word.
_MAX_DIFFERENCE = 6
_CACHED_PICTURES = 64


class EmbeddingCache:
    """Reuses the vector of a recent picture that looks the same, as on a slide or still camera."""

    def __init__(self, embed: Callable[[Image], Vector]) -> None:
        self._embed = embed
        self._seen: deque[tuple[NDArray[np.int16], Vector]] = deque(maxlen=_CACHED_PICTURES)

    def __call__(self, picture: Image) -> Vector:
        thumbnail = np.asarray(
            picture.convert("RGB").resize(_THUMBNAIL_SIZE, Resampling.BOX), np.int16
        )
        for earlier, vector in self._seen.copy():
            if np.abs(thumbnail - earlier).max() <= _MAX_DIFFERENCE:
                return vector
        vector = self._embed(picture)
        self._seen.appendleft((thumbnail, vector))
        return vector


class LocalFrameEncoder:
    def __init__(self, name: str, device: str) -> None:
        self.name = name
        # SigLIP's loss leaves its pairs much further apart than CLIP's does.
        self.even_odds_cosine = 0.11 if "siglip" in name.lower() else 0.25
        if name == DEFAULT_FRAME_MODEL:
            self._pictures = LazyModel("frames:PictureTower", name, device)
            self._text = LazyModel("frames:TextTower", name, device)
        else:
            self._pictures = self._text = LazyModel("frames:OpenClipModel", name, device, fetch=str)
        self._embed = EmbeddingCache(partial(self._pictures.run, "embed_picture"))

    def load(self) -> None:
        self._pictures.load()

    def embed_picture(self, picture: Image) -> Vector:
        return self._embed(picture)

    def embed_text(self, text: str) -> Vector:
        return self._text.run("embed_text", text)


class LocalTextEncoder:
    def __init__(self, name: str, device: str) -> None:
        self.name = name
        self._model = LazyModel("minilm:SentenceModel", name, device)

    def load(self) -> None:
        self._model.load()

    def embed(self, text: str) -> Vector:
        return self._model.run("embed", text)


class LocalSubjectDetector:
    name = f"{DETR} + {DINOV2}"

    def __init__(self, device: str) -> None:
        self._detector = LazyModel("subjects:Detr", DETR, device)
        self._encoder = LazyModel("subjects:Dino", DINOV2, device)

    def load(self) -> None:
        self._detector.load()
        self._encoder.load()

    def detect(self, picture: Image) -> list[Detection]:
        return self._detector.run("detect", picture)

    def embed(self, crop: Image) -> Vector:
        return self._encoder.run("embed", crop)


class LocalVlm:
    name = SMOLVLM2
    ability: Ability = "small"
    concurrency = CONCURRENT_CALLS
    max_pictures = 1

    def __init__(self, device: str) -> None:
        self._model = LazyModel("smolvlm:SmolVlm", SMOLVLM2, device)

    def load(self) -> None:
        self._model.load()

    def check(self) -> None:
        """Do nothing, since a local model has no key or connection to check."""

    def generate(self, request: ChatRequest) -> str:
        if not (reply := self._model.run("generate", request)):
            raise BadReply(f"{self.name} returned an empty reply")
        return reply

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        return self._model.run("score_choices", request, replies)

    def generate_json(self, request: ChatRequest, schema: type[SchemaT]) -> SchemaT:
        raise TypeError("a small model cannot fill in a form")


class LocalSpeechRecognizer:
    def __init__(self, name: str, language: str | None, device: str) -> None:
        self.name = f"{name} ({language})" if language else name
        self._language = language
        self._model = LazyModel(
            "whisper:Whisper", name, device, lambda name: model_folder(repository(name), WEIGHTS)
        )

    def load(self) -> None:
        known = self._model.load().languages
        if self._language and self._language not in known:
            raise InputError(
                f"the speech model {self.name} does not know that language; "
                "change LONGTAKE_SPEECH_MODEL or LONGTAKE_SPEECH_LANGUAGE"
            )

    def transcribe(self, samples: NDArray[np.float32]) -> Transcription:
        from longtake.core.models.local.voice import find_voices  # Imports PyAV and two runtimes.

        if not (voices := find_voices(samples)):
            return Transcription([], None)
        self.load()
        return self._model.run("transcribe", samples, voices, self._language)


class LocalOcr:
    name = "PP-OCRv6-small"

    def __init__(self) -> None:
        self._model = LazyModel("ocr:Ocr", self.name, "cpu", fetch=str)

    def load(self) -> None:
        self._model.load()

    def find(self, picture: Image) -> list[Box]:
        return self._model.run("find", picture)

    def read(self, crop: Image) -> TextLine:
        return self._model.run("read", crop)
