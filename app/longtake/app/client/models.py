"""`Library`'s methods for seeing, setting and testing the models."""

from collections.abc import Mapping
from typing import Any

from longtake.app.client.base import ClientBase, build_request
from longtake.core.config.settings import Ability
from longtake.core.errors import InputError
from longtake.query.schemas.models import (
    SETTING_PREFIXES,
    EndpointAddress,
    EndpointRequest,
    EndpointTestRequest,
    ModelRole,
    ModelsInUse,
    OfferedModels,
)
from longtake.query.schemas.service import Checkup


class ModelMethods(ClientBase):
    def models(self) -> ModelsInUse:
        """Return the model in use for each role, where its setting comes from, and its limits."""
        return self._call(ModelsInUse, "GET", "/models")

    def set_model(
        self,
        role: ModelRole,
        url: str,
        model: str,
        *,
        key: str | None = None,
        ability: Ability = "full",
        headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        recaption: bool = False,
    ) -> ModelsInUse:
        """Save a role's endpoint in the library, and use it from now on.

        A `key`, `headers` or `extra_body` of None is kept while the `url` stays the same, and
        dropped when it changes. `recaption` confirms that unfinished streams are captioned again.
        """
        fields = {"key": key, "ability": ability, "headers": headers, "extra_body": extra_body}
        request = build_request(EndpointRequest, url=url, model=model, **fields)
        return self._call(ModelsInUse, "PUT", _route(role), request, recaption=recaption)

    def unset_model(self, role: ModelRole, *, recaption: bool = False) -> ModelsInUse:
        """Remove a role's saved endpoint, with its key."""
        return self._call(ModelsInUse, "DELETE", _route(role), recaption=recaption)

    def test_models(self, role: ModelRole | None = None, **endpoint: Any) -> Checkup:
        """Test the endpoints in use, or one role's, with a few calls.

        Given the `url`, `model` and other arguments of `set_model`, test that without saving it.
        """
        tried = build_request(EndpointRequest, **endpoint) if endpoint else None
        request = build_request(EndpointTestRequest, role=role, endpoint=tried)
        return self._call(Checkup, "POST", "/models/test", request)

    def offered_models(
        self,
        role: ModelRole,
        url: str,
        *,
        key: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> OfferedModels:
        """Return the models that a server says it has. The key is chosen as in `set_model`."""
        address = build_request(EndpointAddress, url=url, key=key, headers=headers)
        return self._call(OfferedModels, "POST", f"{_route(role)}/offered", address)


def _route(role: str) -> str:
    if role not in SETTING_PREFIXES:
        raise InputError(f"bad role: it should be {' or '.join(SETTING_PREFIXES)}")
    return f"/models/{role}"
