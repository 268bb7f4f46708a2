"""Reads a chat completion: its text, its thinking, its tool calls and its token counts."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue

from longtake.core.errors import BadReply
from longtake.core.models.endpoint.failures import MalformedReply
from longtake.core.models.endpoint.messages import Message, call_id
from longtake.core.models.protocols import ToolCall, ToolTurn

_THOUGHT_START = re.compile(r"<think(?:ing)?>|<thought>|\[THINK\]")
_THOUGHT_END = re.compile(r"</think(?:ing)?>|</thought>|\[/THINK\]")
_CHARACTERS_PER_THOUGHT_TOKEN = 3
# Servers need these back with a tool's result. Some refuse any other field of their own replies.
_ECHOED = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")


class _CalledFunction(BaseModel):
    name: str
    arguments: JsonValue = None


class _CompletionCall(BaseModel):
    id: str | None = None
    function: _CalledFunction
    extra_content: JsonValue = None
    """Gemini's thought signature."""


class _CompletionMessage(BaseModel):
    model_config = ConfigDict(extra="allow")

    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_CompletionCall] | None = None


class _CompletionChoice(BaseModel):
    message: _CompletionMessage | None = None
    finish_reason: str | None = None
    error: JsonValue = None


class _TokenDetails(BaseModel):
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None


class _CompletionUsage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    completion_tokens_details: _TokenDetails | None = None


class Completion(BaseModel):
    """The body of a 200. It has `choices`, or else an `error`."""

    choices: list[_CompletionChoice] | None = None
    usage: _CompletionUsage | None = None
    system_fingerprint: JsonValue = None
    error: JsonValue = None

    @property
    def failure(self) -> JsonValue:
        """The error that the body holds, if any."""
        if not self.choices:
            return self.error
        choice = self.choices[0]
        failed = choice.finish_reason == "error"
        return choice.error or (failed and (self.error or "the reply ended in an error"))

    @property
    def input_tokens(self) -> int:
        """The tokens of the prompt that the server says it read, or 0."""
        usage = self.usage or _CompletionUsage()
        read = usage.prompt_tokens or 0
        cached = (usage.prompt_tokens_details or _TokenDetails()).cached_tokens or 0
        return read + cached if cached > read else read  # Some servers count the two apart.

    @property
    def output_tokens(self) -> int:
        """The tokens written. Gemini counts its thinking only in the total."""
        usage = self.usage or _CompletionUsage()
        rest = (usage.total_tokens or 0) - self.input_tokens if self.input_tokens else 0
        return max(usage.completion_tokens or 0, rest)


@dataclass(frozen=True)
class ModelReply:
    text: str
    """What the model wrote, without its thinking."""
    thought_tokens: int
    is_cut_off: bool
    input_tokens: int
    output_tokens: int
    message: Message
    """The reply as it is sent back in a later call."""

    def was_thinking(self, allowed: int) -> bool:
        """Say whether thinking, for which `allowed` tokens were added, cut the reply off."""
        if "tool_calls" in self.message:
            return self.thought_tokens > allowed
        # Where a chat template opens the thought, one that was never closed looks like the reply.
        is_unclosed = allowed > 0 and not self.thought_tokens
        return not self.text or is_unclosed or self.thought_tokens > allowed

    def as_turn(self, number: int) -> ToolTurn:
        """Return the reply as the turn of this number in a conversation."""
        sent = self.message.get("tool_calls", ())
        calls = [c | {"id": c["id"] or call_id(number, place)} for place, c in enumerate(sent)]
        return ToolTurn(
            text=self.text,
            calls=[ToolCall(**call["function"]) for call in calls],
            message=self.message | ({"tool_calls": calls} if calls else {}),
        )


def read_reply(completion: Completion, model: str) -> ModelReply:
    if not completion.choices:
        raise MalformedReply(f"{model} returned no choices")
    choice = completion.choices[0]
    reason, message = choice.finish_reason or "", choice.message
    if reason.startswith(("content_filter", "refusal")) or (message and message.refusal):
        raise BadReply(f"{model} refused to answer")
    if message is None and reason != "length":
        raise MalformedReply(f"{model} returned no message")
    message = message or _CompletionMessage()
    extra = message.model_extra or {}
    thought, text = _split_thought(message.content)
    apart = extra.get("reasoning_content") or extra.get("reasoning")
    thought = apart if isinstance(apart, str) else thought
    if not text and reason == "stop" and _is_json_object(thought):
        text, thought = thought, ""  # The schema left the model no way to end its thinking.
    usage = completion.usage or _CompletionUsage()
    shown = completion.output_tokens if usage.completion_tokens is None else usage.completion_tokens
    thought_tokens = max(
        (usage.completion_tokens_details or _TokenDetails()).reasoning_tokens or 0,
        completion.output_tokens - shown,
        len(thought.strip()) // _CHARACTERS_PER_THOUGHT_TOKEN,
    )
    is_spaces = isinstance(message.content, str) and message.content.isspace()
    if is_spaces and not (thought_tokens or message.tool_calls):
        raise MalformedReply(f"{model} returned an empty reply")  # And not a hidden thought.
    echo: Message = {"role": "assistant", "content": text or None}
    echo |= {name: extra[name] for name in _ECHOED if extra.get(name)}
    echo |= {"tool_calls": list(map(_echoed, message.tool_calls))} if message.tool_calls else {}
    tokens = completion.input_tokens, completion.output_tokens
    # A small model may write a whole object, and then spaces up to its limit.
    is_cut_off = reason == "length" and not _is_json_object(text)
    return ModelReply(text, thought_tokens, is_cut_off, *tokens, echo)


def _split_thought(content: str | list[dict[str, Any]] | None) -> tuple[str, str]:
    """Return the thinking at the start of a reply, and the rest."""
    if isinstance(content, list):
        content = "".join(str(p.get("text") or "") for p in content if p.get("type") == "text")
    content = (content or "").strip()
    start, end = _THOUGHT_START.match(content), _THOUGHT_END.search(content)
    # A chat template may open the thought itself. In JSON, the tag is a quotation from footage.
    if end and not _is_json_object(content):
        return content[start.end() if start else 0 : end.start()], content[end.end() :].strip()
    return (content[start.end() :], "") if start else ("", content)


def _is_json_object(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(text), dict)
    return False


def _echoed(call: _CompletionCall) -> Message:
    given = call.function.arguments or "{}"
    arguments = given if isinstance(given, str) else json.dumps(given)
    function = {"name": call.function.name, "arguments": arguments}
    signed = {"extra_content": call.extra_content} if call.extra_content else {}
    return {"id": call.id, "type": "function", "function": function, **signed}
