"""The HTTP routes for a stream's pictures: one frame as a JPEG, or a range as HLS."""

from datetime import timedelta
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Query, Response

from longtake.core.errors import BadMedia, NotFound
from longtake.core.media.frames import PICTURE_SIDE, StreamFrames
from longtake.core.media.pictures import from_jpeg, to_jpeg
from longtake.core.schema.scans import Scan
from longtake.core.storage.keys import number_path, result_key
from longtake.core.storage.progress import read_progress
from longtake.core.text.times import parse_time
from longtake.query.api.routes.common import StreamId, checked_stream, responds_with
from longtake.query.playback.playlist import playlist
from longtake.query.playback.segments import HlsSegment, SegmentCache, make_segment
from longtake.query.reading.windows import no_wall_clock, seconds_in, whole_window, windows_for
from longtake.query.schemas.base import Scope, Text
from longtake.query.service import QueryService

_PLAYLIST, _INIT, _MEDIA = "application/vnd.apple.mpegurl", "video/mp4", "video/iso.segment"
# A removed stream's name may be given to a new one, so a client must revalidate these responses.
_HEADERS = {"Cache-Control": "private, no-cache"}
# Segments have a thread limit of their own, so that players cannot use up the threads of searches.
_SEGMENTS_AT_ONCE = 4
# A clip's end lies just past its last frame.
_LAST_INSTANT = timedelta(milliseconds=1)

Number = Annotated[int, Path(ge=0, lt=1_000_000_000)]


def playback_routes(service: QueryService) -> APIRouter:
    routes = APIRouter(default_response_class=Response)
    cache, limiter = SegmentCache(), CapacityLimiter(_SEGMENTS_AT_ONCE)

    def segment(name: str, number: int, stream_id: str | None) -> HlsSegment:
        stream = checked_stream(service, name, stream_id)
        recording = service.clips.open(stream.id)
        clip = recording.clip(number)
        if clip is None or not recording.has_video(clip):
            # Read the progress last, since expiry is published before anything is deleted.
            if clip and number >= read_progress(service.index, stream.id).expired.video.clip:
                raise recording.lost_video(clip)
            raise NotFound(f"clip {number} is not recorded, or has expired; see the playlist")

        def make() -> HlsSegment:
            plan = read_progress(service.index, stream.id).plan
            key = result_key(stream.id, plan.scan.key, number_path(number)) if plan else None
            scan = service.archive.read_result(key, Scan) if key else None
            return make_segment(recording, clip, is_damaged=bool(scan and scan.damaged))

        return cache.get((stream.id, number), make)

    @routes.get("/streams/{name}/frame", responses=responds_with("image/jpeg"))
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

    @routes.get("/streams/{name}/playlist.m3u8", responses=responds_with(_PLAYLIST))
    def get_playlist(
        name: Text,
        since: Text | None = None,
        until: Text | None = None,
        as_of: Text | None = None,
        stream_id: StreamId = None,
    ) -> Response:
        """An HLS playlist of the clips in a range. A segment's title is its start."""
        # Get the state before counting clips, so that a stream's last clips are never left out.
        activity = service.runtime.activity(checked_stream(service, name, stream_id))
        scope = Scope(streams=[name], since=since, until=until, as_of=as_of)
        (window,) = windows_for(service.archive, service.clips, service.index, scope)
        query = f"?id={stream_id}" if stream_id else ""
        text = playlist(window, since, query, is_active=bool(activity and activity[0] != "failed"))
        return Response(text, 200, _HEADERS, _PLAYLIST)

    @routes.get("/streams/{name}/clips/{number}/init.mp4", responses=responds_with(_INIT))
    async def get_clip_init(name: Text, number: Number, stream_id: StreamId = None) -> Response:
        """The header of a clip's segment, with one H.264 and one AAC track."""
        made = await to_thread.run_sync(segment, name, number, stream_id, limiter=limiter)
        return Response(made.init, 200, _HEADERS, _INIT)

    @routes.get("/streams/{name}/clips/{number}/media.m4s", responses=responds_with(_MEDIA))
    async def get_clip_media(name: Text, number: Number, stream_id: StreamId = None) -> Response:
        """A clip as fragmented MP4, whose timestamps are the stream's times."""
        made = await to_thread.run_sync(segment, name, number, stream_id, limiter=limiter)
        return Response(made.media, 200, _HEADERS, _MEDIA)

    return routes
