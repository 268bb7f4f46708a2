"""Demuxes a file's selected tracks, even where its tracks or codecs change partway."""

import posixpath
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import av
from av.container import InputContainer
from av.stream import Discard

from longtake.core.errors import BadMedia
from longtake.core.schema.base import Note
from longtake.core.text.stream_names import printable, read_failure
from longtake.ingest.demux import parts
from longtake.ingest.demux.bitstream import BitstreamParser
from longtake.ingest.demux.packets import AudioFormatParser, AudioPacket, MediaPacket, VideoPacket
from longtake.ingest.demux.parts import FilePart, MpegTsPart, PartStart
from longtake.ingest.sources.container import (
    SELF_CONTAINED,
    MediaFile,
    ProbeDepth,
    RawPacket,
    demux_packets,
    open_container,
    opening_tables,
    playlist_at,
    read_tables,
)
from longtake.ingest.sources.tracks import (
    SelectedTracks,
    audio_tracks,
    choose_audio_track,
    choose_tracks,
    keep_only,
    select_programme,
)

# A demuxer that fails this often in a row is not going to find its place again.
MOST_READ_ERRORS = 100
_SKIP_BYTES = 1 << 20
_SPLIT_FORMATS = {"mpeg": parts.ProgramStreamPart, "flv": parts.FlvPart}
_UNUSABLE_PICTURES = Note(
    kind="picture_track",
    text="some pictures are left out, since they are too large or their codec cannot be decoded",
)
_LATE_ALTERNATIVE = Note(
    kind="sound_track", text="another version of the sound, which begins on the way, is left out"
)

DemuxItem: TypeAlias = "SelectedTracks | RawPacket | None"
"""One thing read from a file: a packet, its tracks (first and on a change), or None on error."""
# Matroska's demuxer skips damage silently. More bytes than this between packets are not framing.
MOST_FRAMING_BYTES = 1024


@dataclass(frozen=True)
class ReadOptions:
    """A file, with the numbers of the audio track and programme to read from it."""

    path: MediaFile
    track: int | None
    programme: int | None
    check_stop: Callable[[], None]


@contextmanager
def read_file(options: ReadOptions) -> Iterator[Iterator[DemuxItem]]:
    """Open a file and give its `DemuxItem`s. A packet's `stream` is its track as first opened."""
    path, name = options.path, printable(options.path)
    with ExitStack() as stack:
        header = stack.enter_context(open_container(path, programme=options.programme))
        tables = opening_tables(header, path)
        programme, notes = select_programme(header, tables, options.programme, name)
        if programme:
            reader = _SplitFileReader(options, [path], MpegTsPart, notes, len(tables.listed) > 1)
            items = reader.read(PartStart(0, programme))
        elif (segments := _joined_segments(path)) and (maps := read_tables(segments[0]).programmes):
            items = _SplitFileReader(options, segments, MpegTsPart).read(PartStart(0, maps[0]))
        elif "matroska" in header.format.name and parts.joined_matroska_at(path):
            items = _SplitFileReader(options, [path], parts.MatroskaPart).read(PartStart())
        elif kind := _SPLIT_FORMATS.get(header.format.name):
            items = _SplitFileReader(options, [path], kind).read(PartStart())
        else:
            items = _read_whole(options, header, stack)
        yield stack.enter_context(closing(items))


def _read_whole(
    options: ReadOptions, header: InputContainer, stack: ExitStack
) -> Generator[DemuxItem]:
    path, container = options.path, header
    tracks = choose_tracks(header, printable(path), options.track)
    if header.format.name in ("mpegts", "hls"):
        # These demuxers alter their tracks as they read, so a second container gives the packets.
        container = stack.enter_context(open_container(path, ProbeDepth.BOTH_ENDS))
        if len(container.streams.video) > len(header.streams.video):
            container = stack.enter_context(open_container(path, ProbeDepth.RENUMBERED))
        if not tracks.audio and (late := choose_audio_track(container, options.track)):
            tracks = replace(tracks, sounds=[late])
    yield tracks
    yield from _packets(container, header, options)


def _joined_segments(path: MediaFile) -> list[MediaFile]:
    """Return a local playlist's segments if it has discontinuities and they can be concatenated."""
    if not (playlist := playlist_at(path)):
        return []
    folder, text = "", playlist.text
    if "#EXT-X-STREAM-INF" in text:
        if "TYPE=AUDIO" in text:
            return []
        variant = next(iter(playlist.files))
        folder, text = posixpath.dirname(variant), playlist.open_part(variant).read().decode()
    if "#EXT-X-DISCONTINUITY\n" not in text or "BYTERANGE" in text:
        return []
    uris = (line for line in text.split("\n") if line and not line.startswith("#"))
    files = (playlist.file_named(posixpath.join(folder, uri)) for uri in uris)
    return [file for file in files if file and file.stat().st_size]


@dataclass
class _SplitFileReader:
    """Reads a file as consecutive parts, each with a demuxer of its own."""

    options: ReadOptions
    files: Sequence[MediaFile]
    kind: type[FilePart]
    notes: Sequence[Note] = ()
    is_multiplex: bool = False

    def read(self, start: PartStart | None) -> Generator[DemuxItem]:
        while start:
            with closing(self.kind(self.files, start)) as part:
                if header := self._header(start):
                    yield from self._read_part(part, header)
                while part.read(_SKIP_BYTES):
                    self.options.check_stop()
            start = part.following

    def _read_part(self, part: FilePart, header: InputContainer) -> Iterator[DemuxItem]:
        """Yield the tracks and packets of one part. Late audio tracks get an extra demuxer."""
        tracks = self._tracks(header)
        if not (tracks.video or tracks.audio):
            return
        yield tracks
        known = set(map(part.identity, audio_tracks(header)))
        late_readers: list[_LateAudioReader] = []
        for packet in self._demuxed(part, header):
            while part.additions:
                later = self._header(start := part.additions.popleft())
                if not later or known.issuperset(map(part.identity, audio_tracks(later))):
                    continue
                chosen = self._tracks(later)
                new = [track for track in chosen.sounds if part.identity(track) not in known]
                known.update(map(part.identity, new))
                if new and tracks.audio and isinstance(part, parts.ProgramStreamPart):
                    new, chosen = [], replace(chosen, notes=[_LATE_ALTERNATIVE])
                tracks = replace(tracks, sounds=[*tracks.sounds, *new], notes=chosen.notes)
                yield tracks
                if new:
                    packets = self._demuxed(self.kind(self.files, start), later)
                    late_readers.append(_LateAudioReader(start, packets, new))
            if packet is not None and packet.pos is not None:
                for reader in late_readers:
                    yield from reader.until(_offset_of(packet.pos, part.start))
            yield packet
        for reader in late_readers:
            yield from reader.until(part.following.offset if part.following else float("inf"))

    def _tracks(self, header: InputContainer) -> SelectedTracks:
        name, track, notes = printable(self.options.path), self.options.track, [*self.notes]
        try:
            tracks = choose_tracks(header, name, track)
        except BadMedia:
            for video in header.streams.video:
                video.discard = Discard.all
            tracks = choose_tracks(header, name, track)
            notes.append(_UNUSABLE_PICTURES)
        return replace(tracks, notes=[*notes, *tracks.notes])

    def _header(self, start: PartStart) -> InputContainer | None:
        """Open a part only to list its tracks. The container stays open: packets refer to it."""
        with closing(self.kind(self.files, start)) as part:
            header = self._open(part)
        if header and start.programme and (self.is_multiplex or start.offset):
            keep_only(header, start.programme)
        return header

    def _demuxed(self, part: FilePart, header: InputContainer) -> "Iterator[RawPacket | None]":
        if container := self._open(part):
            with container:
                yield from _packets(container, header, self.options)

    def _open(self, part: FilePart) -> InputContainer | None:
        """Open a demuxer on a part, or return None if it is too short to hold anything."""
        try:
            return av.open(
                part,
                "r",
                format=part.format,
                container_options=SELF_CONTAINED,
                metadata_errors="replace",
            )
        except av.FFmpegError:
            return None
        except OSError as error:
            raise read_failure(self.options.path, error) from error


class _LateAudioReader:
    """Demuxes audio tracks that start partway through a file, in step with the main demuxer."""

    def __init__(
        self, start: PartStart, packets: "Iterator[RawPacket | None]", tracks: list[av.AudioStream]
    ) -> None:
        self._start = start
        self._packets = (read for read in packets if read is not None and read.stream in tracks)
        self._next = next(self._packets, None)

    def until(self, offset: float) -> Iterator[RawPacket]:
        """Yield the audio packets that are stored before this byte offset in the file."""
        while self._next is not None and _offset_of(self._next.pos or 0, self._start) < offset:
            yield self._next
            self._next = next(self._packets, None)


def _offset_of(position: int, start: PartStart) -> int:
    return start.offset + position - len(start.prefix)


def _packets(
    container: InputContainer, header: InputContainer, options: ReadOptions
) -> "Iterator[RawPacket | None]":
    tracks = {(track.index, track.type): track for track in header.streams}
    errors = 0
    while errors < MOST_READ_ERRORS:
        try:
            for packet in demux_packets(container):
                options.check_stop()
                errors = 0
                packet.stream = tracks.get((packet.stream_index, packet.stream.type), packet.stream)
                yield packet
            return
        except av.FFmpegError:
            errors += 1
            yield None
        except OSError as error:
            raise read_failure(options.path, error) from error


@dataclass
class Unpacker:
    """Wraps raw packets as `VideoPacket` and `AudioPacket`, with damage marked but no times."""

    has_pictures: bool
    is_file: bool
    on_tracks: Callable[[SelectedTracks], None] = lambda _: None
    on_subtitle: Callable[[RawPacket, int], None] = lambda *_: None
    """Called with each subtitle packet, and the number of the next video packet."""
    ended_badly: bool = False
    _video: av.VideoStream | None = None
    _bitstream: BitstreamParser | None = None
    _sounds: dict[av.AudioStream, tuple[int, AudioFormatParser]] = field(default_factory=dict)
    _format: str = ""
    _read_to: int | None = None
    _furthest: dict[object, int] = field(default_factory=dict)

    def items(self, reads: Iterable[DemuxItem]) -> Iterator[MediaPacket]:
        number = 0
        lost = skipped = torn = False
        for packet in reads:
            if isinstance(packet, SelectedTracks):
                self._set_tracks(packet)
                continue
            if packet is None:
                lost = True
                continue
            if self._skip_if_left_over(packet):
                continue
            skipped |= self._advance_past(packet)
            torn, track = packet.is_corrupt, packet.stream
            if track.type == "subtitle":
                self.on_subtitle(packet, number)
            elif track in self._sounds:
                place, formats = self._sounds[track]
                if formats.is_padding(packet):
                    continue
                damaged = not self.has_pictures and (lost or skipped)
                yield AudioPacket(packet, place, track, formats.parse(packet), damaged)
                if not self.has_pictures:
                    lost = skipped = False
            elif self._video and track is self._video and (self._bitstream or packet.is_keyframe):
                bitstream = self._bitstream = self._bitstream or BitstreamParser(self._video)
                access = bitstream.parse(packet)
                damaged = lost or bitstream.is_torn(packet)
                yield VideoPacket(packet, number, access, bitstream.setup, damaged, skipped)
                number += 1
                lost = skipped = False
        # A whole WAV file may end in a short packet too.
        self.ended_badly = lost or (torn and self.has_pictures)

    def _set_tracks(self, tracks: SelectedTracks) -> None:
        if self.has_pictures and tracks.video is not self._video:
            self._video, self._bitstream = tracks.video, None
        self._sounds = {
            track: self._sounds.get(track) or (place, AudioFormatParser(track))
            for place, track in enumerate(tracks.sounds)
        }
        self._format, self._read_to = tracks.main.container.format.name, None
        self._furthest.clear()
        self.on_tracks(tracks)

    def _skip_if_left_over(self, packet: RawPacket) -> bool:
        """Say whether a packet is a stray that FFmpeg emits last for a track that changed PID."""
        if packet.pos is None or not (self.is_file and self._format in ("mpegts", "hls")):
            return False
        furthest = self._furthest.get(packet.stream, 0)
        self._furthest[packet.stream] = max(furthest, packet.pos)
        return packet.pos < furthest

    def _advance_past(self, packet: RawPacket) -> bool:
        """Say whether the Matroska demuxer skipped bytes before a packet, and record its end."""
        if packet.pos is None or "matroska" not in self._format:
            return False
        # Packets that share a block share its position.
        before = self._read_to or packet.pos
        self._read_to = max(before, packet.pos) + packet.size
        return packet.pos - before > MOST_FRAMING_BYTES
