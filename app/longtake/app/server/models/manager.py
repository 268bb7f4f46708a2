"""The operations behind the routes for models: show them, and set, unset or test an endpoint."""

import threading
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any, cast

from pydantic import ValidationError

from longtake.app.runtime.common.planning import has_other_captions
from longtake.app.server.models.checks import check_endpoints
from longtake.app.server.models.offered import offered_models
from longtake.app.server.models.report import describe_chat, describe_local, why_locked
from longtake.app.server.models.servers import SERVERS
from longtake.core import ranges
from longtake.core.config.saved import LoadedSettings, SavedEndpoint
from longtake.core.config.settings import EndpointSettings, Settings
from longtake.core.errors import AccessDenied, InputError, NeedsConfirmation, Unavailable
from longtake.core.models import factory
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Stream
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.core.text.times import clock
from longtake.indexer.stages.caption.estimate import estimate_hour
from longtake.indexer.stages.registry import plan_for
from longtake.query.schemas.models import (
    MAX_LISTED_STREAMS,
    SETTING_PREFIXES,
    ChatModelInfo,
    EndpointAddress,
    EndpointRequest,
    ModelRole,
    ModelsInUse,
    OfferedModels,
    ServerPreset,
)
from longtake.query.schemas.problems import invalid_request
from longtake.query.schemas.service import Checkup, ServiceInfo
from longtake.query.service import QueryService

_NAMED_STREAMS = 3


class ModelManager:
    """Holds the settings in force. `use` gives changed ones, and their models, to the library."""

    def __init__(
        self,
        settings: LoadedSettings,
        service: QueryService,
        use: Callable[[Settings, Models], None],
    ) -> None:
        self.settings = settings
        self._service = service
        self._use = use
        self._version = version("longtake")
        self._changing = threading.Lock()
        self._swapping = threading.Lock()
        self._unanswered = set[ModelRole]()

    def info(self) -> ServiceInfo:
        settings, models = self._in_force()
        estimate = estimate_hour(settings, models.vlm)
        return ServiceInfo(
            version=self._version,
            models=settings.model_choices(),
            estimate=estimate,
            people=settings.people,
        )

    def in_use(self) -> ModelsInUse:
        settings, models = self._in_force()
        others = [stream.name for stream, _ in self._with_other_captions(models)]
        return ModelsInUse(
            chat=self._described(settings, models),
            local=describe_local(settings, models),
            servers=[ServerPreset(name=e.name, url=e.url, hosted=e.is_hosted) for e in SERVERS],
            estimate=estimate_hour(settings, models.vlm),
            other_captions=others[:MAX_LISTED_STREAMS],
            other_captions_total=len(others),
        )

    def change(
        self, role: ModelRole, request: EndpointRequest | None, *, recaption: bool
    ) -> ModelsInUse:
        """Save a role's endpoint, or with None remove it, and use the result from now on."""
        with self._changing:
            if cause := why_locked(self.settings, role):
                raise InputError(cause)
            prefix = SETTING_PREFIXES[role]
            saved = self.settings.read_saved()
            if request:
                saved[prefix] = self._completed(role, request)
            elif not saved.pop(prefix, None):
                return self.in_use()
            settings = self.settings.with_saved(saved)
            models = self._models_for(settings)
            self._check_recaptioning(settings, models, confirmed=recaption)
            settings.write_saved(saved)
            with self._swapping:
                self.settings = settings
                self._use(settings, models)
                self._unanswered.add(role)
        return self.in_use()

    def test(
        self, role: ModelRole | None, request: EndpointRequest | None, stop: threading.Event
    ) -> Checkup:
        """Test the endpoints in use, or one role's, or else an endpoint that is not saved."""
        with model_priority(Priority.ASK, stop):
            if role and request:
                tried = self._tried(role, request)
                checks = check_endpoints(tried, factory.choose_models(tried), role)
            else:
                checks = check_endpoints(*self._in_force(), role)
        if not checks:
            raise InputError(
                f"no {role or 'vision or language'} endpoint is set, so there is none to test; "
                "`longtake doctor` checks the local models"
            )
        return Checkup(checks=checks)

    def offered(self, role: ModelRole, address: EndpointAddress) -> OfferedModels:
        tried = self._tried(role, EndpointRequest(**dict(address), model="any"))
        endpoint = cast("EndpointSettings", tried.vlm if role == "vision" else tried.llm)
        return OfferedModels(models=list(offered_models(endpoint)))

    def _described(self, settings: LoadedSettings, models: Models) -> list[ChatModelInfo]:
        """Describe each role's model, and try any endpoint that was saved and has not answered."""
        vision, language = (describe_chat(settings, models, role) for role in SETTING_PREFIXES)
        for info, chat in ((vision, models.vlm), (language, models.llm)):
            if info.shared:
                info.problem = vision.problem
            elif info.url and info.role in self._unanswered:
                try:
                    chat.check()
                    self._unanswered.discard(info.role)
                except (AccessDenied, Unavailable) as error:
                    info.problem = str(error)
        return [vision, language]

    def _in_force(self) -> tuple[LoadedSettings, Models]:
        with self._swapping:
            return self.settings, self._service.models

    def _tried(self, role: ModelRole, request: EndpointRequest) -> LoadedSettings:
        """Return the settings as they would be with this endpoint, without saving it."""
        return self.settings.trying(SETTING_PREFIXES[role], self._completed(role, request))

    def _completed(self, role: ModelRole, request: EndpointRequest) -> SavedEndpoint:
        """Validate a request. What it leaves out is kept only if the role's address is the same."""
        given: dict[str, Any] = {name: value for name, value in request if value is not None}
        if "key" in given and not given["key"].strip():
            given["key"] = None
        try:
            endpoint = SavedEndpoint(**given)
        except ValidationError as error:
            raise invalid_request(error.errors()) from None
        current = {
            name: getattr(self.settings, f"{SETTING_PREFIXES[role]}_{name}")
            for name in SavedEndpoint.model_fields
        }
        if current["url"] != endpoint.url:
            return endpoint
        return endpoint.model_copy(update={k: v for k, v in current.items() if k not in given})

    def _models_for(self, settings: Settings) -> Models:
        """Return the models for new settings. Those that stay the same stay loaded."""
        before, chosen = self._service.models, factory.choose_models(settings)
        vlm = before.vlm if settings.vlm == self.settings.vlm else chosen.vlm
        return replace(before, vlm=vlm, llm=chosen.llm if settings.llm else vlm)

    def _check_recaptioning(self, settings: Settings, models: Models, *, confirmed: bool) -> None:
        """Have the user confirm a change that replaces the captions of unfinished streams."""
        if plan_for(models).caption == plan_for(self._service.models).caption:
            return
        others = self._with_other_captions(models)
        unfinished = [(stream, progress) for stream, progress in others if not progress.finished]
        if unfinished and confirmed:
            models.vlm.load()  # Nothing is replaced until the new model has answered.
        elif unfinished:
            names = ", ".join(stream.name for stream, _ in unfinished[:_NAMED_STREAMS])
            more = len(unfinished) - _NAMED_STREAMS
            seconds = sum(ranges.length(progress.done.recorded) for _, progress in unfinished)
            estimate = estimate_hour(settings, models.vlm)
            raise NeedsConfirmation(
                f"{models.vlm.name} would caption the unfinished streams again from their start: "
                f"{names}{f' and {more} more' if more > 0 else ''}, with {clock(seconds)} of "
                f"footage so far. {f'{estimate.summary} ' if estimate else ''}Confirm that "
                "(--recaption), or set only the language model, which changes no caption"
            )

    def _with_other_captions(self, models: Models) -> list[tuple[Stream, Progress]]:
        archive, index = self._service.archive, self._service.index
        streams = Catalog(archive).streams()
        progresses = archive.map_reads(lambda stream: read_progress(index, stream.id), streams)
        pairs = zip(streams, progresses, strict=True)
        return [(stream, found) for stream, found in pairs if has_other_captions(found, models)]
