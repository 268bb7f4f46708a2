"""Converts an endpoint's errors to longtake's, whose classes say what to do next.

Servers disagree on statuses, and some send an error in a 200, so the wording is read first.
"""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import AccessDenied, BadReply, LongtakeError, RateLimited, Unavailable

CONNECTION_LOST = (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError)
LOST_ADVICE = "closed the connection without a reply; see its logs"
_DETAIL_LENGTH = 200
_SHORTEST_SECRET = 4


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_CREDIT = _any_of(
    "insufficient.(?:quota|credits?|balance)",
    "credit balance is too low",
    "credits are depleted",
    "billing.(?:hard.limit|not.active)",
    "enable billing",
    "reached your specified .*usage limits",
)
_REGION = _any_of("(?:location|territory) (?:is )?not supported", "not available in your region")
_UNVERIFIED = _any_of("organi[sz]ation (?:must be verified|has been disabled)")
_NO_MODEL = _any_of(
    "model_not_found",
    "not a valid model",
    "no models loaded",
    "unexpected endpoint or method",
    "model .{0,80}(?:no longer available|has been (?:deprecated|decommissioned|retired))",
)
_NO_VISION = _any_of(
    "not support (?:image|vision|multimodal)",
    "image input is not supported",
    "support image input",
    "not a multimodal model",
    "vision add-on is not loaded",
    "image_url is only supported by",
    "unknown variant .image_url",
    "at most 0 image",
)
_NO_TOOLS = _any_of(
    "not support (?:tools|tool.(?:use|call)|function.call)",
    "support tool use",
    "tool choice requires",
    "tools param requires",
    r"\btools .{0,60}not supported",
    "(?:tool|function) (?:use|calling) is not (?:supported|enabled)",
    r"(?:unknown|unrecognized|unexpected|unused|unsupported) (?:\w+:? ){1,3}\W*tools\b",
)
_NO_SYSTEM_ROLE = _any_of("system role (?:is )?not supported", "developer instruction is not")
_PICTURE_LIMIT = _any_of(r"(?:at most|up to|maximum of) (\d+) image")
_CONTEXT = _any_of(
    r"context (?:length|size)(?: is| of)?(?: only)? \(?(\d+)",
    r"n_ctx\W+(\d+)",
    r"max_model_len=(?:max_total_tokens=)?(\d+)",
    r"maximum model length of (\d+)",
    r"tokens allowed \(?(\d+)",
    r"tokens > (\d+) maximum",
    r"configured limit of (\d+) tokens",
    r"request too large.*tokens per min.*limit (\d+)",
)
_PROMPT_TOKENS = _any_of(
    r"request \((\d+) tokens\)",
    r"resulted in (\d+) tokens",
    r"(?:has|contains) (\d+) input tokens",
    r"\((\d+) in the messages",
    r"prompt \(length (\d+)\)",
    r"token count \((\d+)\)",
    r"too long: (\d+) tokens",
)
_OVERFLOW = _any_of(
    "context.(?:length|size|window).{0,12}exceeded",
    "(?:exceeds?|longer than|greater than) the .{0,20}context",
    "prompt is too long",
    "context length of only",
    "maximum context length",
)
_COUNTS_REPLY = _any_of("max_(?:completion_)?tokens", "output", "completion")
_SPENT_LIMIT = _any_of("output limit was reached")
_UNSUPPORTED = _any_of("unsupported|not supported|unknown|unrecognized|unexpected|not permitted")
_SCHEMA = _any_of("schema|grammar|structured.output|json mode")
# What follows is the request, or a reply that Ollama or llama.cpp could not parse. Its words may
# come from footage, and must not be read as the server's.
_QUOTATION = _any_of("""["']input["']:""", ": raw='", r"(?<=parse input) at pos \d+:")
_GEMINI_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')
_SECONDS = re.compile(r"\d+(?:\.\d+)?")


class MalformedReply(BadReply):
    """A reply that is empty or in the wrong shape. A retry may give a usable one."""


class TruncatedReply(MalformedReply):
    """A reply that hit the token limit. A retry needs a higher limit."""


class TransientError(Unavailable):
    """A failure that may soon pass, such as a server error, and so is retried."""


class Unreachable(TransientError):
    """No connection was made, so nothing was sent."""


class CallTimedOut(TransientError):
    """The server took the request, and gave no reply in time."""


class ContextShared(TransientError):
    """The context ran out, perhaps because the server shares it between concurrent calls."""


class RequestRejected(BadReply):
    """The server refused this request as invalid."""


class NoReply(BadReply):
    """The server answers other requests, and gave neither a reply to this one nor a reason."""


class ServerFailed(NoReply, RequestRejected):
    """The server fails, or closes the connection, on this request alone."""


class FieldRefused(RequestRejected):
    """The server does not take one of the request's fields, or the `system` role."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class ReplyLimitRefused(RequestRejected):
    """The server takes a limit on the reply's tokens, but not this one."""


@dataclass(eq=False)
class PromptTooLarge(BadReply):
    """A prompt did not fit. The numbers are those that the server gave."""

    message: str
    context_tokens: int | None = None
    prompt_tokens: int | None = None
    counts_reply: bool = False
    """Whether the reply's limit may have been counted, so that the prompt alone might fit."""

    def __str__(self) -> str:
        return self.message


class TooManyPictures(BadReply):
    """The server refused a request for its pictures' number, or for its size in bytes."""

    def __init__(self, message: str, limit: int | None) -> None:
        super().__init__(message)
        self.limit = limit


@dataclass(frozen=True)
class ErrorReply:
    status: int
    reason: str
    """The server's own words. They may quote the key."""
    code: str = ""
    delay: float | None = None
    is_relayed: bool = False
    """Whether the reason is another server's error, about a prompt that this one may have cut."""

    @classmethod
    def read(cls, status: int, body: str, retry_after: str = "") -> "ErrorReply":
        error: Any = body
        with suppress(ValueError, RecursionError):
            error = json.loads(body)
        if isinstance(error, list) and error:  # Gemini wraps its errors in an array.
            error = error[0]
        if isinstance(error, dict):
            error = error.get("error") or error.get("detail") or error
        fields = error if isinstance(error, dict) else {"message": error}
        reason = str(fields.get("message") or error or "no reason given")
        if isinstance(more := fields.get("metadata"), dict) and more.get("raw"):
            reason += f": {more['raw']}"  # OpenRouter puts its provider's error there.
        reason = _QUOTATION.split(reason, maxsplit=1)[0]
        code = str(fields.get("code") or "")
        if status < 300:
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else 500
        delay = _SECONDS.fullmatch(retry_after) or _GEMINI_DELAY.search(body)
        seconds = float(delay[delay.lastindex or 0]) if delay else None
        return cls(status, " ".join(reason.split()), code, seconds, '{"error"' in reason)


def classify(error: ErrorReply, service: EndpointSettings, sent: Collection[str]) -> LongtakeError:
    """Convert an error. `sent` names the request's fields that longtake is free to leave out."""
    endpoint, status = f"the endpoint {service.url}", error.status
    detail = _without_secrets(error.reason, service)[:_DETAIL_LENGTH]
    rejected = f"{endpoint} rejected the request with status {status}: {detail}"
    if fault := _fault_of_all_requests(error, service, detail):
        return fault
    if misfit := _too_large(error, rejected) or _refused_field(error, rejected, sent):
        return misfit
    if status in (404, 405, 410):
        return _not_served(service, detail)
    if status == 429:
        message = f"{endpoint} is limiting requests; wait, or lower LONGTAKE_ENDPOINT_CONCURRENCY"
        return RateLimited(message, error.delay)
    if status >= 500 or status in (408, 409):
        message = f"{endpoint} failed with status {status} ({detail}); see its logs"
        return TransientError(message, error.delay)
    return RequestRejected(rejected)


def no_vision(service: EndpointSettings) -> Unavailable:
    advice = service.advise(
        "set a vision model, and this one only as the language model"
        if service.is_saved
        else "name a vision model in {model}, or name this one in LONGTAKE_LLM_URL and "
        "LONGTAKE_LLM_MODEL instead"
    )
    return Unavailable(f"{service.model} at {service.url} takes no pictures; {advice}")


def _fault_of_all_requests(
    error: ErrorReply, service: EndpointSettings, detail: str
) -> LongtakeError | None:
    endpoint = f"the endpoint {service.url}"
    status, said = error.status, f"{error.code} {error.reason}"
    if 300 <= status < 400:
        advice = service.advise("if you trust that, put its address in {url}")
        return Unavailable(
            f"{endpoint} redirects to another server, where nothing is sent; {advice}"
        )
    if status == 402 or _NO_CREDIT.search(said):
        return Unavailable(
            f"the account at {endpoint} has no credit; add some, or use another", error.delay
        )
    if _REGION.search(said):
        return Unavailable(f"{endpoint} does not serve this region ({detail}); use another")
    if _UNVERIFIED.search(said):
        advice = service.advise("settle that with the provider, or change {model}")
        return Unavailable(
            f"the account at {endpoint} may not use {service.model} ({detail}); {advice}"
        )
    if _NO_VISION.search(said):
        return no_vision(service)
    # Gemini refuses a key with a 400. No detail is shown, since servers quote part of the key.
    if status == 401 or (status == 400 and re.search("api.key", said, re.IGNORECASE)):
        return _key_refused(service)
    if _NO_MODEL.search(said):
        return _not_served(service, detail)
    return _key_refused(service) if status == 403 else None


def _too_large(error: ErrorReply, message: str) -> LongtakeError | None:
    pictures = 1 if "only supports one image" in error.reason else None
    if pictures := pictures or _number(_PICTURE_LIMIT, error.reason):
        return TooManyPictures(message, pictures)
    context = _number(_CONTEXT, error.reason)
    # The report of a crash may give the context's size in passing.
    if (context and error.status < 500) or _OVERFLOW.search(f"{error.code} {error.reason}"):
        if error.status >= 500 and not context:
            return ContextShared(message)
        tokens = None if error.is_relayed else _number(_PROMPT_TOKENS, error.reason)
        return PromptTooLarge(message, context, tokens, bool(_COUNTS_REPLY.search(error.reason)))
    is_too_large = error.status == 413 or "too many images" in error.reason.lower()
    return TooManyPictures(message, None) if is_too_large else None


def _refused_field(error: ErrorReply, message: str, sent: Collection[str]) -> BadReply | None:
    reason = error.reason
    if error.status == 429:
        return None
    if _SPENT_LIMIT.search(reason):
        return TruncatedReply(message)
    if "tools" in sent and _NO_TOOLS.search(reason):
        return FieldRefused(message, "tools")
    if "system" in sent and _NO_SYSTEM_ROLE.search(reason):
        return FieldRefused(message, "system")
    for field in sent:
        if field not in ("tools", "system") and field in reason:
            is_only_too_high = field.endswith("_tokens") and not _UNSUPPORTED.search(reason)
            return ReplyLimitRefused(message) if is_only_too_high else FieldRefused(message, field)
    if "response_format" in sent and error.status < 500 and _SCHEMA.search(reason):
        return FieldRefused(message, "response_format")
    return None


def _key_refused(service: EndpointSettings) -> AccessDenied:
    headers = ", or correct {headers}" if service.headers else ""
    advice = service.advise("set a valid one in {key}" + headers)
    return AccessDenied(f"the endpoint {service.url} refused the key; {advice}")


def _not_served(service: EndpointSettings, detail: str) -> Unavailable:
    advice = service.advise("check {model}, and whether {url} should end in /v1")
    return Unavailable(
        f"the endpoint {service.url} does not serve {service.model} ({detail}); {advice}"
    )


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.search(text)
    return int(found[found.lastindex]) if found and found.lastindex else None


def _without_secrets(text: str, service: EndpointSettings) -> str:
    headers = [header.get_secret_value() for header in service.headers.values()]
    # A header may be a scheme and a token, and a server may quote the token alone.
    secrets = {*headers, *(header.split()[-1] for header in headers)}
    secrets = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
    secrets |= {service.key.get_secret_value()} if service.key else set()
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
