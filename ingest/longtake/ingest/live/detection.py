"""Works out what kind of source a URL, a pipe or a growing file is, and describes it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

from longtake.core.errors import InputError
from longtake.core.schema.streams import Address, Source
from longtake.core.text import urls
from longtake.core.text.stream_names import printable
from longtake.ingest.hls import playlists
from longtake.ingest.live.connector import Connector
from longtake.ingest.live.local import growing_fingerprint
from longtake.ingest.live.opener import ConnectionOpener
from longtake.ingest.network.web import FirstResponse, WebClient
from longtake.ingest.sources.probing import probe

MOST_DOWNLOAD_BYTES = 160_000_000_000
_POLL_SECONDS = 0.2

Download = Callable[[str, Iterator[bytes]], Source]


def source_at(
    address: Address,
    track: int | None,
    *,
    live: bool | None,
    stall_seconds: float,
    download: Download,
    programme: int | None = None,
) -> Source:
    """Describe the source at a URL, downloading it if it is a file. `live` skips connecting."""
    scheme = urls.parse(address.url).scheme
    _, _, path = urls.split(address.url)
    if urls.HIDDEN in path.split("/"):
        raise InputError("that address is as it is shown, with a part hidden; give the whole of it")
    if urls.pin_of(address.url) and not scheme.endswith("s"):
        raise InputError(f"{scheme}:// has no certificate; use {scheme}s://, or leave out #sha256=")
    feed = Source(
        kind="feed",
        path=urls.redacted(address.url),
        address=address.model_copy(update={"endless": bool(live)}),
        fingerprint=urls.fingerprint(address.url),
        duration=None,
        audio_track=track,
        programme=programme,
    )
    if live is False and not scheme.startswith("http"):
        raise InputError(f"{feed.path} can only be live; leave out --no-live")
    if live or scheme == "udp":
        return feed
    closed = threading.Event()
    if scheme.startswith("http"):
        with ExitStack() as stack:
            response = stack.enter_context(closing(FirstResponse(address, stall_seconds)))
            if playlists.looks_like_playlist(response.head):
                response.close_body()
                feed = _described_playlist(response.web, feed, is_file=live is False)
            elif live is False or response.web.states_length or response.head[4:8] == b"ftyp":
                return download(urls.file_name_in(path) or "download", _limited(response))
            else:
                with ExitStack() as check:  # It raises unless the response is footage.
                    opener = ConnectionOpener(feed, stall_seconds, check, closed, track, True)
                    opener.demuxed(response.preview())
                stack.pop_all()
                response.hold()
                return feed
        # Only its segments can say which tracks a playlist has.
        if not ((track or programme) and feed.kind == "playlist"):
            return feed
    try:
        with Connector(feed, stall_seconds).connect(closed):
            return feed
    finally:
        closed.set()


def _described_playlist(web: WebClient, feed: Source, *, is_file: bool) -> Source:
    playlist = playlists.read_media_playlist(web, playlists.choose_renditions(web).main)
    if playlist.has_ended:
        seconds = sum(segment.seconds for segment in playlist.segments)
        return feed.model_copy(update={"kind": "playlist", "duration": seconds})
    if is_file:
        raise InputError(f"{feed.path} is a playlist that has not ended; leave out --no-live")
    return feed


def _limited(response: FirstResponse) -> Iterator[bytes]:
    size = 0
    for chunk in response.content():
        if (size := size + len(chunk)) > MOST_DOWNLOAD_BYTES:
            raise InputError(
                f"{response.web.name} is too large to download; if it is live, say --live"
            )
        yield chunk


def piped(path: Path) -> Source:
    """Describe a pipe as a source. Its fingerprint is random, as its footage cannot be reread."""
    return Source(
        kind="pipe", path=path.name, pipe=str(path), fingerprint=uuid4().hex, duration=None
    )


def growing(path: Path, track: int | None, patience: float, programme: int | None = None) -> Source:
    """Describe a growing file as a source, waiting up to `patience` seconds for enough bytes."""
    deadline = time.monotonic() + patience
    while not (path.stat().st_size and (fingerprint := growing_fingerprint(path))):
        if time.monotonic() > deadline:
            raise InputError(f"{printable(path)} holds almost nothing yet; try again in a moment")
        time.sleep(_POLL_SECONDS)
    known = {"kind": "growing", "fingerprint": fingerprint}
    return probe(path, track, programme).model_copy(update=known)
