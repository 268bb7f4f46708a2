"""Turns a request into chat messages, and estimates how many tokens they take."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

from longtake.core.models.protocols import ChatRequest, ResponseSchema, ToolRound, ToolSpec

Message = dict[str, Any]

# Chinese, Japanese and Korean, in which a character is about a token.
_DENSE = "\u2e80-\ud7af"
# Tokenisers join almost nothing across words, numbers and runs of punctuation.
_LONGEST_TOKENS = re.compile(rf"[{_DENSE}]{{1,2}}|[^\W\d_{_DENSE}]+|\d{{1,3}}|[^\w\s]+")
_LEAST_SHARE = 0.75
_SHORTEST_TOKENS = re.compile(
    rf"[A-Za-z]{{1,6}}|[{_DENSE}\d\n]|[^\W\d_]{{1,2}}|[!-/:-@\[-`{{-~]{{1,2}}|\S"
)
_TOKENS_A_MESSAGE = 8
_THOUGHT_FIELDS = ("reasoning", "reasoning_content")


@dataclass(frozen=True)
class ChatPrompt:
    """All that the model is to read in one call."""

    request: ChatRequest
    schema: type[ResponseSchema] | None = None
    tools: Sequence[ToolSpec] = ()
    history: Sequence[Message] = ()
    """The messages that follow the request: the model's turns, and the results of its calls."""
    padding: str = ""
    """Filler that goes before all of the request's data and pictures."""

    def messages(self, *, has_system_role: bool = True) -> list[Message]:
        request = self.request
        opening = [] if has_system_role or not request.data else [request.instructions]
        parts = [_text_part(text) for text in (*opening, self.padding) if text]
        for label, jpeg in zip_longest(request.labels, request.pictures):
            url = f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
            parts += [_text_part(label)] if label else []
            parts.append({"type": "image_url", "image_url": {"url": url}})
        parts.append(_text_part(request.data or request.instructions))
        content = parts if request.pictures else "\n\n".join(part["text"] for part in parts)
        system = [{"role": "system", "content": request.instructions}]
        first = system if has_system_role and request.data else []
        return [*first, {"role": "user", "content": content}, *self.history]

    @property
    def functions(self) -> list[Message]:
        return [
            {"type": "function", "function": vars(tool) | {"parameters": dict(tool.parameters)}}
            for tool in self.tools
        ]

    @property
    def pictures(self) -> int:
        return len(self.request.pictures)

    @property
    def characters(self) -> int:
        return len(self._text) + len(self._tools_text) + len(self._thoughts)

    def least_tokens(self, *, with_tools: bool) -> int:
        """Return a count that the text exceeds with any tokeniser. Pictures are not counted."""
        text = self._text + (self._tools_text if with_tools else "")
        return int(len(_LONGEST_TOKENS.findall(text)) * _LEAST_SHARE)

    @cached_property
    def most_tokens(self) -> int:
        """A count that the text seldom exceeds, with the tools. Pictures are not counted."""
        pieces = _SHORTEST_TOKENS.findall(self._text + self._tools_text + self._thoughts)
        parts = 3 + len(self.history) + self.pictures + len(self.request.labels)
        return len(pieces) + _TOKENS_A_MESSAGE * parts

    def without_thoughts(self) -> Self:
        """Leave out the thinking of earlier turns, apart from what is signed."""
        history = [{k: v for k, v in m.items() if k not in _THOUGHT_FIELDS} for m in self.history]
        return replace(self, history=history)

    @cached_property
    def _text(self) -> str:
        request = self.request
        texts = [request.instructions, *request.labels, request.data]
        for message in self.history:
            calls = (call["function"] for call in message.get("tool_calls", ()))
            texts += [message["content"] or "", *(f"{c['name']} {c['arguments']}" for c in calls)]
        return " ".join(texts)

    @cached_property
    def _tools_text(self) -> str:
        return json.dumps(self.functions) if self.tools else ""

    @property
    def _thoughts(self) -> str:
        return "".join(m.get(name) or "" for m in self.history for name in _THOUGHT_FIELDS)


def history_of(rounds: Sequence[ToolRound]) -> list[Message]:
    """Return the messages of earlier rounds. A turn that the server sent goes back unchanged."""
    history: list[Message] = []
    for number, earlier in enumerate(rounds):
        turn = earlier.turn
        calls = [
            {"id": call_id(number, place), "type": "function", "function": call.model_dump()}
            for place, call in enumerate(turn.calls)
        ]
        message = turn.message or {"role": "assistant", "content": turn.text or None}
        message = ({"tool_calls": calls} if calls else {}) | message
        history += [message] if calls or message["content"] else []
        history += (
            {"role": "tool", "tool_call_id": call["id"], "content": result or "(nothing)"}
            for call, result in zip(message.get("tool_calls", ()), earlier.results, strict=True)
        )
        history += [{"role": "user", "content": earlier.remark}] if earlier.remark else []
    return history


def call_id(turn: int, place: int) -> str:
    """Make an id for a call that has none. Mistral's templates need nine letters or digits."""
    return f"call{turn:03d}{place:02d}"


def _text_part(text: str) -> Message:
    return {"type": "text", "text": text}
