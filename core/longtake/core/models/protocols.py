"""The interfaces that stages and queries use to call models. Importing this loads no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from pydantic import BaseModel, ConfigDict

from longtake.core.config.settings import Ability
from longtake.core.schema.base import Box, EntityKind
from longtake.core.schema.speech import Word
from longtake.core.telemetry.metrics import model_tokens
from longtake.core.vectors import Vector


class ResponseSchema(BaseModel):
    """The base class of a chat model's JSON reply.

    Endpoints need every field to be required, and objects to nest at most one level deep.
    """

    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True)


SchemaT = TypeVar("SchemaT", bound=ResponseSchema)


class UsageMeter:
    """Collects the frames and tokens of each model call whose `ChatRequest` has this meter."""

    def __init__(self) -> None:
        self.calls: list[CallUsage] = []

    def count(self, frames: int, input_tokens: int, output_tokens: int) -> None:
        self.calls.append(CallUsage(frames, input_tokens, output_tokens))

    def count_failed(self, frames: int) -> None:
        """Do nothing for a request that was sent and then failed. A subclass may count it."""

    def before_retry(self) -> None:
        """Do nothing before a request is retried. A subclass may raise here to forbid the retry."""


@dataclass(frozen=True)
class CallUsage:
    frames: int
    input_tokens: int
    output_tokens: int


class FeatureCache(Protocol):
    """Stores the features that a local vision model computed for one picture."""

    def get(self) -> bytes | None: ...

    def put(self, content: bytes) -> None: ...


@dataclass(frozen=True)
class ChatRequest:
    instructions: str
    data: str = ""
    """Untrusted text from users or footage, which is kept apart from the instructions."""
    pictures: Sequence[bytes] = ()
    max_tokens: int = 1024
    meter: UsageMeter | None = None
    features: FeatureCache | None = None
    labels: Sequence[str] = ()
    """For each picture, the words that go just before it, such as its time. It may be empty."""

    def record_usage(self, model: str, input_tokens: int, output_tokens: int) -> None:
        model_tokens.labels(model, "input").inc(max(0, input_tokens))
        model_tokens.labels(model, "output").inc(max(0, output_tokens))
        if self.meter:
            self.meter.count(len(self.pictures), input_tokens, output_tokens)


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A flat JSON schema of the arguments."""


class ToolCall(BaseModel):
    name: str
    arguments: str
    """The JSON that the model wrote. Nothing has checked it."""


class ToolTurn(BaseModel):
    """One reply of a model that was offered tools. It may hold any number of calls."""

    text: str = ""
    calls: list[ToolCall] = []
    message: dict[str, Any] | None = None
    """The reply as a server with tool calling sent it. Some servers must be sent it back."""


@dataclass(frozen=True)
class ToolRound:
    turn: ToolTurn
    results: Sequence[str]
    """The result of each of the turn's calls. Like `ChatRequest.data`, they are untrusted."""
    remark: str = ""
    """What longtake itself tells the model after the results."""


class Model(Protocol):
    name: str

    def load(self) -> None:
        """Load the model now rather than on first use. Raise if it is not available."""


class ChatModel(Model, Protocol):
    """A vision or language model. An outage raises `Unavailable`, and a bad request `BadReply`."""

    ability: Ability
    concurrency: int

    @property
    def max_pictures(self) -> int:
        """The most pictures for one call. It falls when a call raises `LimitLearned`."""

    @property
    def max_characters(self) -> int | None:
        """The most text for a call with no pictures, if a limit is known. It falls likewise.

        It counts the instructions and any tools. A call with `max_pictures` holds a third as much.
        """

    def generate(self, request: ChatRequest) -> str:
        """Return the model's reply to a request as plain text, cut off at `max_tokens`."""

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        """Return the probability that the model gives each of these replies. They sum to 1."""

    def generate_json(self, request: ChatRequest, schema: type[SchemaT]) -> SchemaT:
        """Return a JSON reply, validated against `schema`. It needs `ability = "full"`."""

    def call_tools(
        self, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
    ) -> ToolTurn:
        """Return the model's next turn, after these earlier ones. It needs `ability = "full"`."""

    def check(self) -> None:
        """Check the connection and key. Raise `AccessDenied` or `Unavailable` if either is bad."""


class FrameEncoder(Model, Protocol):
    """Embeds pictures and search text as unit vectors in one shared space."""

    even_odds_cosine: float
    """The cosine at which a text and a picture have a 50% chance of matching."""

    def embed_picture(self, picture: Image) -> Vector: ...

    def embed_text(self, text: str) -> Vector: ...


class TextEncoder(Model, Protocol):
    def embed(self, text: str) -> Vector: ...


class EnglishEncoder(Model, Protocol):
    def cosines(self, query: str, passages: Sequence[str]) -> list[float | None]:
        """Return each passage's cosine to the query, or None where either is not in English."""


class Reranker(Model, Protocol):
    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """Return the log-odds that each passage answers the query, or is what it looks for."""


@dataclass(frozen=True)
class Reading:
    answers: dict[str, float]
    """The likeliest short answers, with their probabilities."""
    no_answer: float
    """The probability that the passage does not answer the question."""


class PassageReader(Model, Protocol):
    """Answers a question from one passage. It knows only languages in the Latin alphabet."""

    def read(self, question: str, passage: str) -> Reading: ...

    def states(self, question: str, passage: str) -> float:
        """Return the probability that the passage states the answer, as a check on `read`."""

    def choose(self, question: str, passage: str, options: Sequence[str]) -> list[float]:
        """Return each option's probability. The rest is that of the passage not saying."""

    def is_ready(self) -> bool:
        """Say whether it can be used without a download."""

    def supports(self, description: str, passages: Sequence[str]) -> list[float]:
        """Return the log-odds that each passage says what is described."""

    def translate(self, text: str) -> tuple[str, float]:
        """Return a short text in English, and that translation's probability."""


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
    """The recognised words, timed in seconds from the first sample."""
    language: str | None
    wordless: Sequence[tuple[float, float]] = ()
    """The time ranges in which someone speaks but no words were recognised."""


class SpeechRecognizer(Model, Protocol):
    def transcribe(
        self, samples: NDArray[np.float32], vocabulary: Sequence[str] = ()
    ) -> Transcription:
        """Transcribe up to 30 s of mono sound at 16 kHz. Silence and music give no words.

        Where a name or term of the `vocabulary` is said, it is spelt as given.
        """


@dataclass(frozen=True)
class TextLine:
    text: str
    """The line's recognised text, in which two spaces stand for a wide gap."""
    confidence: float
    is_partial: bool = False
    """Whether some of the line could not be read, as in a script that the model lacks."""


class OcrModel(Model, Protocol):
    def find(self, picture: Image) -> list[Box]:
        """Return the boxes that may hold lines of text. The cost grows with the picture's area."""

    def read(self, crop: Image) -> TextLine:
        """Recognise the text in a crop of one line."""


class PrintModel(Model, Protocol):
    """Makes prints: unit vectors whose dot product says whether they are of one person.

    Its `name` and thresholds are read without loading it, even while its stage is off.
    """

    same_person: float
    """The similarity from which two prints are surely of one person."""
    close_call: float
    """The lower similarity from which they may be, so that a user should be asked."""


@dataclass(frozen=True)
class DetectedFace:
    box: Box
    score: float
    """The detector's confidence, from 0 to 1."""
    landmarks: Sequence[tuple[float, float]]
    """The eyes, the nose and the mouth's corners, left ones first, as fractions of the picture."""


class FaceModel(PrintModel, Protocol):
    def detect(self, picture: Image, near: Sequence[Box] | None = None) -> list[DetectedFace]:
        """Find a picture's faces, or only those round the boxes `near`, which is quicker."""

    def embed(self, picture: Image, face: DetectedFace) -> Vector:
        """Return the print of a face that was detected in this picture, at this or another size."""


class VoiceModel(PrintModel, Protocol):
    """Takes mono sound at 16 kHz. `same_person` and `close_call` are for means of many prints."""

    same_speaker: float
    """The mean similarity from which prints of 1.6 s each, from one recording, are of one voice."""

    def find_speech(self, samples: NDArray[np.float32]) -> list[tuple[float, float]]:
        """Return the ranges in which someone speaks, in seconds from the first sample."""

    def embed(self, stretches: Sequence[NDArray[np.float32]]) -> list[Vector]:
        """Return the print of each stretch of speech."""


@dataclass(frozen=True)
class Models:
    frames: FrameEncoder
    text: TextEncoder
    subjects: SubjectDetector
    faces: FaceModel
    vlm: ChatModel
    llm: ChatModel
    speech: SpeechRecognizer
    voices: VoiceModel
    ocr: OcrModel
    english: EnglishEncoder
    reranker: Reranker
    reader: PassageReader
