"""Offers tools in the words of a prompt, for a model or server that has no tool calling."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from longtake.core.models.protocols import (
    ChatModel,
    ChatRequest,
    ToolCall,
    ToolRound,
    ToolSpec,
    ToolTurn,
)
from longtake.core.text.prompts import as_data

_HOW_TO_CALL = (
    'To call tools, reply with one JSON object and nothing else: {"calls": [{"tool": NAME, '
    '"arguments": {...}}]}. Your earlier calls and their results follow the request, a line for '
    "each turn. The tools, where * marks an argument that is required:"
)


class _WrittenCall(BaseModel):
    tool: str
    arguments: dict[str, Any] = {}


class _WrittenCalls(BaseModel):
    calls: list[_WrittenCall]


def call_tools_by_prompt(
    chat: ChatModel, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
) -> ToolTurn:
    """Do `ChatModel.call_tools` with `generate`. A reply in another form makes no calls."""
    instructions = "\n".join([request.instructions, "", _HOW_TO_CALL, *map(_listed, tools)])
    data = "\n".join([request.data, *map(_recounted, rounds)])
    return read_written_calls(chat.generate(replace(request, instructions=instructions, data=data)))


def read_written_calls(text: str) -> ToolTurn:
    try:
        written = _WrittenCalls.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError:
        return ToolTurn(text=text)
    calls = (ToolCall(name=c.tool, arguments=json.dumps(c.arguments)) for c in written.calls)
    return ToolTurn(calls=list(calls))


def _listed(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    arguments = (
        f"{name}{'*' * (name in required)}: {_type_of(field)}"
        + (f" ({field['description']})" if "description" in field else "")
        for name, field in tool.parameters["properties"].items()
    )
    return f"- {tool.name}({', '.join(arguments)}): {tool.description}"


def _type_of(field: dict[str, Any]) -> str:
    if "enum" in field:
        return "|".join(field["enum"])
    return f"[{_type_of(field['items'])}]" if "items" in field else str(field["type"])


def _recounted(earlier: ToolRound) -> str:
    calls = [
        {"tool": call.name, "arguments": call.arguments, "result": result}
        for call, result in zip(earlier.turn.calls, earlier.results, strict=True)
    ]
    said = {"calls": calls} if calls else {"you_wrote": earlier.turn.text}
    return as_data(**said, **({"remark": earlier.remark} if earlier.remark else {}))
