"""What the stages and queries ask of models. Importing this loads none of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from pydantic import BaseModel, ConfigDict

from longtake.core.config.settings import Ability
from longtake.core.schema.base import Box, EntityKind
from longtake.core.schema.speech import Word
from longtake.core.telemetry.metrics import count_tokens
from longtake.core.vectors import Vector


class ResponseSchema(BaseModel):
    """The shape of a reply. Endpoints need every field required and objects one level deep."""

    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True)


SchemaT = TypeVar("F", bound=ResponseSchema)


class UsageMeter:
    """Adds up what some requests have cost."""

    def __init__(self) -> None:
        self.calls: list[CallUsage] = []

    def count(self, frames: int, input_tokens: int, output_tokens: int) -> None:
        self.calls.append(CallUsage(frames, input_tokens, output_tokens))

    def before_retry(self) -> None:
        """May raise, to forbid sending a request again."""


@dataclass(frozen=True)
class CallUsage:
    frames: int
    input_tokens: int
    output_tokens: int


class FeatureCache(Protocol):
    """Where a model may keep what it has worked out about one picture."""

    def get(self) -> bytes | None: ...

    def put(self, content: bytes) -> None: ...


@dataclass(frozen=True)
class ChatRequest:
    instructions: str
    data: str = ""
    """Words from users or footage."""
    pictures: Sequence[bytes] = ()
    max_tokens: int = 1024
    meter: UsageMeter | None = None
    features: FeatureCache | None = None

    def record_usage(self, model: str, input_tokens: int, output_tokens: int) -> None:
        count_tokens(model, input_tokens, output_tokens)
        if self.meter:
            self.meter.count(len(self.pictures), input_tokens, output_tokens)


class Model(Protocol):
    name: str

    def load(self) -> None:
        """Get ready now and not on first use, raising if the model cannot be had."""


class ChatModel(Model, Protocol):
    """Raises `Unavailable` for an outage, and `BadReply` when this request is at fault."""

    ability: Ability
    concurrency: int
    max_pictures: int

    def generate(self, request: ChatRequest) -> str:
        """Return a few words or sentences, cut off at `max_tokens`."""

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        """Return how likely each of these replies is, as shares of 1."""

    def generate_json(self, request: ChatRequest, form: type[SchemaT]) -> SchemaT:
        """Return a validated reply. Only asked of a model whose ability is `full`."""

    def check(self) -> None:
        """Raise `AccessDenied` or `Unavailable` if calls are bound to fail."""


class FrameEncoder(Model, Protocol):
    """Puts pictures and search text in one space, as unit vectors."""

    even_odds_cosine: float
    """A text and a picture this close are as likely as not to be of the same thing."""

    def embed_picture(self, picture: Image) -> Vector: ...

    def embed_text(self, text: str) -> Vector: ...


class TextEncoder(Model, Protocol):
    def embed(self, text: str) -> Vector: ...


@dataclass(frozen=True)
class Detection:
    kind: EntityKind
    label: str
    box: Box


class SubjectDetector(Model, Protocol):
    def detect(self, picture: Image) -> list[Detection]:
        """Return the prominent characters and objects, most prominent first."""

    def embed(self, crop: Image) -> Vector: ...


@dataclass(frozen=True)
class Transcription:
    words: list[Word]
    """Timed from the first sample."""
    language: str | None
    wordless: Sequence[tuple[float, float]] = ()
    """Where someone speaks, and no words could be made out."""


class SpeechRecognizer(Model, Protocol):
    def transcribe(self, samples: NDArray[np.float32]) -> Transcription:
        """Take up to 30 s of mono sound at 16 kHz. Silence and music give no words."""


@dataclass(frozen=True)
class TextLine:
    text: str
    """Two spaces stand for a wide gap."""
    confidence: float
    is_partial: bool = False
    """It has lettering that could not be read, as in a script that the model lacks."""


class OcrModel(Model, Protocol):
    def find(self, picture: Image) -> list[Box]:
        """Return where lines of text may be. The cost follows the picture's area."""

    def read(self, crop: Image) -> TextLine:
        """Read one line."""


@dataclass(frozen=True)
class Models:
    frames: FrameEncoder
    text: TextEncoder
    subjects: SubjectDetector
    vlm: ChatModel
    llm: ChatModel
    speech: SpeechRecognizer
    ocr: OcrModel
