"""Classifies an endpoint's failures as transient or final, in messages that omit the API key."""

import re
from collections.abc import Iterable

import openai
from pydantic import SecretStr

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import AccessDenied, BadReply, LongtakeError, RateLimited, Unavailable
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted

_DETAIL_LENGTH = 200
_GEMINI_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')
_SECONDS = re.compile(r"\d+(?:\.\d+)?")


class TransientError(Unavailable):
    """A failure that may soon pass, such as a timeout or a server error, and so is retried."""


class RequestRejected(BadReply):
    """The server refused this request as invalid. `detail` is its reason."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail

    def blamed_parameter(self, parameters: Iterable[str]) -> str | None:
        """Return the first of these parameters that the server's reason mentions, if any."""
        found = re.search("|".join(parameters) or "(?!)", self.detail)
        return found[0] if found else None


def classify(error: openai.APIError, service: EndpointSettings) -> LongtakeError:
    endpoint, setting = f"the endpoint {service.url}", f"LONGTAKE_{service.role}"
    if isinstance(error, openai.APITimeoutError):
        return TransientError(f"{endpoint} timed out; check it, or raise LONGTAKE_ENDPOINT_TIMEOUT")
    if not isinstance(error, openai.APIStatusError):
        if is_untrusted(error):
            return Unavailable(f"{endpoint} is not used, since {UNTRUSTED}; {TRUST_REMEDY}")
        return TransientError(f"cannot reach {endpoint}; start it, or correct {setting}_URL")
    status, body, detail = error.status_code, error.response.text, _detail(error, service.key)
    if 300 <= status < 400:
        return Unavailable(
            f"{endpoint} redirects to another server, where nothing is sent; if you trust that, "
            f"put its address in {setting}_URL"
        )
    # Gemini refuses a key with a 400. No detail is shown, since servers quote part of the key.
    if status in (401, 403) or (status == 400 and re.search("api.key", detail, re.IGNORECASE)):
        return AccessDenied(f"{endpoint} refused the key; set a valid one in {setting}_KEY")
    if status == 402 or (status == 429 and "insufficient_quota" in body):
        return Unavailable(f"the account at {endpoint} has no credit; add some, or use another")
    if status in (404, 405):
        return Unavailable(
            f"{endpoint} does not serve {service.model} ({detail}); check {setting}_MODEL, and "
            f"whether {setting}_URL should end in /v1"
        )
    if status == 429:
        message = f"{endpoint} is limiting requests; wait, or lower LONGTAKE_ENDPOINT_CONCURRENCY"
        return RateLimited(message, _retry_after(error))
    if status >= 500 or status in (408, 409):
        message = f"{endpoint} failed with status {status} ({detail}); see its logs"
        return TransientError(message, _retry_after(error))
    return RequestRejected(
        f"{endpoint} rejected the request with status {status}: {detail}", detail
    )


def _detail(error: openai.APIStatusError, key: SecretStr | None) -> str:
    body = error.body
    if isinstance(body, list) and body:  # Gemini wraps its errors in an array.
        body = body[0]
    for field in ("error", "detail", "message"):
        if isinstance(body, dict):
            body = body.get(field, body)
    text = str(body or "no reason given")
    if key:
        text = text.replace(key.get_secret_value(), "***")
    return " ".join(text.split())[:_DETAIL_LENGTH]


def _retry_after(error: openai.APIStatusError) -> float | None:
    if header := _SECONDS.fullmatch(error.response.headers.get("retry-after", "")):
        return float(header[0])
    in_body = _GEMINI_DELAY.search(error.response.text)
    return float(in_body[1]) if in_body else None
