"""The HTTP routes that show the models, and set and test an endpoint."""

import threading
from functools import partial
from typing import Protocol

from fastapi import APIRouter, Request

from longtake.core.errors import AccessDenied, InputError
from longtake.query.api.routes.common import run_cancellable
from longtake.query.api.security.guard import CallerRole
from longtake.query.schemas.models import (
    EndpointAddress,
    EndpointRequest,
    EndpointTestRequest,
    ModelRole,
    ModelsInUse,
    OfferedModels,
)
from longtake.query.schemas.service import Checkup, Role, ServiceInfo


class ModelOperations(Protocol):
    def info(self) -> ServiceInfo: ...

    def in_use(self) -> ModelsInUse: ...

    def change(
        self, role: ModelRole, request: EndpointRequest | None, *, recaption: bool
    ) -> ModelsInUse: ...

    def test(
        self, role: ModelRole | None, request: EndpointRequest | None, stop: threading.Event
    ) -> Checkup: ...

    def offered(self, role: ModelRole, address: EndpointAddress) -> OfferedModels: ...


def model_routes(models: ModelOperations, closing: threading.Event) -> APIRouter:
    routes = APIRouter()

    @routes.get("/models")
    def list_models() -> ModelsInUse:
        """The model in use for each role, where its setting comes from, and its known limits."""
        return models.in_use()

    @routes.put("/models/{role}")
    def set_model(
        role: ModelRole, request: EndpointRequest, caller: CallerRole, recaption: bool = False
    ) -> ModelsInUse:
        """Save a role's endpoint, and use it from now on. Only the owner may."""
        _check_owner(caller)
        return models.change(role, request, recaption=recaption)

    @routes.delete("/models/{role}")
    def unset_model(role: ModelRole, caller: CallerRole, recaption: bool = False) -> ModelsInUse:
        """Remove a role's saved endpoint, with its key. Only the owner may."""
        _check_owner(caller)
        return models.change(role, None, recaption=recaption)

    @routes.post("/models/test")
    async def test_models(
        request: EndpointTestRequest, caller: CallerRole, http: Request
    ) -> Checkup:
        """Test the endpoints in use with a few calls. The owner may name another to test."""
        if request.endpoint:
            _check_owner(caller)
            if request.role is None:
                raise InputError("say which role to test the endpoint for: vision or language")
        work = partial(models.test, request.role, request.endpoint)
        return await run_cancellable(http, closing, "test", work)

    @routes.post("/models/{role}/offered")
    def offered_models(
        role: ModelRole, address: EndpointAddress, caller: CallerRole
    ) -> OfferedModels:
        """The models that a server says it has. Only the owner may ask."""
        _check_owner(caller)
        return models.offered(role, address)

    return routes


def _check_owner(caller: Role) -> None:
    if caller != "owner":
        raise AccessDenied(
            "only the library's owner may name or remove an endpoint, since footage is sent there; "
            "use the token in the library's folder, or in a cluster change the deployment"
        )
