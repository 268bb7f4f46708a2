"""Has FFmpeg open a stream of bytes, or one of its own protocols."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any
from urllib.parse import urljoin

import av
from av.container import InputContainer

from longtake.core.errors import AccessDenied, BadMedia, InputError, Unavailable
from longtake.core.schema.base import Note
from longtake.core.schema.streams import Address
from longtake.core.telemetry.logs import get_logger
from longtake.core.text import urls
from longtake.ingest.formats.mpegts import MpegTsTables
from longtake.ingest.live.timestamps import smooth_timestamps
from longtake.ingest.live.track_changes import TrackChangeSplitter
from longtake.ingest.network.connection import SourceConnection, host_not_allowed, silence_error
from longtake.ingest.network.relay import LoopbackRelay, Redirected
from longtake.ingest.sources.container import SELF_CONTAINED, demux_packets
from longtake.ingest.sources.programmes import ProgrammeChoice, select_programme
from longtake.ingest.sources.selection import choose_tracks
from longtake.ingest.sources.tracks import audio_tracks, no_such_track

# Room for a keyframe to come by, without which the picture's size is unknown.
_PROBING = {"analyzeduration": "3000000", "fpsprobesize": "0"}
_MOST_REDIRECTS = 5
_NETWORK = {
    # No `file`, so nothing that a server says can open one.
    "rtsp": {"protocol_whitelist": "tcp,rtp", "rtsp_transport": "tcp"},
    "rtmp": {"protocol_whitelist": "tcp,rtmp", "format_whitelist": "flv,live_flv"},
    "udp": {
        "protocol_whitelist": "udp",
        "buffer_size": "8388608",
        "overrun_nonfatal": "1",
        "probesize": "32",
    },
}

log = get_logger()


@dataclass(frozen=True)
class ConnectionOpener:
    name: str
    stall_seconds: float
    stack: ExitStack
    """Closes what is opened."""
    closed: threading.Event
    track: int | None
    """The number of the sound track that is wanted."""
    insists: bool
    """Without that track it fails, rather than record no sound."""
    programme: int | None = None

    def network(self, address: Address) -> SourceConnection:
        protocol = urls.parse(address.url).scheme.removesuffix("s")
        container = self._dial(address, protocol)
        if not self.stack.enter_context(container).streams:
            raise self._broken(None)
        if protocol == "udp":
            return replace(self.demuxed(map(bytes, self._packets(container))), drops_packets=True)
        link = self._link(
            container, select_programme(container, MpegTsTables(), self.programme, self.name)
        )
        return replace(link, packets=smooth_timestamps(link.packets), keeps_clock=False)

    def _dial(self, address: Address, protocol: str) -> InputContainer:
        url = address.url
        for _ in range(_MOST_REDIRECTS):
            try:
                return self._open(url, protocol)
            except Redirected as redirect:
                url = _destination(address, url, redirect.location)
        raise Unavailable(f"{self.name} redirects again and again; check its server")

    def _open(self, url: str, protocol: str) -> InputContainer:
        """FFmpeg's errors hold the whole URL, so they are neither quoted nor chained."""
        parts, options, relay = urls.parse(url), _PROBING | _NETWORK[protocol], None
        if parts.scheme in ("rtsp", "rtsps", "rtmps"):
            # It gives up before FFmpeg does, so that it has the cause to tell.
            relay = self.stack.enter_context(closing(LoopbackRelay(url, 0.9 * self.stall_seconds)))
        if parts.scheme == "rtmps":
            options["rtmp_tcurl"] = _application_url(url)
        try:
            return av.open(
                relay.url if relay else parts.geturl(),
                "r",
                format={"rtsp": "rtsp", "udp": "data"}.get(protocol),
                container_options=options,
                metadata_errors="replace",
                timeout=self.stall_seconds,
            )
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise InputError(f"{self.name} refused access; check its user and password") from None
        except av.FFmpegError as error:
            raise (relay and relay.failure) or self._broken(error) from None

    def demuxed(self, chunks: Iterator[bytes]) -> SourceConnection:
        return self._next_in(
            TrackChangeSplitter(takewhile(lambda _: not self.closed.is_set(), chunks))
        )

    def _next_in(self, programmes: TrackChangeSplitter) -> SourceConnection:
        tables = MpegTsTables()
        reader = _ChunkFile(tables.watching(programmes.until_a_change()))
        try:
            container = av.open(
                reader, "r", container_options=SELF_CONTAINED | _PROBING, metadata_errors="replace"
            )
        except av.FFmpegError:
            reader.raise_failure()
            if programmes.has_more:
                return self._next_in(programmes)
            raise BadMedia(
                f"{self.name} is not video in a format that can be read as it comes; use "
                "MPEG-TS, Matroska or fragmented MP4"
            ) from None
        self.stack.enter_context(container)
        taken = select_programme(container, tables, self.programme, self.name)
        programmes.follow(taken.programme)
        link = self._link(container, taken)
        later = replace(self, insists=False)

        def packets() -> "Iterator[av.Packet[Any]]":
            yield from link.packets
            reader.raise_failure()

        def successor() -> SourceConnection | None:
            return later._next_in(programmes) if programmes.has_more else None

        return replace(link, packets=packets(), successor=successor)

    def _link(self, container: InputContainer, taken: ProgrammeChoice) -> SourceConnection:
        tracks = choose_tracks(container, self.name, self.track)
        notes = [*taken.notes, *tracks.notes]
        if self.track and not tracks.audio:
            error = no_such_track(self.name, self.track, len(audio_tracks(container)))
            if self.insists:
                raise error
            log.warning("sound_lost", cause=str(error))
            text = f"sound track {self.track} was not sent for a time, so that has no sound"
            notes.append(Note(kind="sound_track", text=text))
        # Beside pictures, a track that is announced but not yet sent is kept for when it comes.
        sounds = [each for each in tracks.sounds if each.sample_rate or tracks.video]
        if not (wanted := {track.index for track in (tracks.video, *sounds) if track}):
            raise BadMedia(f"{self.name} holds neither video nor sound; check its publisher")
        if tracks.text:
            wanted.add(tracks.text.index)
        return SourceConnection(
            tracks.video,
            next(iter(sounds), None),
            (each for each in self._packets(container) if each.stream_index in wanted),
            self.stall_seconds,
            text=tracks.text,
            other_audio=sounds[1:],
            notes=notes,
        )

    def _packets(self, container: InputContainer) -> "Iterator[av.Packet[Any]]":
        try:
            yield from demux_packets(container)
        except av.FFmpegError as error:
            raise self._broken(error) from None

    def _broken(self, error: av.FFmpegError | None) -> Unavailable:
        if error is None or isinstance(error, av.ExitError):
            return silence_error(self.name, self.stall_seconds)
        return Unavailable(
            f"{self.name} cannot be read ({error.strerror}); check its address and its publisher"
        )


def _destination(address: Address, url: str, location: str) -> str:
    """Check where an RTSP redirect leads. The login and the pin stay with the source's own host."""
    name, own = urls.redacted(address.url), urls.parse(address.url)
    try:
        there = urls.parse(urljoin(urls.without_login(url), location))
    except (InputError, ValueError):
        raise Unavailable(f"{name} redirects to a bad address; check its server") from None
    if there.scheme not in ("rtsps", own.scheme):
        raise AccessDenied(f"{name} redirects to {there.scheme}://, which is not followed")
    if address.hosts is not None and not urls.is_allowed(there.geturl(), address.hosts):
        raise host_not_allowed(name, there.hostname)
    there = there._replace(fragment="")
    places = {(each.scheme, each.hostname, urls.port_of(each)) for each in (own, there)}
    if len(places) == 1 and there.username is None:
        there = there._replace(netloc=own.netloc, fragment=own.fragment)
    return there.geturl()


def _application_url(url: str) -> str:
    """Return what FFmpeg would tell an RTMP server that it had dialled, were there no relay."""
    scheme, host, _ = urls.split(url)
    path = urls.without_pin(urls.without_login(url)).partition(f"{host}/")[2]
    application = re.match(r"[^/]*(/[^/:]*(?=/))?", path)
    return f"{scheme}://{host}/{application[0] if application else ''}"


class _ChunkFile:
    """A failure reaches FFmpeg as the end, so that it gives up the packets that it holds."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")
        self._failure: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            self._rest = self._rest or memoryview(next(filter(None, self._chunks), b""))
        except Exception as error:  # noqa: BLE001  `raise_failure` raises it.
            self._failure = error
        taken, self._rest = self._rest[:size], self._rest[size:]
        return bytes(taken)

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure
