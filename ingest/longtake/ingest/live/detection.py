"""Says what kind of source a URL, a pipe or a changing file is."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

from longtake.core.errors import InputError
from longtake.core.schema.streams import Address, Source
from longtake.core.text import url_paths, urls
from longtake.core.text.stream_names import printable
from longtake.ingest.hls.playlists import (
    choose_renditions,
    looks_like_playlist,
    read_media_playlist,
)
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
    """A source that is said to be live need not be up yet. A plain file is downloaded."""
    scheme = urls.parse(address.url).scheme
    _, _, path = urls.split(address.url)
    if url_paths.HIDDEN in path.split("/"):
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
    if scheme.startswith("http"):
        with ExitStack() as stack:
            call = stack.enter_context(closing(FirstResponse(address, stall_seconds)))
            if looks_like_playlist(call.head):
                call.hang_up()
                feed = _listed(call.web, feed, is_file=live is False)
            elif live is False or call.web.states_length or call.head[4:8] == b"ftyp":
                return download(url_paths.file_name_in(path) or "download", _limited(call))
            else:
                _check_footage(call, feed, stall_seconds)
                stack.pop_all()
                call.hold()
                return feed
        # Only its segments can say which tracks a playlist has.
        if not ((track or programme) and feed.kind == "playlist"):
            return feed
    closed = threading.Event()
    try:
        with Connector(feed, stall_seconds).connect(closed):
            return feed
    finally:
        closed.set()


def _check_footage(call: FirstResponse, feed: Source, stall_seconds: float) -> None:
    with ExitStack() as stack:
        track, closed = feed.audio_track, threading.Event()
        opener = ConnectionOpener(
            feed.path, stall_seconds, stack, closed, track, True, feed.programme
        )
        opener.demuxed(call.preview())


def _listed(web: WebClient, feed: Source, *, is_file: bool) -> Source:
    listing = read_media_playlist(web, choose_renditions(web).main)
    if listing.has_ended:
        seconds = sum(each.seconds for each in listing.segments)
        return feed.model_copy(update={"kind": "playlist", "duration": seconds})
    if is_file:
        raise InputError(f"{feed.path} is a playlist that has not ended; leave out --no-live")
    return feed


def _limited(call: FirstResponse) -> Iterator[bytes]:
    size = 0
    for chunk in call.content():
        if (size := size + len(chunk)) > MOST_DOWNLOAD_BYTES:
            raise InputError(f"{call.web.name} is too large to download; if it is live, say --live")
        yield chunk


def piped(path: Path) -> Source:
    """No two runs of a pipe are the same footage."""
    return Source(
        kind="pipe", path=path.name, pipe=str(path), fingerprint=uuid4().hex, duration=None
    )


def growing(path: Path, track: int | None, patience: float, programme: int | None = None) -> Source:
    deadline = time.monotonic() + patience
    while not (path.stat().st_size and (fingerprint := growing_fingerprint(path))):
        if time.monotonic() > deadline:
            raise InputError(f"{printable(path)} holds almost nothing yet; try again in a moment")
        time.sleep(_POLL_SECONDS)
    known = {"kind": "growing", "fingerprint": fingerprint}
    return probe(path, track, programme).model_copy(update=known)
