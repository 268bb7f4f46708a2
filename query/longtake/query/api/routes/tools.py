"""The HTTP route for the tools with which a model reads footage."""

from functools import partial

from fastapi import APIRouter, Request

from longtake.query.api.routes.common import run_cancellable
from longtake.query.schemas.tools import ToolRequest, ToolResult
from longtake.query.service import QueryService


def tool_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    @routes.post("/tools")
    async def use_tool(request: ToolRequest, http: Request) -> ToolResult:
        """Run one of the agent's tools. None changes anything. Hanging up cancels it."""
        work = partial(service.use_tool, request)
        return await run_cancellable(http, service.closing, "tool", work)

    return routes
