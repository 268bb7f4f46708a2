"""The HTTP routes that add, list, stop and remove streams, and page through their scenes."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Protocol

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request
from starlette.requests import ClientDisconnect

from longtake.core.errors import InputError, Unavailable
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.catalog import Catalog, DamagedStream
from longtake.query.api.security.access import AccessPolicy
from longtake.query.api.security.guard import CallerRole
from longtake.query.schemas.base import Scope, Text
from longtake.query.schemas.streams import (
    MAX_SCENES_PER_PAGE,
    IndexRequest,
    Scenes,
    StreamInfo,
    Streams,
    UploadRequest,
)
from longtake.query.service import QueryService

_UPLOAD_TIMEOUT_SECONDS = 120
# Each source being added holds a thread for as long as its upload, download or checksum takes.
MAX_ADDED_AT_ONCE = 200


class SourceAdder(Protocol):
    """Checks that a source holds video, and starts its stream."""

    def index_source(
        self, request: IndexRequest, hosts: list[str] | None, permit: Callable[[str], object]
    ) -> StreamInfo:
        """Add a source. URLs must stay on `hosts`, and `permit` raises for a forbidden path."""

    def index_upload(self, request: UploadRequest, content: Iterator[bytes]) -> StreamInfo: ...


def stream_routes(service: QueryService, adder: SourceAdder, access: AccessPolicy) -> APIRouter:
    routes = APIRouter()
    adding = CapacityLimiter(MAX_ADDED_AT_ONCE)

    async def add(work: Callable[[], StreamInfo]) -> StreamInfo:
        """Run `work` in the threads kept for adding sources, so a stall blocks no other route."""
        if not adding.available_tokens:
            raise Unavailable(f"{MAX_ADDED_AT_ONCE} sources are being added; try again later")
        return await to_thread.run_sync(work, limiter=adding)

    def undamaged(name: str) -> Stream:
        if isinstance(stream := service.named(name), DamagedStream):
            raise InputError(f"{stream.name} cannot go on: {stream.problem}")
        return stream

    @routes.get("/streams")
    def list_streams() -> Streams:
        """Every stream, with its state and coverage."""
        return service.streams()

    @routes.post("/streams", status_code=202)
    async def index_source(request: IndexRequest, role: CallerRole) -> StreamInfo:
        """Start indexing a source, or resume the stream that it made before."""
        permit = partial(access.permitted_source, role)

        def work() -> StreamInfo:
            permitted = request.model_copy(update={"source": permit(request.source)})
            return adder.index_source(permitted, access.permitted_hosts(role), permit)

        return await add(work)

    file_body = {"content": {"application/octet-stream": {}}, "required": True}

    @routes.post("/uploads", status_code=202, openapi_extra={"requestBody": file_body})
    async def index_upload(options: Annotated[UploadRequest, Query()], http: Request) -> StreamInfo:
        """Take a video file as the body, and start or resume indexing it."""
        content = _body_for_a_thread(http, asyncio.get_running_loop())
        return await add(partial(adder.index_upload, options, content))

    @routes.get("/streams/{name}")
    def get_stream(name: str) -> StreamInfo:
        """One stream's state and coverage."""
        return service.describe(service.named(name))

    @routes.delete("/streams/{name}", status_code=204)
    def remove_stream(name: str) -> None:
        """Delete a stream's clips, results and index entries. Its source is left alone."""
        service.runtime.remove(stream := service.named(name))
        service.people.remove_stream(stream)

    @routes.post("/streams/{name}/stop")
    def stop_stream(name: str) -> StreamInfo:
        """Stop working on a stream, keeping what is done."""
        service.runtime.stop(stream := service.named(name))
        return service.describe(stream)

    @routes.post("/streams/{name}/retry", status_code=202)
    def retry_stream(name: str) -> StreamInfo:
        """Go on with a stream, and take up what failed or was skipped."""
        service.runtime.retry(stream := undamaged(name))
        return service.describe(stream)

    @routes.post("/streams/{name}/recognise", status_code=202)
    def recognise_stream(name: str) -> StreamInfo:
        """Recognise faces and voices in a stream, from its start. No other stage is redone."""
        service.runtime.switch_people(stream := undamaged(name), on=True)
        return service.describe(stream)

    @routes.post("/recognise", status_code=202)
    def recognise_all() -> Streams:
        """Do the same for every stream, except those for which `people` was switched off."""
        started = []
        for stream in Catalog(service.archive).streams():
            # A damaged stream shows as failed in the list, and must not hold up the others.
            with suppress(UnreadableRecord):
                plan = service.runtime.plan_of(stream)
                if not (isinstance(stream, DamagedStream) or (plan and plan.people is False)):
                    service.runtime.switch_people(stream, on=True)
                    started.append(service.describe(stream))
        return Streams(streams=started)

    @routes.delete("/streams/{name}/prints")
    def erase_prints(name: str) -> StreamInfo:
        """Switch `people` off for a stream, and erase its sightings and prints."""
        service.runtime.switch_people(stream := undamaged(name), on=False)
        service.people.clear_stream(stream)
        return service.describe(stream)

    @routes.get("/streams/{name}/scenes")
    def list_scenes(
        name: Text,
        since: Text | None = None,
        until: Text | None = None,
        as_of: Text | None = None,
        limit: Annotated[int, Query(ge=1, le=MAX_SCENES_PER_PAGE)] = MAX_SCENES_PER_PAGE,
    ) -> Scenes:
        """A page of a stream's scenes, in time order."""
        return service.scenes(Scope(streams=[name], since=since, until=until, as_of=as_of), limit)

    return routes


def _body_for_a_thread(request: Request, loop: asyncio.AbstractEventLoop) -> Iterator[bytes]:
    chunks = request.stream()

    async def next_chunk() -> bytes:
        return await asyncio.wait_for(anext(chunks), _UPLOAD_TIMEOUT_SECONDS)

    try:
        # Starlette ends the body with an empty chunk.
        while chunk := asyncio.run_coroutine_threadsafe(next_chunk(), loop).result():
            yield chunk
    except (ClientDisconnect, TimeoutError):
        raise InputError("the upload broke off before its end; send it again") from None
