"""The HTTP routes for playback."""

from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Response

from longtake.core.errors import NotFound
from longtake.core.schema.scans import Scan
from longtake.core.storage.keys import number_path
from longtake.core.storage.progress import read_progress
from longtake.query.api.routes.common import StreamId, checked_stream
from longtake.query.playback.playlist import playlist
from longtake.query.playback.segments import HlsSegment, SegmentCache, make_segment
from longtake.query.reading.results import result_of
from longtake.query.schemas.base import Text
from longtake.query.service import QueryService

_PLAYLIST, _INIT, _MEDIA = "application/vnd.apple.mpegurl", "video/mp4", "video/iso.segment"
# A name may pass to another stream, so nothing here is good for later.
_HEADERS = {"Cache-Control": "private, no-cache"}
# Players that wait their turn take no threads from searches.
_SEGMENTS_AT_ONCE = 4

Number = Annotated[int, Path(ge=0, lt=1_000_000_000)]


def playback_routes(service: QueryService) -> APIRouter:
    routes = APIRouter(default_response_class=Response)
    cache, turns = SegmentCache(), CapacityLimiter(_SEGMENTS_AT_ONCE)

    def segment(name: str, number: int, stream_id: str | None) -> HlsSegment:
        stream = checked_stream(service, name, stream_id)
        recording = service.clips.open(stream.id)
        clip = recording.clip(number)
        if clip is None or not recording.has_video(clip):
            # Read afterwards, since expiry is published before anything is deleted.
            if clip and number >= read_progress(service.index, stream.id).expired.video.clip:
                raise recording.lost_video(clip)
            raise NotFound(f"clip {number} is not recorded, or has expired; see the playlist")

        def make() -> HlsSegment:
            plan = read_progress(service.index, stream.id).plan
            scan = result_of(service.archive, stream.id, plan, "scan", number_path(number), Scan)
            return make_segment(recording, clip, is_damaged=bool(scan and scan.damaged))

        return cache.get((stream.id, number), make)

    @routes.get("/streams/{name}/playlist.m3u8", responses=_gives(_PLAYLIST))
    def get_playlist(
        name: Text,
        since: Text | None = None,
        until: Text | None = None,
        as_of: Text | None = None,
        stream_id: StreamId = None,
    ) -> Response:
        """An HLS playlist of the clips in a range. A segment's title is its start."""
        checked_stream(service, name, stream_id)
        query = f"?id={stream_id}" if stream_id else ""
        return Response(
            playlist(service, name, since, until, as_of, query), 200, _HEADERS, _PLAYLIST
        )

    @routes.get("/streams/{name}/clips/{number}/init.mp4", responses=_gives(_INIT))
    async def get_clip_init(name: Text, number: Number, stream_id: StreamId = None) -> Response:
        """The header of a clip's segment, with one H.264 and one AAC track."""
        made = await to_thread.run_sync(segment, name, number, stream_id, limiter=turns)
        return Response(made.init, 200, _HEADERS, _INIT)

    @routes.get("/streams/{name}/clips/{number}/media.m4s", responses=_gives(_MEDIA))
    async def get_clip_media(name: Text, number: Number, stream_id: StreamId = None) -> Response:
        """A clip as fragmented MP4, whose timestamps are the stream's times."""
        made = await to_thread.run_sync(segment, name, number, stream_id, limiter=turns)
        return Response(made.media, 200, _HEADERS, _MEDIA)

    return routes


def _gives(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {}}}}
