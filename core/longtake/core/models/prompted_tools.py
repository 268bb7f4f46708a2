"""Offers tools in the words of a prompt, for a model or server that has no tool calling."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from longtake.core.models.protocols import (
    ChatModel,
    ChatRequest,
    ToolCall,
    ToolRound,
    ToolSpec,
    ToolTurn,
)
from longtake.core.text.prompts import as_data, json_objects

_HOW_TO_CALL = (
    'To call tools, reply with one JSON object and nothing else: {"calls": [{"tool": NAME, '
    '"arguments": {...}}]}. Your earlier calls and their results follow the request, a line for '
    "each turn. The tools, where * marks an argument that is required:"
)
# Qwen's form, and Mistral's.
_TAGGED_CALL = re.compile(r"<function=([\w-]+)>(.*?)</function>", re.DOTALL)
_TAGGED_ARGUMENT = re.compile(r"<parameter=([\w-]+)>(.*?)</parameter>", re.DOTALL)
_MARKED_CALL = re.compile(r"\[TOOL_CALLS\]([\w-]+)\[ARGS\]")


def call_tools_by_prompt(
    chat: ChatModel, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
) -> ToolTurn:
    """Do `ChatModel.call_tools` with `generate`. A reply in another form makes no calls."""
    return read_written_calls(chat.generate(prompted_request(request, tools, rounds)), tools)


def prompted_request(
    request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
) -> ChatRequest:
    instructions = "\n".join([request.instructions, "", _HOW_TO_CALL, *map(_listed, tools)])
    data = "\n".join([request.data, *map(_recounted, rounds)])
    return replace(request, instructions=instructions, data=data)


def read_written_calls(text: str, tools: Sequence[ToolSpec]) -> ToolTurn:
    """Find the calls in a reply, in the form asked for or in one that models are trained on."""
    marked = _MARKED_CALL.split(text)
    tagged = [_tagged(name, body, tools) for name, body in _TAGGED_CALL.findall(text)]
    tagged += (
        {"name": name, "arguments": next(iter(json_objects(rest)), {})}
        for name, rest in zip(marked[1::2], marked[2::2], strict=True)
    )
    # JSON comes first, since a tag in one of its strings is only a quotation.
    calls = list(_calls_in(json_objects(text))) or list(_calls_in(tagged))
    return ToolTurn(calls=calls) if calls else ToolTurn(text=text)


def _calls_in(written: Any) -> Iterator[ToolCall]:
    for each in written if isinstance(written, list) else [written]:
        if not isinstance(each, dict):
            continue
        name, given = (
            each.get("tool", each.get("name")),
            each.get("arguments", each.get("parameters")),
        )
        if isinstance(name, str) and (given is not None or "tool" in each):
            arguments = given if isinstance(given, str) else json.dumps(given or {})
            yield ToolCall(name=name, arguments=arguments)
        else:
            yield from _calls_in(
                each.get("calls") or each.get("tool_calls") or each.get("function")
            )


def _tagged(name: str, body: str, tools: Sequence[ToolSpec]) -> dict[str, Any]:
    fields = {tool.name: tool.parameters["properties"] for tool in tools}.get(name, {})
    arguments = {}
    for key, value in _TAGGED_ARGUMENT.findall(body):
        arguments[key] = value.strip()
        if fields.get(key, {}).get("type") != "string":
            with suppress(ValueError, RecursionError):  # The tool will say what is wrong with it.
                arguments[key] = json.loads(value)
    return {"name": name, "arguments": arguments}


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
