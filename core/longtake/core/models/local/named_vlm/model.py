"""Implements `ChatModel` by a named local model, which loads on first use."""

# mypy: warn-return-any=False

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import ValidationError

from longtake.core.config.settings import Ability
from longtake.core.errors import BadReply
from longtake.core.models.local.adapters import LazyModel
from longtake.core.models.local.named_vlm.files import checked_folder, vlm_folder
from longtake.core.models.local.named_vlm.limits import (
    ContextExceeded,
    LocalLimits,
    MemoryExhausted,
)
from longtake.core.models.prompted_tools import call_tools_by_prompt
from longtake.core.models.protocols import ChatRequest, SchemaT, ToolRound, ToolSpec, ToolTurn

_TOKEN_LIMIT_GROWTH = 2


@dataclass(frozen=True)
class Generation:
    text: str
    prompt_tokens: int
    reply_tokens: int


class NamedVlm:
    concurrency = 1

    def __init__(self, name: str, ability: Ability, device: str, max_pictures: int | None) -> None:
        self.name = name
        self.ability = ability
        self._network = LazyModel("named_vlm.network:VisionNetwork", name, device, vlm_folder)
        self._limits = LocalLimits(name, max_pictures)

    def with_ability(self, ability: Ability) -> Self:
        """Return this model for another role. The two share their weights and limits."""
        other = copy(self)
        other.ability = ability
        return other

    @property
    def max_pictures(self) -> int:
        return self._limits.pictures if self.ability == "full" else 1

    @property
    def max_characters(self) -> int:
        return self._limits.characters

    def check(self) -> None:
        """Check that the name is that of a model which can be run, without fetching its weights."""
        checked_folder(self.name)

    def load(self) -> None:
        network = self._network.load()
        self._limits.fit(network.context_tokens, network.picture_tokens)

    def generate(self, request: ChatRequest) -> str:
        if not (text := self._generate(request, "").text):
            raise BadReply(f"{self.name} returned an empty reply")
        return text

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        chances, prompt_tokens = self._run("score_choices", request, replies)
        request.record_usage(self.name, prompt_tokens, 1)
        return chances

    def generate_json(self, request: ChatRequest, schema: type[SchemaT]) -> SchemaT:
        whole = schema.model_json_schema()
        form = f"Reply with one JSON object of this form, and nothing else: {_form(whole, whole)}"
        request = replace(request, instructions=f"{request.instructions}\n\n{form}")
        # Begun for it, the reply has no preamble or fence, and keeps better to the form.
        opening = f'{{"{next(iter(whole["properties"]))}":'
        first = self._generate(request, opening)
        try:
            return _parsed(first.text, schema)
        except ValueError as error:
            # Decoding is greedy, so the same request would get the same reply.
            advice = f"Your last reply was refused: {_fault(error)}."
        was_cut = first.reply_tokens >= request.max_tokens
        request = replace(
            request,
            instructions=f"{request.instructions}\n{advice}",
            max_tokens=request.max_tokens * (_TOKEN_LIMIT_GROWTH if was_cut else 1),
        )
        if request.meter:
            request.meter.before_retry()
        try:
            return _parsed(self._generate(request, opening).text, schema)
        except ValueError:
            raise BadReply(
                f"{self.name} did not reply in the JSON form asked for; if it is a small model, "
                "set LONGTAKE_VLM_ABILITY to small"
            ) from None

    def call_tools(
        self, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
    ) -> ToolTurn:
        return call_tools_by_prompt(self, request, tools, rounds)

    def _generate(self, request: ChatRequest, opening: str) -> Generation:
        written: Generation = self._run("generate", request, opening)
        request.record_usage(self.name, written.prompt_tokens, written.reply_tokens)
        return written

    def _run(self, method: str, request: ChatRequest, argument: object) -> Any:
        self.load()
        if self.ability == "small":
            # A small model's prompts are written to follow their data, in the user's turn.
            joined = f"{request.data}\n{request.instructions}".strip()
            request = replace(request, instructions=joined, data="")
        try:
            return self._network.run(method, request, argument)
        except ContextExceeded as overflow:
            failure = self._limits.after_overflow(request, overflow)
        except MemoryExhausted:
            failure = self._limits.after_exhaustion(request)
        # Raised out here, it keeps no traceback of the call, which would keep its tensors.
        raise failure


def _form(node: dict[str, Any], whole: dict[str, Any]) -> str:
    """Write a JSON schema as an outline of its value. Shown a schema, small models repeat it."""
    if "$ref" in node:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]]
    if "properties" in node:
        fields = (f'"{name}": {_form(each, whole)}' for name, each in node["properties"].items())
        return f"{{{', '.join(fields)}}}"
    if "items" in node:
        return f"[{_form(node['items'], whole)}, ...]"
    if "enum" in node:
        return " | ".join(map(json.dumps, node["enum"]))
    return " | ".join(_form(each, whole) for each in node.get("anyOf", ())) or node["type"]


def _parsed(text: str, schema: type[SchemaT]) -> SchemaT:
    """Validate the object with which a reply begins. What follows it is ignored."""
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return schema.model_validate_json(text[:end])


def _fault(error: ValueError) -> str:
    """Say what was wrong with a reply, in none of its own words, which may come from footage."""
    if not isinstance(error, ValidationError):
        return "it was not one complete JSON object"
    fields = dict.fromkeys(str(each["loc"][0]) for each in error.errors() if each["loc"])
    return f"these fields were missing or wrong: {', '.join(fields) or 'all'}"
