"""Sends a prompt with the fields that the server takes, and learns which those are."""

import json
from dataclasses import replace
from typing import Any

from longtake.core.models.endpoint.failures import (
    FieldRefused,
    PromptTooLarge,
    ReplyLimitRefused,
)
from longtake.core.models.endpoint.forms import response_format, strict_schema
from longtake.core.models.endpoint.memory import LimitMemory
from longtake.core.models.endpoint.messages import ChatPrompt
from longtake.core.models.endpoint.responses import Completion
from longtake.core.models.endpoint.transport import EndpointTransport

# The lowest token limit that every server accepts.
TEST_CALL_TOKENS = 16


class PromptSender:
    def __init__(self, model: str, transport: EndpointTransport, memory: LimitMemory) -> None:
        self._model = model
        self._transport = transport
        self._memory = memory
        self._accepted: set[str] = set()

    def forget(self) -> None:
        self._accepted = set()

    def send(self, prompt: ChatPrompt, max_tokens: int) -> Completion:
        """Send a prompt, and again without each field that the server refuses."""
        limits = self._memory.get()
        refused = set(limits.refused)
        # Some servers refuse a limit that does not fit beside the prompt. Without one, a reply
        # stops at the end of the context, except on Ollama.
        needed = prompt.most_tokens + prompt.pictures * limits.picture_room + max_tokens
        has_limit = limits.is_ollama or needed <= (limits.context_tokens or needed)
        while True:
            fields = self._fields(prompt, max_tokens if has_limit else None, refused)
            sent = with_schema_in_words(prompt) if "response_format" in refused else prompt
            try:
                completion = self._transport.complete(
                    sent.messages(has_system_role="system" not in refused), fields
                )
                break
            except FieldRefused as error:
                if error.field == "tools":
                    raise
                refused.add(error.field)
            except ReplyLimitRefused:
                has_limit = False
            except PromptTooLarge as error:
                if not (has_limit and error.counts_reply):
                    raise
                self._memory.set(context_tokens=error.context_tokens or limits.context_tokens)
                has_limit = False
        # Only a call that then succeeds shows that those fields were to blame. If one has worked
        # before, the error was of this call alone.
        self._accepted.update(fields)
        if new := refused - set(limits.refused) - self._accepted:
            self._memory.set(refused=tuple(sorted({*self._memory.get().refused, *new})))
        prompt.request.record_usage(self._model, completion.input_tokens, completion.output_tokens)
        return completion

    def _fields(
        self, prompt: ChatPrompt, max_tokens: int | None, refused: set[str]
    ) -> dict[str, Any]:
        # Ollama reads only max_tokens, and OpenAI's reasoning models refuse it.
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        fields = {
            limit: max_tokens,
            "temperature": 0,
            "response_format": response_format(prompt.schema) if prompt.schema else None,
            "tools": prompt.functions or None,
            "reasoning_effort": "none" if self._memory.get().thinking_off else None,
        }
        return {k: v for k, v in fields.items() if v is not None and k not in refused}


def with_schema_in_words(prompt: ChatPrompt) -> ChatPrompt:
    """Add the reply's schema to the instructions, for a server that does not enforce it."""
    if not prompt.schema:
        return prompt
    words = f"Reply with one JSON object of this schema: {json.dumps(strict_schema(prompt.schema))}"
    instructions = f"{prompt.request.instructions.removesuffix(words).rstrip()}\n\n{words}"
    return replace(prompt, request=replace(prompt.request, instructions=instructions))
