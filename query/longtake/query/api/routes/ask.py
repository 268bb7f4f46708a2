"""The HTTP routes for questions. No state outlives a request, so any replica can serve one."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from functools import partial

from fastapi import APIRouter, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool

from longtake.core.errors import LongtakeError, Stopped
from longtake.core.telemetry.logs import log
from longtake.query.api.routes.common import POLL_SECONDS, run_cancellable
from longtake.query.schemas.ask import Answer, AskProgress, AskRequest
from longtake.query.schemas.problems import to_problem, unexpected
from longtake.query.service import QueryService


def ask_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    @routes.post("/ask")
    async def ask(request: AskRequest, http: Request) -> Answer:
        """Answer a question from what is indexed so far. Hanging up cancels it."""
        work = partial(service.ask, request, report=lambda _: None)
        return await run_cancellable(http, service.closing, "question", work)

    @routes.post("/ask/events", response_class=EventSourceResponse)
    async def ask_with_progress(request: AskRequest) -> AsyncIterator[ServerSentEvent]:
        """The same, as any number of `progress` events and then one `answer` or `problem`."""
        try:
            async with aclosing(_events(service, request)) as events:
                async for event in events:
                    kind = "answer" if isinstance(event, Answer) else "progress"
                    yield ServerSentEvent(event=kind, data=event)
        except LongtakeError as error:
            yield ServerSentEvent(event="problem", data=to_problem(error)[1])
        except Exception as error:
            log.exception("question_crashed")
            yield ServerSentEvent(event="problem", data=to_problem(unexpected(error))[1])

    return routes


async def _events(
    service: QueryService, request: AskRequest
) -> AsyncGenerator[AskProgress | Answer, None]:
    """Yield a question's progress events, then its answer. Closing the generator cancels it."""
    stop, loop = threading.Event(), asyncio.get_running_loop()
    queue: asyncio.Queue[AskProgress | Answer | Exception] = asyncio.Queue()

    def send(event: AskProgress | Answer | Exception) -> None:
        if not stop.is_set():
            loop.call_soon_threadsafe(queue.put_nowait, event)

    def work() -> None:
        try:
            send(service.ask(request, stop, send))
        except Exception as error:  # noqa: BLE001  It is raised again below.
            send(error)

    working = asyncio.ensure_future(run_in_threadpool(work))
    try:
        while not service.closing.is_set():
            try:
                event = await asyncio.wait_for(queue.get(), POLL_SECONDS)
            except TimeoutError:
                continue
            if isinstance(event, Exception):
                raise event
            yield event
            if isinstance(event, Answer):
                return
        raise Stopped("the question was stopped")
    finally:
        stop.set()
        working.cancel()
