"""The local models behind their interfaces."""

from collections.abc import Sequence
from functools import partial

from PIL.Image import Image

from longtake.core.config.settings import DEFAULT_FRAME_MODEL, Ability
from longtake.core.errors import BadReply
from longtake.core.models.local.loading import OnFirstUse
from longtake.core.models.local.repeats import Repeats
from longtake.core.models.protocols import Detection, F, Request
from longtake.core.models.scheduler import CALLS_AT_ONCE
from longtake.core.vectors import Vector

SMOLVLM2 = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
DETR = "facebook/detr-resnet-50"
DINOV2 = "facebook/dinov2-small"


class LocalFrames:
    def __init__(self, name: str, device: str) -> None:
        self.name = name
        # SigLIP's loss leaves its pairs much further apart than CLIP's does.
        self.even_cosine = 0.11 if "siglip" in name.lower() else 0.25
        if name == DEFAULT_FRAME_MODEL:
            self._pictures = OnFirstUse("siglip:PictureTower", name, device)
            self._text = OnFirstUse("siglip:TextTower", name, device)
        else:
            self._pictures = self._text = OnFirstUse("clip:Clip", name, device, fetch=str)
        self._embed = Repeats(partial(self._pictures.run, "embed_picture"))

    def load(self) -> None:
        self._pictures()

    def embed_picture(self, picture: Image) -> Vector:
        return self._embed(picture)

    def embed_text(self, text: str) -> Vector:
        vector: Vector = self._text.run("embed_text", text)
        return vector


class LocalText:
    def __init__(self, name: str, device: str) -> None:
        self.name = name
        self._model = OnFirstUse("minilm:SentenceModel", name, device)

    def load(self) -> None:
        self._model()

    def embed(self, text: str) -> Vector:
        vector: Vector = self._model.run("__call__", text)
        return vector


class LocalSubjects:
    name = f"{DETR} + {DINOV2}"

    def __init__(self, device: str) -> None:
        self._detector = OnFirstUse("subjects:Detr", DETR, device)
        self._encoder = OnFirstUse("subjects:Dino", DINOV2, device)

    def load(self) -> None:
        self._detector()
        self._encoder()

    def detect(self, picture: Image) -> list[Detection]:
        found: list[Detection] = self._detector.run("__call__", picture)
        return found

    def embed(self, crop: Image) -> Vector:
        vector: Vector = self._encoder.run("__call__", crop)
        return vector


class LocalVlm:
    name = SMOLVLM2
    ability: Ability = "small"
    concurrency = CALLS_AT_ONCE
    max_pictures = 1

    def __init__(self, device: str) -> None:
        self._model = OnFirstUse("smolvlm:SmolVlm", SMOLVLM2, device)

    def load(self) -> None:
        self._model()

    def check(self) -> None:
        """There is no key or connection to check."""

    def say(self, request: Request) -> str:
        reply: str = self._model.run("__call__", request)
        if not reply:
            raise BadReply(f"{self.name} returned an empty reply")
        return reply

    def weigh(self, request: Request, replies: Sequence[str]) -> list[float]:
        chances: list[float] = self._model.run("weigh", request, replies)
        return chances

    def fill(self, request: Request, form: type[F]) -> F:
        raise TypeError("a small model cannot fill in a form")
