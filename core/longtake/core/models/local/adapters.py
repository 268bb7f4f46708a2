"""Implements each interface in `protocols.py` by a local network, which loads on first use.

To add a local model, write its network in a file of this folder, wrap it here in a `LazyModel`,
and choose it in `factory`. Networks are named in strings, so importing this does not import torch.
"""

# mypy: warn-return-any=False

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, Resampling

from longtake.core.config.settings import DEFAULT_FRAME_MODEL, DEFAULT_VLM_MODEL, Ability
from longtake.core.errors import BadReply, InputError, LongtakeError, Unavailable
from longtake.core.models.local.model_files import is_converted, model_folder, whisper_folder
from longtake.core.models.protocols import (
    ChatRequest,
    Detection,
    Reading,
    SchemaT,
    TextLine,
    ToolRound,
    ToolSpec,
    ToolTurn,
    Transcription,
)
from longtake.core.models.scheduler import CONCURRENT_CALLS, compute_slot
from longtake.core.schema.base import Box
from longtake.core.telemetry.logs import log, milliseconds_since
from longtake.core.telemetry.metrics import model_seconds
from longtake.core.vectors import Vector

SMOLVLM2 = DEFAULT_VLM_MODEL
DETR = "facebook/detr-resnet-50"
DINOV2 = "facebook/dinov2-small"
MPNET = "sentence-transformers/all-mpnet-base-v2"
PP_OCR = "PP-OCRv6-small"

_THUMBNAIL_SIZE = (64, 64)
# Out of 255, in any one thumbnail pixel: more than compression causes, less than a changed word.
_MAX_DIFFERENCE = 6
_CACHED_PICTURES = 64
# transformers changes torch's global state while it imports and builds a model.
build_lock = threading.Lock()


class LazyModel:
    """Builds a network on first use, as `Class(fetch(name), device)`, and times calls to it.

    `runner` is "module:Class", for a module in this folder.
    """

    def __init__(
        self, runner: str, name: str, device: str, fetch: Callable[[str], object] = model_folder
    ) -> None:
        self._runner = f"{__package__}.{runner}"
        self.name = name
        self._device = device
        self._fetch = fetch
        self._fetching, self._building = threading.Lock(), threading.Lock()
        self._loaded: Any = None

    def load(self) -> Any:
        if self._loaded is None:
            with self._fetching:
                files = self._fetch(self.name)
            # Take the slot first, or a search could wait for a lock whose holder waits for a slot.
            with compute_slot(), self._building:
                if self._loaded is None:
                    self._loaded = self._build(files)
        return self._loaded

    def run(self, method: str, *arguments: object) -> Any:
        loaded = self.load()
        with model_seconds.labels(self.name).time():
            return getattr(loaded, method)(*arguments)

    def _build(self, files: object) -> Any:
        with build_lock:
            started = time.monotonic()
            try:
                loaded = resolve_name(self._runner)(files, self._device)
            except LongtakeError:
                raise
            except Exception as error:
                # The model is at fault and not the job, so report an outage, which jobs wait out.
                cause = str(error).strip().partition("\n")[0][:200]
                raise Unavailable(
                    f"cannot load {self.name} ({cause}); check the model and device settings"
                ) from error
        log.debug("model_loaded", model=self.name, duration_ms=milliseconds_since(started))
        return loaded


class EmbeddingCache:
    """Embeds pictures, reusing the vector of a recent one that looks the same, such as a slide."""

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
        # A matching text and picture have a much lower cosine in SigLIP than in CLIP.
        self.even_odds_cosine = 0.11 if "siglip" in name.lower() else 0.25
        if name == DEFAULT_FRAME_MODEL:
            self._pictures = LazyModel("encoders:PictureTower", name, device)
            self._text = LazyModel("encoders:TextTower", name, device)
        else:
            self._pictures = self._text = LazyModel(
                "encoders:OpenClipModel", name, device, fetch=str
            )
        self._embed = EmbeddingCache(partial(self._pictures.run, "embed_picture"))

    def load(self) -> None:
        self._pictures.load()

    def embed_picture(self, picture: Image) -> Vector:
        return self._embed(picture)

    def embed_text(self, text: str) -> Vector:
        return self._text.run("embed_text", text)


class LocalTextEncoder(LazyModel):
    def __init__(self, name: str, device: str) -> None:
        super().__init__("encoders:SentenceModel", name, device)

    def embed(self, text: str) -> Vector:
        return self.run("embed", text)


class LocalEnglishEncoder(LazyModel):
    def __init__(self, device: str) -> None:
        super().__init__("english:MpNet", MPNET, device)

    def cosines(self, query: str, passages: Sequence[str]) -> list[float | None]:
        return self.run("cosines", query, passages) if passages else []


class LocalReranker(LazyModel):
    def __init__(self, name: str, device: str) -> None:
        super().__init__("reranker:CrossEncoder", name, device)

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        return self.run("score", query, passages) if passages else []


class LocalReader(LazyModel):
    def __init__(self, name: str) -> None:
        super().__init__("reader:FlanT5", name, "cpu")

    def read(self, question: str, passage: str) -> Reading:
        return self.run("read", question, passage)

    def states(self, question: str, passage: str) -> float:
        return self.run("states", question, passage)

    def choose(self, question: str, passage: str, options: Sequence[str]) -> list[float]:
        return self.run("choose", question, passage, options)

    def is_ready(self) -> bool:
        return self._loaded is not None or is_converted(self.name, "reader")

    def supports(self, description: str, passages: Sequence[str]) -> list[float]:
        return self.run("supports", description, passages) if passages else []

    def translate(self, text: str) -> tuple[str, float]:
        return self.run("translate", text)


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


class LocalVlm(LazyModel):
    ability: Ability = "small"
    concurrency = CONCURRENT_CALLS
    max_pictures = 1
    max_characters = None

    def __init__(self, device: str) -> None:
        super().__init__("smolvlm:SmolVlm", SMOLVLM2, device)

    def check(self) -> None:
        """Do nothing, since a local model has no key or connection to check."""

    def generate(self, request: ChatRequest) -> str:
        if not (reply := self.run("generate", request)):
            raise BadReply(f"{self.name} returned an empty reply")
        return reply

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        return self.run("score_choices", request, replies)

    def generate_json(self, request: ChatRequest, schema: type[SchemaT]) -> SchemaT:
        raise TypeError("a small model cannot fill in a form")

    def call_tools(
        self, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
    ) -> ToolTurn:
        raise TypeError("a small model cannot call tools")


class LocalSpeechRecognizer:
    def __init__(self, name: str, language: str | None, device: str) -> None:
        self.name = f"{name} ({language})" if language else name
        self._language = language
        self._model = LazyModel("speech.whisper:Whisper", name, device, whisper_folder)

    def load(self) -> None:
        known = self._model.load().languages
        if self._language and self._language not in known:
            raise InputError(
                f"the speech model {self.name} does not know that language; "
                "change LONGTAKE_SPEECH_MODEL or LONGTAKE_SPEECH_LANGUAGE"
            )

    def transcribe(
        self, samples: NDArray[np.float32], vocabulary: Sequence[str] = ()
    ) -> Transcription:
        find_voices = resolve_name(f"{__package__}.speech.voice:find_voices")
        if not (voices := find_voices(samples)):
            return Transcription([], None)
        self.load()
        return self._model.run("transcribe", samples, voices, self._language, vocabulary)


class LocalOcr(LazyModel):
    def __init__(self) -> None:
        super().__init__("ocr:Ocr", PP_OCR, "cpu", fetch=str)

    def find(self, picture: Image) -> list[Box]:
        return self.run("find", picture)

    def read(self, crop: Image) -> TextLine:
        return self.run("read", crop)
