"""Survey a whole file, which unlike a live source can be read more than once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import av
from av.container import InputContainer

from longtake.core.errors import BadMedia
from longtake.ingest.demux.audio_shifts import find_audio_shifts
from longtake.ingest.demux.file_reader import DemuxItem, ReadOptions, read_file
from longtake.ingest.demux.packets import milliseconds
from longtake.ingest.sources.container import MediaFile, has_discontinuous_clock
from longtake.ingest.sources.selection import SelectedTracks
from longtake.ingest.sources.timecodes import at_frame_rate
from longtake.ingest.sources.video_info import (
    SHORTEST_SOUND_ALONE_MS,
    AudioShift,
    VideoInfo,
    inspect_packets,
)

# Sound that starts earlier than this is on another clock.
LONGEST_LEAD_MS = 3_600_000
# A capture of a broadcast starts with up to this much sound because it waits for a keyframe.
LONGEST_WAIT_FOR_A_KEYFRAME_MS = 5000
# Longer than a broadcast's GOP. A track that starts earlier than this is on another clock.
LONGEST_UNSHOWN_SECONDS = 30
_TRACKS_MAY_BEGIN_LATE = ("mpegts", "mpeg", "flv")


def inspect_file(
    path: MediaFile, track: int | None, check_stop: Callable[[], None], programme: int | None = None
) -> VideoInfo | None:
    """Return None for a source that has no pictures."""
    wanted = ReadOptions(path, track, programme, check_stop)
    with read_file(wanted) as reads:
        opening = _FirstVideoSearch(reads)
        if not (found := opening.find_pictures(wanted)):
            return None
        tracks, video, surveyed = found
        with read_file(wanted) as again:
            moves = find_audio_shifts(again)
        surveyed = replace(
            surveyed,
            sound_moves=moves,
            timecode=at_frame_rate(surveyed.timecode, surveyed.rate, video.container, path),
        )
        if surveyed.first_pts is None:
            return surveyed
        first = float(surveyed.first_pts * (video.time_base or 0))
        if has_discontinuous_clock(video.container) or opening.earlier:
            lead = 0 if 0 in moves else milliseconds(opening.sound_before(first))
            lead = lead if lead > LONGEST_WAIT_FOR_A_KEYFRAME_MS or opening.earlier else 0
        else:
            lead = _stated_lead(tracks, first, moves)
        is_moved = any(move.seconds for move in moves.values())
        return replace(surveyed, lead=lead, unshown=0 if is_moved else _unshown(video, first, lead))


class _FirstVideoSearch:
    """Reads up to the first pictures, and keeps count of the main sound on the way."""

    def __init__(self, reads: Iterator[DemuxItem]) -> None:
        self._reads = reads
        self._tracks = cast(SelectedTracks | None, next(reads, None))
        self.earlier = 0.0
        """Seconds of it that came before there was a video track."""
        self._sounds: list[tuple[float, float]] = []
        """The stamp and length of each packet since."""

    def find_pictures(
        self, wanted: ReadOptions
    ) -> tuple[SelectedTracks, av.VideoStream, VideoInfo] | None:
        """A broadcast's pictures may begin late, or its first part may hold no whole one."""
        refusal = None
        while tracks := self._tracks:
            packets = self._until_other_pictures(tracks)
            if video := tracks.video:
                try:
                    surveyed = inspect_packets(video, packets, wanted.path, wanted.check_stop)
                except BadMedia as error:
                    refusal = error
                else:
                    return tracks, video, surveyed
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

    def _until_other_pictures(self, tracks: SelectedTracks) -> "Iterator[av.Packet[Any]]":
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
                    self._sounds.append(
                        (float(read.pts * tick), float((read.duration or 0) * tick))
                    )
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
