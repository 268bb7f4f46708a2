"""Asks a server which models it offers."""

import time

import httpx2
from pydantic import BaseModel, ValidationError

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import AccessDenied, Unavailable
from longtake.core.models.endpoint.failures import CONNECTION_LOST, LOST_ADVICE
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted, proxy_for
from longtake.query.schemas.models import MAX_OFFERED_MODELS

_TIMEOUT_SECONDS = 10
# OpenRouter's list, the longest, is about a megabyte.
_MAX_BYTES = 16_000_000
_MAX_NAME_LENGTH = 300


class _Offer(BaseModel):
    id: str
    owned_by: object = None


class _Offers(BaseModel):
    data: list[_Offer]


def offered_models(service: EndpointSettings) -> dict[str, str]:
    """Return each name in a server's list of models, with its owner. Any other reply gives none."""
    url, key, headers = service.url, service.key, service.headers
    sent = httpx2.Headers({"Authorization": f"Bearer {key.get_secret_value()}"} if key else {})
    sent.update({name: value.get_secret_value() for name, value in headers.items()})
    # With a transport of its own, the client takes no proxy from the environment.
    transport = httpx2.HTTPTransport(proxy=proxy_for(url))
    body, deadline = bytearray(), time.monotonic() + _TIMEOUT_SECONDS
    try:
        with (
            httpx2.Client(transport=transport, timeout=_TIMEOUT_SECONDS) as client,
            client.stream("GET", f"{url}/models", headers=sent) as response,
        ):
            if response.status_code in (401, 403):
                raise AccessDenied(f"{url} lists no models for this key; check it, or type a name")
            for chunk in response.iter_bytes() if response.is_success else ():
                body += chunk
                if len(body) > _MAX_BYTES or time.monotonic() > deadline:
                    return {}
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        if is_untrusted(error):
            raise Unavailable(f"{url} is not used, since {UNTRUSTED}; {TRUST_REMEDY}") from None
        if isinstance(error, CONNECTION_LOST):
            raise Unavailable(f"{url} {LOST_ADVICE}") from None
        raise Unavailable(f"cannot reach {url}; start its server, or correct the address") from None
    try:
        owners = {each.id: str(each.owned_by) for each in _Offers.model_validate_json(body).data}
    except ValidationError:
        return {}
    names = sorted(name for name in owners if len(name) <= _MAX_NAME_LENGTH)
    return {name: owners[name] for name in names[:MAX_OFFERED_MODELS]}
