"""Checks a tool's arguments, and runs it. No tool changes anything, or calls a chat model."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from longtake.query.schemas.problems import invalid_request
from longtake.query.schemas.tools import TOOL_ARGUMENTS, ToolName, ToolResult
from longtake.query.tools.count import count
from longtake.query.tools.frames import look, skim
from longtake.query.tools.outline import outline
from longtake.query.tools.people import people
from longtake.query.tools.scope import ToolScope
from longtake.query.tools.search import search
from longtake.query.tools.transcript import transcript

_TOOLS: dict[ToolName, Callable[[ToolScope, Any], ToolResult]] = {
    "outline": outline,
    "search": search,
    "transcript": transcript,
    "skim": skim,
    "look": look,
    "people": people,
    "count": count,
}


def run_tool(scope: ToolScope, name: ToolName, arguments: Mapping[str, Any]) -> ToolResult:
    """Run a tool on arguments that a model wrote. Raise `InputError` if they are wrong."""
    # Models write null or "" for an argument that they mean to leave out.
    given = {key: value for key, value in arguments.items() if value not in (None, "")}
    try:
        checked = TOOL_ARGUMENTS[name].model_validate(given)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None
    if not scope.windows:
        return ToolResult(notes=["The library is empty."])
    return _TOOLS[name](scope, checked)
