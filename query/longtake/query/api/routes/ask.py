"""The HTTP routes for questions. One lives as long as its request, so any replica may take it."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

from fastapi import APIRouter, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool

from longtake.core.errors import LongtakeError, Stopped
from longtake.core.telemetry.logs import get_logger
from longtake.query.api.routes.common import POLL_SECONDS, disconnect_task
from longtake.query.schemas.ask import Answer, AskProgress, AskRequest
from longtake.query.schemas.problems import to_problem, unexpected
from longtake.query.service import QueryService

log = get_logger()


def ask_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    @routes.post("/ask")
    async def ask(request: AskRequest, http: Request) -> Answer:
        """Answer a question from what is indexed so far. Hanging up cancels it."""
        hung_up = disconnect_task(http)
        try:
            async with aclosing(_events(service, request, hung_up.done)) as events:
                return await anext(each async for each in events if isinstance(each, Answer))
        finally:
            hung_up.cancel()

    @routes.post("/ask/events", response_class=EventSourceResponse)
    async def ask_with_progress(request: AskRequest) -> AsyncIterator[ServerSentEvent]:
        """The same, as any number of `progress` events and then one `answer` or `problem`."""
        try:
            async with aclosing(_events(service, request, lambda: False)) as events:
                async for each in events:
                    kind = "answer" if isinstance(each, Answer) else "progress"
                    yield ServerSentEvent(event=kind, data=each)
        except LongtakeError as error:
            yield ServerSentEvent(event="problem", data=to_problem(error)[1])
        except Exception as error:
            log.exception("question_crashed")
            yield ServerSentEvent(event="problem", data=to_problem(unexpected(error))[1])

    return routes


async def _events(
    service: QueryService, request: AskRequest, has_hung_up: Callable[[], bool]
) -> AsyncGenerator[AskProgress | Answer, None]:
    """Yield a question's progress and then its answer. Closing this stops its work."""
    stop, loop = threading.Event(), asyncio.get_running_loop()
    news: asyncio.Queue[AskProgress | Answer | Exception] = asyncio.Queue()

    def tell(event: AskProgress | Answer | Exception) -> None:
        if not stop.is_set():
            loop.call_soon_threadsafe(news.put_nowait, event)

    def work() -> None:
        try:
            tell(service.ask(request, stop, tell))
        except Exception as error:  # noqa: BLE001  It is raised again below.
            tell(error)

    working = asyncio.ensure_future(run_in_threadpool(work))
    try:
        while not (service.closing.is_set() or has_hung_up()):
            try:
                event = await asyncio.wait_for(news.get(), POLL_SECONDS)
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
