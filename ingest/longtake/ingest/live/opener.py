"""Opens a `SourceConnection` with FFmpeg, on a stream of bytes or an RTSP, RTMP or UDP URL."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import takewhile
from urllib.parse import urljoin

import av
from av.container import InputContainer

from longtake.core.errors import AccessDenied, BadMedia, InputError, Unavailable
from longtake.core.schema.base import Note
from longtake.core.schema.streams import Address, Source
from longtake.core.telemetry.logs import log
from longtake.core.text import urls
from longtake.ingest.formats.mpegts import PACKET_BYTES, MpegTsTables, ProgrammeMap
from longtake.ingest.network.connection import (
    SourceConnection,
    host_not_allowed,
    silence_error,
    unreadable_error,
)
from longtake.ingest.network.relay import LoopbackRelay, Redirected
from longtake.ingest.sources.container import SELF_CONTAINED, RawPacket, demux_packets
from longtake.ingest.sources.tracks import (
    audio_tracks,
    choose_tracks,
    no_such_track,
    select_programme,
)

# Matches an incomplete MPEG-TS packet in which a table or a frame may begin.
_TORN_START = re.compile(rb"\x47(?=[\x40-\x5f].[\x10-\x1f\x30-\x3f]|([\x40-\x5f].?)?\Z)", re.DOTALL)
_SOUND_TYPES = {0x03, 0x04, 0x0F, 0x11, 0x81, 0x87}
_MAX_JITTER_SECONDS = 1.0
# Long enough for a keyframe to arrive, without which the picture's size is unknown.
_PROBING = {"analyzeduration": "3000000", "fpsprobesize": "0"}
_MOST_REDIRECTS = 5
_NETWORK = {
    # `file` is not listed, so that a server cannot make FFmpeg open a local file.
    "rtsp": {"protocol_whitelist": "tcp,rtp", "rtsp_transport": "tcp"},
    "rtmp": {"protocol_whitelist": "tcp,rtmp", "format_whitelist": "flv,live_flv"},
    "udp": {
        "protocol_whitelist": "udp",
        "buffer_size": "8388608",
        "overrun_nonfatal": "1",
        "probesize": "32",
    },
}


class TrackChangeSplitter:
    """Splits MPEG-TS bytes wherever the tracks change. Other formats pass through unsplit."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.has_more = True
        self._chunks = chunks
        self._held = b""
        self._read = 0
        """How many of the held bytes have been parsed for tables."""
        self.followed: ProgrammeMap | None = None
        """The selected programme's map table. Track changes in other programmes are ignored."""

    def until_a_change(self) -> Iterator[bytes]:
        self.has_more, self.followed, self._read = False, None, 0
        tables = MpegTsTables()
        while (change := self._find_change(tables)) is None:
            torn = _TORN_START.search(self._held, max(0, len(self._held) + 1 - PACKET_BYTES))
            whole = torn.start() if torn else len(self._held)
            ready, self._held = self._held[:whole], self._held[whole:]
            self._read -= whole
            yield ready
            try:
                self._held += next(self._chunks)
            except Exception as error:
                yield self._held
                if isinstance(error, StopIteration):
                    return
                raise
        at, programme = change
        ready, rest = self._held[: max(0, at)], self._held[at + PACKET_BYTES :]
        self._held = b"".join(programme.packets) + rest
        self.has_more = True
        yield ready

    def _find_change(self, tables: MpegTsTables) -> tuple[int, ProgrammeMap] | None:
        """Return the offset and content of the next programme map that changes the tracks."""
        skipped, self._read = self._read, len(self._held)
        for at, new in tables.read(self._held[skipped:]):
            ours = self.followed or next((p for p in tables.programmes if p.id == new.id), None)
            ours = ours or next(iter(tables.programmes))
            if tables.carries_on(ours, new) and _playable(ours) != _playable(new):
                return skipped + at, new
        return None


def _playable(programme: ProgrammeMap) -> set[tuple[int, int]]:
    return {*programme.pictures, *(track for track in programme.tracks if track[1] in _SOUND_TYPES)}


@dataclass
class _TrackTiming:
    ticks: int
    arrived: float
    step: int = 1
    shift: int = 0


def smooth_timestamps(
    packets: Iterator[RawPacket], now: Callable[[], float] = time.monotonic
) -> Iterator[RawPacket]:
    """Remove jumps in RTSP and RTMP timestamps during which no real time passed.

    RTSP's first RTCP sender report causes such a jump.
    """
    tracks: dict[int, _TrackTiming] = {}
    for packet in _stamped(packets):
        if packet.pts is not None:
            ticks, arrived = packet.pts if packet.dts is None else packet.dts, now()
            track = tracks.setdefault(packet.stream_index, _TrackTiming(ticks, arrived))
            step, waited = ticks - track.ticks, arrived - track.arrived
            if -_MAX_JITTER_SECONDS < step * packet.time_base < waited + _MAX_JITTER_SECONDS:
                track.step = step if step > 0 else track.step
            else:
                track.shift += track.step - step
            track.ticks, track.arrived = ticks, arrived
            packet.pts += track.shift
            packet.dts = None if packet.dts is None else ticks + track.shift
        yield packet


def _stamped(packets: Iterator[RawPacket]) -> Iterator[RawPacket]:
    """Yield the packets, giving RTSP's untimed first keyframe a timestamp just before the next."""
    held = None
    for packet in packets:
        if packet.stream.type != "video":
            yield packet
        elif packet.pts is None:
            held = packet if packet.is_keyframe else None
        else:
            if held is not None:
                earliest = packet.pts if packet.dts is None else packet.dts
                held.pts = held.dts = earliest - (packet.duration or 1)
                yield held
            yield packet
            yield from packets


@dataclass(frozen=True)
class ConnectionOpener:
    """Opens demuxers for one connection, and selects their tracks."""

    source: Source
    stall_seconds: float
    stack: ExitStack
    """Holds the demuxers and other resources that are opened, and closes them when it exits."""
    closed: threading.Event
    track: int | None
    """The number of the sound track that is wanted."""
    needs_track: bool
    """True to fail if audio track `track` is missing, rather than record without audio."""

    @property
    def name(self) -> str:
        return self.source.path

    def network(self, address: Address) -> SourceConnection:
        protocol = urls.parse(address.url).scheme.removesuffix("s")
        container = self._follow_redirects(address, protocol)
        if not self.stack.enter_context(container).streams:
            raise self._read_error(None)
        if protocol == "udp":
            return replace(self.demuxed(map(bytes, self._packets(container))), drops_packets=True)
        _, notes = select_programme(container, MpegTsTables(), self.source.programme, self.name)
        connection = self._connection(container, notes)
        return replace(connection, packets=smooth_timestamps(connection.packets), keeps_clock=False)

    def _follow_redirects(self, address: Address, protocol: str) -> InputContainer:
        url = address.url
        for _ in range(_MOST_REDIRECTS):
            try:
                return self._open(url, protocol)
            except Redirected as redirect:
                url = _destination(address, url, redirect.location)
        raise Unavailable(f"{self.name} redirects again and again; check its server")

    def _open(self, url: str, protocol: str) -> InputContainer:
        """Open a URL with FFmpeg. Its errors hold the whole URL, so are not quoted or chained."""
        parts, options, relay = urls.parse(url), _PROBING | _NETWORK[protocol], None
        if parts.scheme in ("rtsp", "rtsps", "rtmps"):
            # The relay times out before FFmpeg does, so that it can report the cause.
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
            raise (relay and relay.failure) or self._read_error(error) from None

    def demuxed(self, chunks: Iterator[bytes]) -> SourceConnection:
        """Open a connection on a stream of bytes. If its tracks change, `successor` goes on."""
        until_closed = takewhile(lambda _: not self.closed.is_set(), chunks)
        return self._open_next(TrackChangeSplitter(until_closed))

    def _open_next(self, splitter: TrackChangeSplitter) -> SourceConnection:
        tables = MpegTsTables()
        reader = _ChunkFile(tables.watching(splitter.until_a_change()))
        try:
            container = av.open(
                reader, "r", container_options=SELF_CONTAINED | _PROBING, metadata_errors="replace"
            )
        except av.FFmpegError:
            reader.raise_failure()
            if splitter.has_more:
                return self._open_next(splitter)
            raise BadMedia(
                f"{self.name} is not video in a format that can be read as it comes; use "
                "MPEG-TS, Matroska or fragmented MP4"
            ) from None
        self.stack.enter_context(container)
        programme, notes = select_programme(container, tables, self.source.programme, self.name)
        splitter.followed = programme
        connection = self._connection(container, notes)
        later = replace(self, needs_track=False)

        def packets() -> Iterator[RawPacket]:
            yield from connection.packets
            reader.raise_failure()

        def successor() -> SourceConnection | None:
            return later._open_next(splitter) if splitter.has_more else None

        return replace(connection, packets=packets(), successor=successor)

    def _connection(self, container: InputContainer, notes: list[Note]) -> SourceConnection:
        tracks = choose_tracks(container, self.name, self.track)
        notes = [*notes, *tracks.notes]
        if self.track and not tracks.audio:
            error = no_such_track(self.name, self.track, len(audio_tracks(container)))
            if self.needs_track:
                raise error
            log.warning("sound_lost", cause=str(error))
            text = f"sound track {self.track} was not sent for a time, so that has no sound"
            notes.append(Note(kind="sound_track", text=text))
        # Beside pictures, a track that is announced but not yet sent is kept for when it comes.
        sounds = [track for track in tracks.sounds if track.sample_rate or tracks.video]
        if not (wanted := {track.index for track in (tracks.video, *sounds) if track}):
            raise BadMedia(f"{self.name} holds neither video nor sound; check its publisher")
        if tracks.text:
            wanted.add(tracks.text.index)
        tracks = replace(tracks, sounds=sounds, notes=notes)
        packets = (packet for packet in self._packets(container) if packet.stream_index in wanted)
        return SourceConnection(tracks, packets, self.stall_seconds)

    def _packets(self, container: InputContainer) -> Iterator[RawPacket]:
        try:
            yield from demux_packets(container)
        except av.FFmpegError as error:
            raise self._read_error(error) from None

    def _read_error(self, error: av.FFmpegError | None) -> Unavailable:
        if error is None or isinstance(error, av.ExitError):
            return silence_error(self.name, self.stall_seconds)
        return unreadable_error(self.name, error.strerror)


def _destination(address: Address, url: str, location: str) -> str:
    """Check an RTSP redirect, and return its URL. Login and pin stay with the source's host."""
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
    places = {(place.scheme, place.hostname, urls.port_of(place)) for place in (own, there)}
    if len(places) == 1 and there.username is None:
        there = there._replace(netloc=own.netloc, fragment=own.fragment)
    return there.geturl()


def _application_url(url: str) -> str:
    """Return the `tcUrl` that FFmpeg would send to an RTMP server if there were no relay."""
    scheme, host, _ = urls.split(url)
    path = urls.without_pin(urls.without_login(url)).partition(f"{host}/")[2]
    application = re.match(r"[^/]*(/[^/:]*(?=/))?", path)
    return f"{scheme}://{host}/{application[0] if application else ''}"


class _ChunkFile:
    """A file-like view of byte chunks. An error reads as end of file, so that FFmpeg flushes."""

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
