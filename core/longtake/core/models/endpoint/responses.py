"""Validates an endpoint's replies, and converts its errors to longtake's, hiding the API key."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import openai
from pydantic import BaseModel, SecretStr, ValidationError

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import AccessDenied, BadReply, LongtakeError, RateLimited, Unavailable
from longtake.core.models.protocols import ChatRequest, ResponseSchema, SchemaT
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted

_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_SCHEMA_KEYWORDS = ("type", "enum", "items", "properties")
_CONTEXT_SIZES = [2**power for power in range(11, 19)]
# English has about four, and other languages and JSON fewer.
_MAX_CHARACTERS_PER_TOKEN = 5
_DETAIL_LENGTH = 200
_GEMINI_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')
_SECONDS = re.compile(r"\d+(?:\.\d+)?")


class MalformedReply(BadReply):
    """A reply that is empty or in the wrong shape. A retry may give a usable one."""


class TruncatedReply(MalformedReply):
    """A reply that hit the token limit. A retry needs a higher limit."""


class _CompletionMessage(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _CompletionChoice(BaseModel):
    message: _CompletionMessage | None = None
    finish_reason: str | None = None


class _CompletionUsage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_CompletionChoice] | None
    usage: _CompletionUsage | None = None


def read_reply(body: bytes, request: ChatRequest, model: str, *, allow_truncated: bool) -> str:
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        raise Unavailable(
            f"the endpoint for {model} does not answer with chat completions; check its URL"
        ) from None
    usage = completion.usage or _CompletionUsage()
    request.record_usage(model, usage.prompt_tokens or 0, usage.completion_tokens or 0)
    if _was_prompt_truncated(request, usage.prompt_tokens or 0):
        raise BadReply(
            f"{model} read only {usage.prompt_tokens} tokens of a longer request; raise its "
            "context, as with OLLAMA_CONTEXT_LENGTH"
        )
    if not completion.choices:
        raise MalformedReply(f"{model} returned no choices")
    choice = completion.choices[0]
    if choice.finish_reason == "content_filter" or (choice.message and choice.message.refusal):
        raise BadReply(f"{model} refused to answer")
    if choice.message is None:
        raise MalformedReply(f"{model} returned no message")
    text = _THOUGHT.sub("", choice.message.content or "").strip()
    if choice.finish_reason == "length" and not (text and allow_truncated):
        raise TruncatedReply(f"{model} was cut off at its token limit")
    if not text:
        raise MalformedReply(f"{model} returned an empty reply")
    return text


def _was_prompt_truncated(request: ChatRequest, tokens_read: int) -> bool:
    """Say whether the server truncated the prompt, which Ollama shows only in its token count."""
    is_a_context = any(abs(tokens_read - size) <= size // 100 for size in _CONTEXT_SIZES)
    characters = len(request.instructions) + len(request.data)
    return is_a_context and characters > _MAX_CHARACTERS_PER_TOKEN * tokens_read


def parse_json(text: str, schema: type[SchemaT], model: str) -> SchemaT:
    # A server that ignores `response_format` lets its model wrap the object in prose or a fence.
    with suppress(ValidationError):
        return schema.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    raise MalformedReply(
        f"{model} did not reply in the JSON form asked for; if it is a small model, set its "
        "ability to small"
    )


def parse_choice(text: str, replies: Sequence[str], model: str) -> list[float]:
    answer = re.sub(r"^\W*(?:(?:the )?(?:answer|option)(?: is)?\W*)?", "", text, flags=re.I)
    # "A dog" does not pick the reply "A".
    ends = (r"\b" if len(reply) > 1 else r"(?:$|[.):,\n])" for reply in replies)
    picked = [
        float(bool(re.match(re.escape(reply) + end, answer, re.IGNORECASE)))
        for reply, end in zip(replies, ends, strict=True)
    ]
    if not any(picked):
        raise BadReply(f"{model} gave none of the replies that it was offered")
    return [score / sum(picked) for score in picked]


@cache
def strict_schema(schema: type[ResponseSchema]) -> dict[str, Any]:
    """Return the JSON schema with references inlined, all fields required and no others allowed."""
    full = schema.model_json_schema()

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = full["$defs"][node["$ref"].rpartition("/")[2]]
        kept = {word: node[word] for word in _SCHEMA_KEYWORDS if word in node}
        if "items" in kept:
            kept["items"] = plain(kept["items"])
        if "properties" in kept:
            kept["properties"] = {name: plain(field) for name, field in kept["properties"].items()}
            kept |= {"required": list(kept["properties"]), "additionalProperties": False}
        return kept

    return plain(full)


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
    """Convert an OpenAI SDK error to longtake's, whose class says to retry, wait or give up."""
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
