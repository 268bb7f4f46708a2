"""Builds the models that the settings name, and downloads their files.

This is the top layer of `core/models`: it imports both `local/` and `endpoint/`.
"""

from typing import TYPE_CHECKING

from longtake.core.config.settings import DEFAULT_FRAME_MODEL, EndpointSettings, Settings
from longtake.core.config.voices import RESEMBLYZER
from longtake.core.models.endpoint.memory import LimitMemory
from longtake.core.models.local import model_files
from longtake.core.models.local.adapters import (
    DETR,
    DINOV2,
    MPNET,
    PP_OCR,
    SMOLVLM2,
    LocalEnglishEncoder,
    LocalFrameEncoder,
    LocalOcr,
    LocalReader,
    LocalReranker,
    LocalSpeechRecognizer,
    LocalSubjectDetector,
    LocalTextEncoder,
    LocalVlm,
)
from longtake.core.models.local.faces.model import LocalFaceModel, onnx_names
from longtake.core.models.local.model_files import cached_folder, model_folder
from longtake.core.models.local.named_vlm import files as vlm_files
from longtake.core.models.local.named_vlm.model import NamedVlm
from longtake.core.models.local.voices import files as voice_files
from longtake.core.models.local.voices.model import LocalVoiceModel
from longtake.core.models.protocols import ChatModel, Models
from longtake.core.storage.archive import Archive

if TYPE_CHECKING:
    from longtake.core.models.endpoint.client import EndpointModel


def choose_models(settings: Settings) -> Models:
    vlm, llm = _chat_models(settings)
    return Models(
        frames=LocalFrameEncoder(settings.frame_model, settings.device),
        text=LocalTextEncoder(settings.text_model, settings.device),
        subjects=LocalSubjectDetector(settings.device),
        faces=LocalFaceModel(settings),
        vlm=vlm,
        llm=endpoint_model(settings.llm, settings) if settings.llm else llm,
        speech=_speech_model(settings),
        voices=LocalVoiceModel(settings),
        ocr=LocalOcr(),
        english=LocalEnglishEncoder(settings.device),
        reranker=LocalReranker(settings.rerank_model, settings.device),
        reader=LocalReader(settings.reader_model),
    )


def _chat_models(settings: Settings) -> tuple[ChatModel, ChatModel]:
    """Return the vision model, and the language model to use if that has no endpoint."""
    if settings.named_vlm:
        named = NamedVlm(*settings.named_vlm, settings.device, settings.frames_per_call)
        return named, named.with_ability(settings.llm_ability or named.ability)
    vlm = endpoint_model(settings.vlm, settings) if settings.vlm else LocalVlm(settings.device)
    return vlm, vlm


def _hub_models(settings: Settings) -> list[str]:
    """List the Hugging Face models in use, except Whisper, open_clip's and a named vision model."""
    frames = [DEFAULT_FRAME_MODEL] if settings.frame_model == DEFAULT_FRAME_MODEL else []
    chat = [] if settings.vlm or settings.named_vlm else [SMOLVLM2]
    has_able = any(each and each.ability == "full" for each in (settings.vlm, settings.llm))
    if settings.named_vlm and not settings.llm:
        has_able = (settings.llm_ability or settings.named_vlm[1]) == "full"
    reader = [] if has_able else [settings.reader_model]
    return [
        *frames,
        settings.text_model,
        MPNET,
        settings.rerank_model,
        DETR,
        DINOV2,
        *chat,
        *reader,
    ]


def absent_models(settings: Settings) -> list[str]:
    absent = [name for name in _hub_models(settings) if not cached_folder(name)]
    if settings.named_vlm and not vlm_files.is_downloaded(settings.named_vlm[0]):
        absent.append(settings.named_vlm[0])
    needs_wheel = settings.people and settings.voice_model == RESEMBLYZER
    if needs_wheel and not voice_files.cache_path().is_file():
        absent.append(RESEMBLYZER)
    speech = model_files.whisper_repository(settings.speech_model)
    return absent if cached_folder(speech, model_files.WHISPER_WEIGHTS) else [*absent, speech]


def pull_models(settings: Settings) -> list[str]:
    """Download the local models that these settings use, and return their names."""
    names, speech = _hub_models(settings), model_files.whisper_repository(settings.speech_model)
    named = [settings.named_vlm[0]] if settings.named_vlm else []
    for name in named:
        vlm_files.vlm_folder(name)  # First, since its name is the likeliest to be wrong.
    if settings.frame_model not in names:
        LocalFrameEncoder(settings.frame_model, settings.device).load()  # open_clip downloads it.
    for name in names:
        model_folder(name)
    _speech_model(settings).load()  # It is converted as it loads.
    if settings.reader_model in names:
        LocalReader(settings.reader_model).load()  # So is this one.
    LocalOcr().load()  # Its files come with RapidOCR.
    if faces := onnx_names(settings) * settings.people:  # dlib's files come in a package.
        LocalFaceModel(settings).load()
    if voices := [settings.voice_model] * settings.people:
        LocalVoiceModel(settings).load()
    pulled = [settings.frame_model, *names, *named, speech, PP_OCR, *faces, *voices]
    return list(dict.fromkeys(pulled))


def _speech_model(settings: Settings) -> LocalSpeechRecognizer:
    return LocalSpeechRecognizer(settings.speech_model, settings.speech_language, settings.device)


def endpoint_model(endpoint: EndpointSettings, settings: Settings) -> "EndpointModel":
    """Return a client of the endpoint, which keeps what it learns in the archive."""
    from longtake.core.models.endpoint import client  # openai takes a second to import.

    def open_archive() -> Archive | None:
        # Only its owner makes a library's folder, which must be private.
        exists = settings.archive_url or settings.home.is_dir()
        return Archive(settings.archive_url or settings.archive_folder) if exists else None

    return client.EndpointModel(
        endpoint,
        timeout=settings.endpoint_timeout,
        concurrency=settings.endpoint_concurrency,
        max_pictures=settings.frames_per_call,
        memory=LimitMemory(endpoint, open_archive),
    )
