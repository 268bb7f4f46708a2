"""Read the packets of a file's chosen tracks, through any change of tracks on the way."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Discard

from longtake.core.errors import BadMedia
from longtake.core.schema.base import Note
from longtake.core.text.stream_names import printable, read_failure
from longtake.ingest.demux.parts import (
    FilePart,
    FlvPart,
    MatroskaPart,
    MpegTsPart,
    PartStart,
    ProgramStreamPart,
    joined_matroska_at,
)
from longtake.ingest.sources.container import (
    SELF_CONTAINED,
    MediaFile,
    ProbeDepth,
    demux_packets,
    open_container,
    opening_tables,
    playlist_at,
    read_tables,
)
from longtake.ingest.sources.programmes import keep_only, select_programme
from longtake.ingest.sources.selection import SelectedTracks, choose_tracks
from longtake.ingest.sources.tracks import audio_tracks, choose_audio_track

# A demuxer that fails this often in a row is not going to find its place again.
MOST_READ_ERRORS = 100
_SKIP_BYTES = 1 << 20
_UNUSABLE_PICTURES = Note(
    kind="picture_track",
    text="some pictures are left out, since they are too large or their codec cannot be decoded",
)
_LATE_ALTERNATIVE = Note(
    kind="sound_track", text="another version of the sound, which begins on the way, is left out"
)

DemuxItem: TypeAlias = "SelectedTracks | av.Packet[Any] | None"
"""The tracks come first, and again when they change. None stands for what could not be read."""


@dataclass(frozen=True)
class ReadOptions:
    path: MediaFile
    track: int | None
    programme: int | None
    check_stop: Callable[[], None]


@contextmanager
def read_file(wanted: ReadOptions) -> Iterator[Iterator[DemuxItem]]:
    """Each packet's `stream` is a track whose header stays as it was at the track's start."""
    path, name = wanted.path, printable(wanted.path)
    with ExitStack() as stack:
        header = stack.enter_context(open_container(path, programme=wanted.programme))
        tables = opening_tables(header, path)
        taken = select_programme(header, tables, wanted.programme, name)
        if taken.programme:
            first = PartStart(0, taken.programme)
            parts = _PartsReader(wanted, [path], MpegTsPart, taken.notes, len(tables.listed) > 1)
        elif (segments := _joined_segments(path)) and (
            programmes := read_tables(segments[0]).programmes
        ):
            first, parts = PartStart(0, programmes[0]), _PartsReader(wanted, segments, MpegTsPart)
        elif "matroska" in header.format.name and joined_matroska_at(path):
            first, parts = PartStart(), _PartsReader(wanted, [path], MatroskaPart)
        elif kind := {"mpeg": ProgramStreamPart, "flv": FlvPart}.get(header.format.name):
            first, parts = PartStart(), _PartsReader(wanted, [path], kind)
        else:
            yield _whole(wanted, header, stack)
            return
        yield parts.read(first)


def _whole(wanted: ReadOptions, header: InputContainer, stack: ExitStack) -> Iterator[DemuxItem]:
    path, container = wanted.path, header
    tracks = choose_tracks(header, printable(path), wanted.track)
    if header.format.name in ("mpegts", "hls"):
        # Their demuxer rewrites its tracks as it goes, so the header is kept apart.
        container = stack.enter_context(open_container(path, ProbeDepth.BOTH_ENDS))
        if len(container.streams.video) > len(header.streams.video):
            container = stack.enter_context(open_container(path, ProbeDepth.RENUMBERED))
        tracks = replace(tracks, audio=tracks.audio or choose_audio_track(container, wanted.track))
    yield tracks
    yield from _packets(container, header, wanted)


def _joined_segments(path: MediaFile) -> list[MediaFile]:
    """Return the segments of a playlist whose tracks may change, if they are one run of bytes."""
    if not (playlist := playlist_at(path)):
        return []
    if "#EXT-X-STREAM-INF" in (text := playlist.text):
        if "TYPE=AUDIO" in text:
            return []
        variant = next(iter(playlist.files))
        folder, text = posixpath.dirname(variant), playlist.open_part(variant).read().decode()
    else:
        folder = ""
    if "#EXT-X-DISCONTINUITY\n" not in text or "BYTERANGE" in text:
        return []
    uris = (line for line in text.split("\n") if line and not line.startswith("#"))
    files = (playlist.file_named(posixpath.join(folder, uri)) for uri in uris)
    return [file for file in files if file and file.stat().st_size]


class _PartsReader:
    def __init__(
        self,
        wanted: ReadOptions,
        files: Sequence[MediaFile],
        kind: type[FilePart],
        notes: Sequence[Note] = (),
        is_multiplex: bool = False,
    ) -> None:
        self._wanted = wanted
        self._files = files
        self._kind = kind
        self._notes = notes
        self._is_multiplex = is_multiplex

    def read(self, first: PartStart) -> Iterator[DemuxItem]:
        start: PartStart | None = first
        while start:
            with closing(self._kind(self._files, start)) as part:
                if header := self._header(start):
                    yield from self._read_part(part, header)
                while part.read(_SKIP_BYTES):
                    self._wanted.check_stop()
            start = part.following

    def _read_part(self, part: FilePart, header: InputContainer) -> Iterator[DemuxItem]:
        """Sound that begins on the way has a demuxer of its own, which reads alongside."""
        tracks = self._tracks(header)
        if not (tracks.video or tracks.audio):
            return
        yield tracks
        known = set(map(part.identity, audio_tracks(header)))
        alongside: list[_LateAudioReader] = []
        for packet in self._demuxed(part, header):
            while part.additions:
                later = self._header(start := part.additions.popleft())
                if not later or known.issuperset(map(part.identity, audio_tracks(later))):
                    continue
                chosen = self._tracks(later)
                new = [each for each in chosen.sounds if part.identity(each) not in known]
                known.update(map(part.identity, new))
                if new and tracks.audio and isinstance(part, ProgramStreamPart):
                    new, chosen = [], replace(chosen, notes=[_LATE_ALTERNATIVE])
                sounds = [*tracks.sounds, *new]
                main = next(iter(sounds), None)
                tracks = replace(tracks, audio=main, other_audio=sounds[1:], notes=chosen.notes)
                yield tracks
                if new:
                    packets = self._demuxed(self._kind(self._files, start), later)
                    alongside.append(_LateAudioReader(start, packets, new))
            if packet is not None and packet.pos is not None:
                for each in alongside:
                    yield from each.until(_offset_of(packet.pos, part.start))
            yield packet
        for each in alongside:
            yield from each.until(part.following.offset if part.following else float("inf"))

    def _tracks(self, header: InputContainer) -> SelectedTracks:
        name, track, notes = printable(self._wanted.path), self._wanted.track, [*self._notes]
        try:
            tracks = choose_tracks(header, name, track)
        except BadMedia:
            for video in header.streams.video:
                video.discard = Discard.all
            tracks = choose_tracks(header, name, track)
            notes.append(_UNUSABLE_PICTURES)
        return replace(tracks, notes=[*notes, *tracks.notes])

    def _header(self, start: PartStart) -> InputContainer | None:
        """It is never closed, since its tracks are in use for as long as their packets are held."""
        with closing(self._kind(self._files, start)) as part:
            header = self._open(part)
        if header and start.programme and (self._is_multiplex or start.offset):
            keep_only(header, start.programme)
        return header

    def _demuxed(self, part: FilePart, header: InputContainer) -> "Iterator[av.Packet[Any] | None]":
        if container := self._open(part):
            with container:
                yield from _packets(container, header, self._wanted)

    def _open(self, part: FilePart) -> InputContainer | None:
        """Return None for a part that is too short to hold anything."""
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
            raise read_failure(self._wanted.path, error) from error


class _LateAudioReader:
    def __init__(
        self,
        start: PartStart,
        packets: "Iterator[av.Packet[Any] | None]",
        tracks: Sequence[av.AudioStream],
    ) -> None:
        self._start = start
        self._packets = (each for each in packets if each is not None and each.stream in tracks)
        self._next = next(self._packets, None)

    def until(self, offset: float) -> "Iterator[av.Packet[Any]]":
        """Yield the packets that are stored before this place in the file."""
        while self._next is not None and _offset_of(self._next.pos or 0, self._start) < offset:
            yield self._next
            self._next = next(self._packets, None)


def _offset_of(position: int, start: PartStart) -> int:
    return start.offset + position - len(start.prefix)


def _packets(
    container: InputContainer, header: InputContainer, wanted: ReadOptions
) -> "Iterator[av.Packet[Any] | None]":
    tracks = {(each.index, each.type): each for each in header.streams}
    errors = 0
    while errors < MOST_READ_ERRORS:
        try:
            for packet in demux_packets(container):
                wanted.check_stop()
                errors = 0
                packet.stream = tracks.get((packet.stream_index, packet.stream.type), packet.stream)
                yield packet
            return
        except av.FFmpegError:
            errors += 1
            yield None
        except OSError as error:
            raise read_failure(wanted.path, error) from error
