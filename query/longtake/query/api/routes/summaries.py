"""The HTTP route for summaries."""

import threading
from functools import partial

from fastapi import APIRouter, Request

from longtake.query.api.routes.common import run_cancellable
from longtake.query.schemas.base import Scope, Text
from longtake.query.schemas.summaries import Summary
from longtake.query.service import QueryService
from longtake.query.summaries.summariser import Summariser


def summary_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    def summarise(scope: Scope, stop: threading.Event) -> Summary:
        (window,) = service.windows(scope)
        summariser = Summariser(service.index, service.models, window)
        return summariser.summary(service.settings.summary_max_calls, stop)

    @routes.get("/streams/{name}/summary")
    async def summarise_stream(
        name: Text,
        http: Request,
        since: Text | None = None,
        until: Text | None = None,
        as_of: Text | None = None,
    ) -> Summary:
        """Programmes, chapters and a digest of what is indexed so far. Hanging up cancels it."""
        work = partial(summarise, Scope(streams=[name], since=since, until=until, as_of=as_of))
        return await run_cancellable(http, service.closing, "summary", work)

    return routes
