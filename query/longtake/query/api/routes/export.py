"""The HTTP routes for exports. Each file is written in full first, so errors get a status."""

import os
import re
from collections.abc import Iterator
from typing import Annotated, Any, BinaryIO, get_args
from urllib.parse import quote

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from longtake.core.errors import Stopped, Unavailable
from longtake.core.scratch import scratch_folder
from longtake.query.api.routes.common import disconnect_task, responds_with
from longtake.query.export import files
from longtake.query.schemas.base import Scope, Text
from longtake.query.schemas.export import HitsExport, HitsFormat, RangeFormat, Words
from longtake.query.service import QueryService

_MEDIA_TYPES = {
    "mp4": "video/mp4",
    "otio": "application/vnd.pixar.opentimelineio",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "txt": "text/plain",
    "csv": "text/csv",
    "jsonl": "application/jsonl",
}
# An encoder takes every core, and the temporary folder holds each file whole.
_VIDEOS_AT_ONCE = 2
_CHUNK_BYTES = 1 << 20
_MAX_STEM_LENGTH = 60


def export_routes(service: QueryService) -> APIRouter:
    routes = APIRouter(default_response_class=Response)
    encoders = CapacityLimiter(_VIDEOS_AT_ONCE)

    async def send(export: files.Export, http: Request) -> Response:
        hung_up = disconnect_task(http)

        def check_stop() -> None:
            if hung_up.done() or service.closing.is_set():
                raise Stopped("the export was stopped")

        try:
            limiter = encoders if export.format == "mp4" else None
            file = await to_thread.run_sync(_written_file, export, check_stop, limiter=limiter)
        finally:
            hung_up.cancel()
        headers = {
            "Content-Disposition": _attachment(export),
            "Content-Length": str(os.fstat(file.fileno()).st_size),
        }
        return StreamingResponse(_chunks(file), 200, headers, _MEDIA_TYPES[export.format])

    @routes.get("/streams/{name}/export", responses=_responses(RangeFormat))
    async def export_range(
        name: Text,
        http: Request,
        form: Annotated[RangeFormat, Query(alias="format")],
        since: Text | None = None,
        until: Text | None = None,
        as_of: Text | None = None,
        what: Annotated[Words, Query(description="For srt, vtt and txt")] = "speech",
        speaker: Annotated[Text | None, Query(description="Only this person's lines")] = None,
    ) -> Response:
        """A range as video, subtitles, text, or a table of scenes. Hanging up cancels it."""
        scope = Scope(streams=[name], since=since, until=until, as_of=as_of)
        (window,) = await to_thread.run_sync(service.windows, scope)
        export = await to_thread.run_sync(
            files.range_export, service.index, window, form, what, speaker
        )
        return await send(export, http)

    @routes.post("/exports", responses=_responses(HitsFormat))
    async def export_hits(request: HitsExport, http: Request) -> Response:
        """A search's hits as a reel, a timeline, or a table. Hanging up cancels it."""
        export = await to_thread.run_sync(
            files.hits_export, service.index, service.whole_window, request
        )
        return await send(export, http)

    return routes


def _responses(formats: Any) -> dict[int | str, dict[str, Any]]:
    return responds_with(*(_MEDIA_TYPES[name] for name in get_args(formats)))


def _written_file(export: files.Export, check_stop: files.CheckStop) -> BinaryIO:
    """Write the export to a temporary file, and return it open and already unlinked."""
    try:
        with scratch_folder() as folder:
            export.write(path := folder / "export", check_stop)
            return path.open("rb")
    except OSError as error:
        raise Unavailable(
            f"the service cannot write the export ({error.strerror}); make room in its temporary "
            "folder, or set TMPDIR"
        ) from error


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _attachment(export: files.Export) -> str:
    stem = re.sub(r"[^\w -]", "_", export.stem[:_MAX_STEM_LENGTH]).strip(" -") or "export"
    name = f"{stem}.{export.format}"
    plain = re.sub(r"[^ -~]", "_", name)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
