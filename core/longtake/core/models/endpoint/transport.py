"""Sends HTTP requests to an endpoint, with its own headers only, and to its own server only."""

import json
from contextlib import suppress
from typing import Any

import httpx2
import openai
from pydantic import BaseModel, ValidationError

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import LongtakeError, Unavailable
from longtake.core.models.endpoint.failures import (
    CONNECTION_LOST,
    LOST_ADVICE,
    CallTimedOut,
    ErrorReply,
    TransientError,
    Unreachable,
    classify,
)
from longtake.core.models.endpoint.responses import Completion
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted, proxy_for
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.metrics import model_seconds

_CONNECT_SECONDS = 5
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=100)


class _LoadedModel(BaseModel):
    name: str
    context_length: int | None = None


class _LoadedModels(BaseModel):
    models: list[_LoadedModel]


class EndpointTransport:
    def __init__(self, service: EndpointSettings, timeout: float) -> None:
        self._service = service
        self._http = httpx2.Client(
            # With a transport of its own, the client takes no proxy from the environment.
            transport=httpx2.HTTPTransport(proxy=proxy_for(service.url), limits=_LIMITS),
            follow_redirects=True,
            event_hooks={"request": [self._set_headers], "response": [self._check_redirect]},
        )
        self._client = openai.OpenAI(
            base_url=service.url,
            api_key="none",  # `_set_headers` gives the key.
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=0,
            http_client=self._http,
        )

    def complete(self, messages: list[Any], fields: dict[str, Any]) -> Completion:
        """Send one chat request. The user's own fields are added last, and so win."""
        service = self._service
        body = {k: v for k, v in (fields | dict(service.extra_body)).items() if v is not None}
        own = [name for name in fields if name not in service.extra_body]
        own += ["system"] if messages[0]["role"] == "system" else []
        beat()
        try:
            with model_seconds.labels(service.model).time():
                content = self._client.chat.completions.with_raw_response.create(
                    model=service.model, messages=messages, extra_body=body
                ).content
            completion = Completion.model_validate_json(content)
        except openai.APIError as error:
            raise self._converted(error, own) from None
        except ValidationError:
            completion = Completion()
        if failure := completion.failure:
            raise classify(ErrorReply.read(200, json.dumps({"error": failure})), service, own)
        if "choices" not in completion.model_fields_set:
            raise Unavailable(
                f"the endpoint for {service.model} does not answer with chat completions; check "
                "its URL"
            )
        return completion

    def lists_models(self) -> bool:
        """Ask for the list of models. Return False if the key is refused, and raise if down."""
        try:
            self._client.with_options(timeout=_CONNECT_SECONDS).models.with_raw_response.list()
        except openai.APIConnectionError as error:
            raise self._converted(error, []) from None
        except openai.APIStatusError as error:
            # Any other status says nothing: many servers, and restricted keys, cannot list models.
            return not isinstance(error, openai.AuthenticationError)
        return True

    def ollama_context(self) -> int | None:
        """Ask Ollama for the context with which it has loaded the model."""
        url, name = self._service.url.removesuffix("/v1"), self._service.model.lower()
        with suppress(httpx2.HTTPError, ValidationError):  # A proxy may pass on only /v1.
            listing = self._http.get(f"{url}/api/ps", timeout=_CONNECT_SECONDS).content
            for loaded in _LoadedModels.model_validate_json(listing).models:
                if loaded.name.lower() in (name, f"{name}:latest"):
                    return loaded.context_length
        return None

    def _converted(self, error: openai.APIError, sent: list[str]) -> LongtakeError:
        endpoint = f"the endpoint {self._service.url}"
        if isinstance(error, openai.APIStatusError):
            delay = error.response.headers.get("retry-after", "")
            reply = ErrorReply.read(error.status_code, error.response.text, delay)
            return classify(reply, self._service, sent)
        if isinstance(error, openai.APITimeoutError):
            was_sent = isinstance(error.__cause__, httpx2.ReadTimeout)
            kind = CallTimedOut if was_sent else Unreachable
            return kind(f"{endpoint} timed out; check it, or raise LONGTAKE_ENDPOINT_TIMEOUT")
        if is_untrusted(error):
            return Unavailable(f"{endpoint} is not used, since {UNTRUSTED}; {TRUST_REMEDY}")
        if isinstance(error.__cause__, CONNECTION_LOST):
            return TransientError(f"{endpoint} {LOST_ADVICE}")
        advice = self._service.advise("start it, or correct {url}")
        return Unreachable(f"cannot reach {endpoint}; {advice}")

    def _set_headers(self, request: httpx2.Request) -> None:
        """Replace the SDK's headers, which include whatever the `OPENAI_*` variables hold."""
        key, extra = self._service.key, self._service.headers
        request.headers = httpx2.Headers(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": self._client.user_agent,
                "Accept": "application/json",
                "X-Stainless-Raw-Response": "true",  # The SDK reads this back.
            }
        )
        # Some servers need a token even with no key, but would prefer it to a header of their own.
        if key or not extra:
            request.headers["Authorization"] = f"Bearer {key.get_secret_value() if key else 'none'}"
        for name, value in extra.items():
            request.headers[name] = value.get_secret_value()
        if body := request.read():
            request.headers["Content-Type"] = "application/json"
            request.headers["Content-Length"] = str(len(body))

    def _check_redirect(self, response: httpx2.Response) -> None:
        """Cancel a redirect to another server, so that frames and the key are never sent there."""
        if response.has_redirect_location:
            here = response.request.url
            there = here.join(response.headers["Location"])
            is_upgrade = there.scheme == "https" and there.netloc == here.netloc
            if not (is_upgrade or (there.scheme, there.netloc) == (here.scheme, here.netloc)):
                del response.headers["Location"]
