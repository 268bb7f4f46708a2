"""Inspects a file before it is recorded: its first frames, leading audio and start timecode."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import BinaryIO, cast

import av
from av.container import Container, InputContainer

from longtake.core.errors import BadMedia
from longtake.core.media.timecodes import frame_number, timecode_of
from longtake.ingest.demux.audio_shifts import find_audio_shifts
from longtake.ingest.demux.file_reader import DemuxItem, ReadOptions, read_file
from longtake.ingest.demux.packets import milliseconds
from longtake.ingest.sources.container import (
    MediaFile,
    RawPacket,
    has_discontinuous_clock,
    reading_file,
)
from longtake.ingest.sources.tracks import SelectedTracks
from longtake.ingest.sources.video_info import (
    SHORTEST_SOUND_ALONE_MS,
    AudioShift,
    VideoInfo,
    inspect_packets,
)

# Enough for the MOV index of a day of footage.
_MOST_INDEX_BYTES = 128_000_000
_MXF_HEADER_BYTES = 4_000_000
# A timecode track's description: flags, and then its time scale and the length of a frame.
_MOV_DESCRIPTION = re.compile(rb"stsd\0{7}.{5}tmcd.{16}(.{4})(.{4})", re.DOTALL)
# Matches MXF's timecode component, and captures its rounded frame rate.
_MXF_COMPONENT = re.compile(
    re.escape(bytes.fromhex("060e2b34025301010d01010101011400")) + rb".{0,200}?\x15\x02\0\x02(..)",
    re.DOTALL,
)
# Sound that starts earlier than this is on another clock.
LONGEST_LEAD_MS = 3_600_000
# A capture of a broadcast starts with up to this much sound because it waits for a keyframe.
LONGEST_WAIT_FOR_A_KEYFRAME_MS = 5000
# Longer than a broadcast's GOP. A track that starts earlier than this is on another clock.
LONGEST_UNSHOWN_SECONDS = 30
_TRACKS_MAY_BEGIN_LATE = ("mpegts", "mpeg", "flv")


def _timecode_at_frame_rate(
    timecode: str | None, rate: Fraction, container: Container, path: MediaFile
) -> str | None:
    """Convert a file's start timecode to the video's frame rate, which is often twice its own.

    PyAV does not expose the timecode track's own rate, so that is read from the file's header.
    """
    kind = container.format.name.partition(",")[0]
    if timecode is None or kind not in ("mov", "mxf"):
        return timecode
    with reading_file(path) as file:
        if kind == "mov":
            base = _mov_base(file)
        else:
            found = _MXF_COMPONENT.search(file.read(_MXF_HEADER_BYTES))
            base = int.from_bytes(found[1]) if found else 0
    frames = round(rate)
    if not (base and frames) or base == frames or (count := frame_number(timecode, base)) is None:
        return timecode
    return timecode_of(count * frames // base, frames, drops=";" in timecode)


def _mov_base(file: BinaryIO) -> int:
    while len(head := file.read(8)) == 8:
        size, used = int.from_bytes(head[:4]), 8
        if size == 1:
            size, used = int.from_bytes(file.read(8)), 16
        if head[4:] == b"moov":
            index = file.read(min(size or _MOST_INDEX_BYTES, _MOST_INDEX_BYTES))
            found = _MOV_DESCRIPTION.search(index)
            scale, length = map(int.from_bytes, found.groups()) if found else (0, 0)
            return round(scale / length) if length else 0
        if size < used:
            break
        file.seek(size - used, os.SEEK_CUR)
    return 0


def inspect_file(options: ReadOptions) -> VideoInfo | None:
    """Describe a file's video, or return None if it has only audio."""
    with read_file(options) as reads:
        opening = _FirstVideoSearch(reads)
        if not (found := opening.find_pictures(options)):
            return None
        tracks, video, info = found
        with read_file(options) as again:
            moves = find_audio_shifts(again)
        timecode = _timecode_at_frame_rate(info.timecode, info.rate, video.container, options.path)
        info = replace(info, audio_shifts=moves, timecode=timecode)
        if info.first_pts is None:
            return info
        first = float(info.first_pts * (video.time_base or 0))
        if has_discontinuous_clock(video.container) or opening.earlier:
            lead = 0 if 0 in moves else milliseconds(opening.sound_before(first))
            lead = lead if lead > LONGEST_WAIT_FOR_A_KEYFRAME_MS or opening.earlier else 0
        else:
            lead = _stated_lead(tracks, first, moves)
        is_moved = any(move.seconds for move in moves.values())
        return replace(info, lead=lead, unshown=0 if is_moved else _unshown(video, first, lead))


class _FirstVideoSearch:
    """Finds a file's first decodable video, and measures the main audio that comes before it."""

    def __init__(self, reads: Iterator[DemuxItem]) -> None:
        self._reads = reads
        self._tracks = cast(SelectedTracks | None, next(reads, None))
        self.earlier = 0.0
        """Seconds of audio that came before there was a video track."""
        self._sounds: list[tuple[float, float]] = []
        """The timestamp and duration of each main audio packet not yet counted in `earlier`."""

    def find_pictures(
        self, options: ReadOptions
    ) -> tuple[SelectedTracks, av.VideoStream, VideoInfo] | None:
        """Find and describe the first video track that decodes. In a broadcast it may be late."""
        refusal = None
        while tracks := self._tracks:
            packets = self._until_other_pictures(tracks)
            if video := tracks.video:
                try:
                    info = inspect_packets(video, packets, options.path, options.check_stop)
                except BadMedia as error:
                    refusal = error
                else:
                    return tracks, video, info
            if tracks.main.container.format.name not in _TRACKS_MAY_BEGIN_LATE:
                break
            for _ in packets:
                self.earlier += self._sounds.pop()[1] if self._sounds else 0
            self.earlier = self.sound_before(float("inf"))
            self._sounds.clear()
        if refusal:
            raise refusal
        return None

    def sound_before(self, stamp: float) -> float:
        return self.earlier + sum(length for at, length in self._sounds if at < stamp)

    def _until_other_pictures(self, tracks: SelectedTracks) -> Iterator[RawPacket]:
        self._tracks = None
        for read in self._reads:
            if isinstance(read, SelectedTracks):
                if read.video is not tracks.video:
                    self._tracks = read
                    return
                tracks = read
            elif read is not None:
                if read.stream is tracks.audio and read.pts is not None:
                    tick = read.time_base
                    start, length = read.pts * tick, (read.duration or 0) * tick
                    self._sounds.append((float(start), float(length)))
                yield read


def _stated_lead(tracks: SelectedTracks, first: float, moves: Mapping[int, AudioShift]) -> int:
    leads = (
        milliseconds(first - float(sound.start_time * (sound.time_base or 0)))
        for place, sound in enumerate(tracks.sounds)
        if sound.start_time is not None and not (place in moves and moves[place].seconds)
    )
    return max((n for n in leads if SHORTEST_SOUND_ALONE_MS <= n <= LONGEST_LEAD_MS), default=0)


def _unshown(video: av.VideoStream, first: float, lead: int) -> float:
    start = cast(InputContainer, video.container).start_time
    seconds = 0 if start is None else first - lead / 1000 - start / av.time_base
    return seconds if 0 < seconds <= LONGEST_UNSHOWN_SECONDS else 0
