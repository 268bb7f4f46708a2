"""Survey a whole file, which unlike a live source can be read more than once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import av
from av.container import InputContainer

from longtake.core.errors import BadMedia
from longtake.ingest.demux.audio_shifts import find_moves
from longtake.ingest.demux.file_reader import Read, Wanted, read_file
from longtake.ingest.demux.packets import milliseconds
from longtake.ingest.sources.container import MediaFile, is_broadcast
from longtake.ingest.sources.selection import Tracks
from longtake.ingest.sources.timecodes import at_frame_rate
from longtake.ingest.sources.video_info import SHORTEST_SOUND_ALONE_MS, Move, Survey, survey_packets

# Sound that starts earlier than this is on another clock.
LONGEST_LEAD_MS = 3_600_000
# A capture of a broadcast starts with up to this much sound because it waits for a keyframe.
LONGEST_WAIT_FOR_A_KEYFRAME_MS = 5000
# Longer than a broadcast's GOP. A track that starts earlier than this is on another clock.
LONGEST_UNSHOWN_SECONDS = 30
_TRACKS_MAY_BEGIN_LATE = ("mpegts", "mpeg", "flv")


def survey(
    path: MediaFile, track: int | None, check_stop: Callable[[], None], programme: int | None = None
) -> Survey | None:
    """Return None for a source that has no pictures."""
    wanted = Wanted(path, track, programme, check_stop)
    with read_file(wanted) as reads:
        opening = _Opening(reads)
        if not (found := opening.find_pictures(wanted)):
            return None
        tracks, video, surveyed = found
        with read_file(wanted) as again:
            moves = find_moves(again)
        surveyed = replace(
            surveyed,
            sound_moves=moves,
            timecode=at_frame_rate(surveyed.timecode, surveyed.rate, video.container, path),
        )
        if surveyed.first_pts is None:
            return surveyed
        first = float(surveyed.first_pts * (video.time_base or 0))
        if is_broadcast(video.container) or opening.earlier:
            lead = 0 if 0 in moves else milliseconds(opening.sound_before(first))
            lead = lead if lead > LONGEST_WAIT_FOR_A_KEYFRAME_MS or opening.earlier else 0
        else:
            lead = _stated_lead(tracks, first, moves)
        is_moved = any(move.seconds for move in moves.values())
        return replace(surveyed, lead=lead, unshown=0 if is_moved else _unshown(video, first, lead))


class _Opening:
    """Reads up to the first pictures, and keeps count of the main sound on the way."""

    def __init__(self, reads: Iterator[Read]) -> None:
        self._reads = reads
        self._tracks = cast(Tracks | None, next(reads, None))
        self.earlier = 0.0
        """Seconds of it that came before there was a video track."""
        self._sounds: list[tuple[float, float]] = []
        """The stamp and length of each packet since."""

    def find_pictures(self, wanted: Wanted) -> tuple[Tracks, av.VideoStream, Survey] | None:
        """A broadcast's pictures may begin late, or its first part may hold no whole one."""
        refusal = None
        while tracks := self._tracks:
            packets = self._until_other_pictures(tracks)
            if video := tracks.video:
                try:
                    surveyed = survey_packets(video, packets, wanted.path, wanted.check_stop)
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

    def _until_other_pictures(self, tracks: Tracks) -> "Iterator[av.Packet[Any]]":
        self._tracks = None
        for read in self._reads:
            if isinstance(read, Tracks):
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


def _stated_lead(tracks: Tracks, first: float, moves: Mapping[int, Move]) -> int:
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
