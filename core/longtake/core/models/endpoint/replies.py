"""Validates an endpoint's chat completion, and parses its text as JSON or as a choice."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError

from longtake.core.errors import BadReply, Unavailable
from longtake.core.models.protocols import ChatRequest, ResponseSchema, SchemaT

_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_SCHEMA_KEYWORDS = ("type", "enum", "items", "properties")
_CONTEXT_SIZES = [2**power for power in range(11, 19)]
# English has about four, and other languages and JSON fewer.
_MAX_CHARACTERS_PER_TOKEN = 5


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
