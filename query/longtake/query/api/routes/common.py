"""What several routes share: cancelling long work, and checking which stream a name means."""

import asyncio
import threading
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Query, Request
from starlette.concurrency import run_in_threadpool

from longtake.core.errors import NotFound, Stopped
from longtake.core.schema.streams import Stream
from longtake.query.service import QueryService

T = TypeVar("T")

POLL_SECONDS = 0.2

StreamId = Annotated[
    str | None,
    Query(alias="id", max_length=64, description="Refuse any other stream that has this name"),
]


def responds_with(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` of a route that replies in these media types, not JSON."""
    return {200: {"content": {media_type: {} for media_type in media_types}}}


def disconnect_task(http: Request) -> asyncio.Task[None]:
    """Start a task that finishes when the client disconnects. The caller must cancel it."""

    async def wait() -> None:
        while (await http.receive())["type"] != "http.disconnect":
            pass

    return asyncio.create_task(wait())


async def run_cancellable(
    http: Request, closing: threading.Event, what: str, work: Callable[[threading.Event], T]
) -> T:
    """Run `work(stop)` in a thread. Set `stop` if the client hangs up or the service closes."""
    stop, hung_up = threading.Event(), disconnect_task(http)
    working = asyncio.ensure_future(run_in_threadpool(work, stop))
    try:
        while not (closing.is_set() or hung_up.done()):
            await asyncio.wait([working], timeout=POLL_SECONDS)
            if working.done():
                return working.result()
        raise Stopped(f"the {what} was stopped")
    finally:
        stop.set()
        working.cancel()
        hung_up.cancel()


def checked_stream(service: QueryService, name: str, stream_id: str | None) -> Stream:
    stream = service.named(name)
    if stream_id not in (None, stream.id):
        raise NotFound(f"that stream was removed, and {stream.name!r} is now another")
    return stream
