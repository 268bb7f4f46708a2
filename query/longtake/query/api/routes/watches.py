"""The HTTP routes for watches and alerts."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request

from longtake.query.api.routes.common import run_cancellable
from longtake.query.api.security.guard import CallerRole
from longtake.query.schemas.base import Text
from longtake.query.schemas.watches import (
    Alerts,
    AlertsRequest,
    NewWatch,
    Watches,
    WatchRequest,
    WatchTest,
    WatchTestRequest,
)
from longtake.query.service import QueryService


def watch_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    @routes.get("/watches")
    def list_watches() -> Watches:
        """Every watch, oldest first."""
        return service.watches.watches()

    @routes.post("/watches", status_code=201)
    def add_watch(request: WatchRequest, role: CallerRole) -> NewWatch:
        """Check the footage that is recorded from now on."""
        return service.watches.add(request, role, service.closing)

    @routes.post("/watches/test")
    async def test_watch(request: WatchTestRequest, http: Request) -> WatchTest:
        """What a watch would have caught in past footage. Hanging up cancels it."""
        work = partial(service.watches.test, request, service.windows)
        return await run_cancellable(http, service.closing, "test", work)

    @routes.delete("/watches/{watch}", status_code=204)
    def remove_watch(watch: Text) -> None:
        """Remove a watch, given its id or name. Its alerts stay."""
        service.watches.remove(watch)

    @routes.get("/alerts")
    def list_alerts(request: Annotated[AlertsRequest, Query()]) -> Alerts:
        """A page of alerts, newest first."""
        return service.watches.alerts(request)

    return routes
