"""Describes the models that a library uses, with no key or header value."""

from typing import TYPE_CHECKING, cast

from longtake.app.server.models.checks import describe_limits
from longtake.core.config.saved import LoadedSettings
from longtake.core.models.protocols import Models
from longtake.query.schemas.models import SETTING_PREFIXES, ChatModelInfo, LocalModelInfo, ModelRole

if TYPE_CHECKING:
    from longtake.core.models.endpoint.client import EndpointModel


def why_locked(settings: LoadedSettings, role: ModelRole) -> str | None:
    """Say why a role's endpoint cannot be saved in this library, and what to do instead."""
    prefix = SETTING_PREFIXES[role]
    if settings.kafka_brokers:
        variable = f"LONGTAKE_{prefix.upper()}"
        callers = "the API and the caption and watch workers" if role == "vision" else "the API"
        return (
            f"a cluster takes its models from its deployment; set {variable}_URL and "
            f"{variable}_MODEL on the API and every worker, and any {variable}_KEY on {callers}, "
            "and restart them"
        )
    if given := settings.overriding(prefix):
        return (
            f"{settings.place(given)} is set, and wins over what is set here; change or remove "
            "it, and restart longtake"
        )
    return None


def describe_chat(settings: LoadedSettings, models: Models, role: ModelRole) -> ChatModelInfo:
    is_vision, prefix = role == "vision", SETTING_PREFIXES[role]
    chat, service = (models.vlm, settings.vlm) if is_vision else (models.llm, settings.llm)
    shared = not (is_vision or settings.llm_model)
    locked = why_locked(settings, role)
    return ChatModelInfo(
        role=role,
        model=chat.name,
        url=service.url if service else None,
        ability=chat.ability,
        origin=settings.origin("vlm_model" if shared else f"{prefix}_model"),
        shared=shared,
        has_key=bool(service and service.key),
        headers=list(service.headers) if service else [],
        extra_fields=list(service.extra_body) if service else [],
        limits=describe_limits(cast("EndpointModel", chat), sees_frames=is_vision)
        if service
        else [],
        locked=locked,
        overridden=bool(locked) and prefix in settings.read_saved(),
    )


def describe_local(settings: LoadedSettings, models: Models) -> list[LocalModelInfo]:
    roles = {
        "frames and queries": (models.frames, "frame_model"),
        "searching words": (models.text, "text_model"),
        "ranking English speech": (models.english, None),
        "speech": (models.speech, "speech_model"),
        "text on screen": (models.ocr, None),
        "entities": (models.subjects, None),
        "re-ranking": (models.reranker, "rerank_model"),
        "answering from words": (models.reader, "reader_model"),
    }
    return [
        LocalModelInfo(
            role=role,
            model=model.name,
            setting=setting,
            origin=settings.origin(setting) if setting else "default",
        )
        for role, (model, setting) in roles.items()
    ]
