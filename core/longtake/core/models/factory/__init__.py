"""Which model plays each role, given the settings."""

from longtake.core.config.settings import DEFAULT_FRAME_MODEL, EndpointSettings, Settings
from longtake.core.models.local.adapters import (
    DETR,
    DINOV2,
    SMOLVLM2,
    LocalFrames,
    LocalListener,
    LocalReader,
    LocalSubjects,
    LocalText,
    LocalVlm,
)
from longtake.core.models.local.hub import cached_folder, model_folder
from longtake.core.models.local.whisper_files import WEIGHTS, repository
from longtake.core.models.protocols import Chat, Models


def choose_models(settings: Settings) -> Models:
    vlm = _endpoint(settings.vlm, settings) if settings.vlm else LocalVlm(settings.device)
    return Models(
        frames=LocalFrames(settings.frame_model, settings.device),
        text=LocalText(settings.text_model, settings.device),
        subjects=LocalSubjects(settings.device),
        vlm=vlm,
        llm=_endpoint(settings.llm, settings) if settings.llm else vlm,
        speech=_listener(settings),
        ocr=LocalReader(),
    )


def _hub_models(settings: Settings) -> list[str]:
    """Name the local models that these settings use, less any that open_clip fetches itself."""
    frames = [DEFAULT_FRAME_MODEL] if settings.frame_model == DEFAULT_FRAME_MODEL else []
    return [*frames, settings.text_model, DETR, DINOV2, *([] if settings.vlm else [SMOLVLM2])]


def absent_models(settings: Settings) -> list[str]:
    absent = [name for name in _hub_models(settings) if not cached_folder(name)]
    speech = repository(settings.speech_model)
    return absent if cached_folder(speech, WEIGHTS) else [*absent, speech]


def pull_models(settings: Settings) -> list[str]:
    """Download the local models that these settings use, and return their names."""
    names, speech = _hub_models(settings), repository(settings.speech_model)
    if settings.frame_model not in names:
        LocalFrames(settings.frame_model, settings.device).load()  # open_clip fetches as it loads.
    for name in names:
        model_folder(name)
    _listener(settings).load()  # It is converted as it loads.
    LocalReader().load()  # Its files come with RapidOCR.
    return list(dict.fromkeys([settings.frame_model, *names, speech, LocalReader.name]))


def _listener(settings: Settings) -> LocalListener:
    return LocalListener(settings.speech_model, settings.speech_language, settings.device)


def _endpoint(service: EndpointSettings, settings: Settings) -> Chat:
    from longtake.core.models.endpoint.client import Endpoint  # openai takes a second to import.

    return Endpoint(
        service,
        timeout=settings.endpoint_timeout,
        concurrency=settings.endpoint_concurrency,
        max_pictures=settings.frames_per_call,
    )
