"""What every call of a tool goes through: a check of its arguments' names, progress, cancelling."""

import time
from collections.abc import Callable, Collection
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import anyio
from anyio import from_thread
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, Tool

from longtake.app.client.cancelling import Cancellation, cancellable
from longtake.query.schemas.tools import PEOPLE_ARGUMENTS

PROGRESS_SECONDS = 2


@dataclass
class _CallProgress:
    """Reports a call's latest step. Progress must rise and has no known end, so it is seconds."""

    context: Context[Any, Any]
    step: str
    started: float = field(default_factory=time.monotonic)

    async def report(self) -> None:
        await self.context.report_progress(time.monotonic() - self.started, None, self.step)

    async def report_until_cancelled(self, cancellation: Cancellation) -> None:
        try:
            while True:
                await anyio.sleep(PROGRESS_SECONDS)
                await self.report()
        finally:
            # The tool's thread is waiting for the API, and sees no cancellation of its own.
            cancellation.cancel()


_progress = ContextVar[_CallProgress]("progress")


def report_step(step: str) -> None:
    """Tell the client, from a tool's thread, what its call is doing."""
    (progress := _progress.get()).step = step
    from_thread.run(progress.report)


class ToolServer(MCPServer):
    """An MCP server whose tools are blocking functions that call a `Library`."""

    may_have_people: Callable[[], bool]

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return tools if self.may_have_people() else list(map(_without_people, tools))

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        # Models write null or "" for an argument that they mean to leave out.
        given = {key: value for key, value in arguments.items() if value not in (None, "")}
        for tool in await super().list_tools():
            if tool.name == name:
                _refuse_unknown(name, given, tool.input_schema["properties"])
        _progress.set(progress := _CallProgress(context or Context(mcp_server=self), name))
        with cancellable() as cancellation:
            try:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(progress.report_until_cancelled, cancellation)
                    result = await super().call_tool(name, given, context)
                    tasks.cancel_scope.cancel()
            except ExceptionGroup as errors:
                error = errors.exceptions[0]
                raise error from error.__cause__
        return result


def _without_people(tool: Tool) -> Tool:
    fields = tool.input_schema["properties"]
    kept = {name: field for name, field in fields.items() if name not in PEOPLE_ARGUMENTS}
    return tool.model_copy(update={"input_schema": tool.input_schema | {"properties": kept}})


def _refuse_unknown(tool: str, given: Collection[str], known: Collection[str]) -> None:
    """Refuse a misspelt argument. The SDK would drop it, and so might search every stream."""
    for name in given:
        if name not in known:
            raise ToolError(f"{tool} has no argument {name[:40]!r}; it takes {', '.join(known)}")
