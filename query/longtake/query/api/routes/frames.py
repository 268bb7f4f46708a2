"""The HTTP route for one picture of a stream."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from longtake.core.errors import BadMedia, NotFound
from longtake.core.media.frames import PICTURE_SIDE, StreamFrames
from longtake.core.media.pictures import from_jpeg, to_jpeg
from longtake.core.text.times import parse_time
from longtake.query.api.routes.common import StreamId, checked_stream
from longtake.query.reading.windows import no_wall_clock, seconds_in, whole_window
from longtake.query.schemas.base import Text
from longtake.query.service import QueryService

# A clip's end lies just past its last frame.
_LAST_INSTANT = timedelta(milliseconds=1)


def frame_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    @routes.get(
        "/streams/{name}/frame",
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}}}},
    )
    def get_frame(
        name: Text,
        time: Text,
        width: Annotated[int | None, Query(ge=16, le=PICTURE_SIDE)] = None,
        exact: Annotated[bool, Query(description="Else a keyframe near it, at less cost")] = True,
        stream_id: StreamId = None,
    ) -> Response:
        """The picture that was on screen at a time."""
        stream, when = checked_stream(service, name, stream_id), parse_time(time)
        # Without an id, the same address may show another video at any moment.
        caching = "private, max-age=60" if stream_id else "private, no-cache"
        if isinstance(when, timedelta):
            when, caching = max(when, _LAST_INSTANT), "no-store"
        if not isinstance(when, float):
            window = whole_window(service.clips, service.index, stream)
            if not (window.aired or time.startswith("-")):
                raise no_wall_clock()
            when = seconds_in(when, window) or 0
        frames = StreamFrames(service.clips.open(stream.id))
        try:
            jpeg = frames.at(when) if exact else frames.near(when)
        except BadMedia as error:
            raise NotFound(f"{error}; see the stream's coverage") from error
        if width:
            (picture := from_jpeg(jpeg)).thumbnail((width, PICTURE_SIDE))
            jpeg = to_jpeg(picture)
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": caching})

    return routes
