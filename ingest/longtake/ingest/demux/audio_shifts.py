"""Finds and corrects a file's audio whose timestamps or place are far from its video's."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import av

from longtake.ingest.demux.file_reader import DemuxItem
from longtake.ingest.demux.packets import AudioPacket, MediaPacket, VideoPacket
from longtake.ingest.demux.timeline import FURTHEST_FROM_PICTURES as FAR
from longtake.ingest.demux.timeline import whole_wraps
from longtake.ingest.sources.container import RawPacket
from longtake.ingest.sources.tracks import SelectedTracks, Track
from longtake.ingest.sources.video_info import AudioShift

# Tracks that belong together start, end and are stored within about this many seconds.
_NEAR = 2.0
# An editor may delay sound by a while, but not by this much.
_LONGEST_DELAY = 600.0
# Formats in which a track is known only once its first packet has come.
_UNLISTED_SOUND = ("mpeg", "flv")


@dataclass
class _TrackSpan:
    """The range of one track's timestamps, in seconds."""

    first: float
    last: float
    low: float
    high: float
    first_beside: float | None
    """The timestamp of the video packet that is stored just before this track's first packet."""
    last_beside: float | None
    longest_step: float = 0

    def add(self, stamp: float, beside: float | None) -> None:
        self.longest_step = max(self.longest_step, stamp - self.last)
        self.last, self.last_beside = stamp, beside
        self.low, self.high = min(self.low, stamp), max(self.high, stamp)


def find_audio_shifts(reads: Iterable[DemuxItem]) -> dict[int, AudioShift]:
    """Return a shift for each audio track that needs one. A normal file is read only briefly."""
    pictures: _TrackSpan | None = None
    sounds: dict[int, _TrackSpan] = {}
    tracks, is_suspect = None, False
    for read in reads:
        if isinstance(read, SelectedTracks):
            if tracks and tracks.video is not read.video:
                break
            tracks = read
            is_suspect = is_suspect or _ends_far_apart(tracks)
        if not (tracks and isinstance(read, av.Packet)) or read.is_discard or read.pts is None:
            continue
        stamp, beside = float(read.pts * read.time_base), pictures.last if pictures else None
        new = _TrackSpan(stamp, stamp, stamp, stamp, beside, beside)
        if read.stream is tracks.video:
            (pictures := pictures or new).add(stamp, None)
        elif read.stream in tracks.sounds:
            sounds.setdefault(tracks.sounds.index(read.stream), new).add(stamp, beside)
        # A broadcast may announce a second track and never send it.
        awaited = [n for n, track in enumerate(tracks.sounds) if track.sample_rate or not n]
        awaited = awaited or [0] * (tracks.main.container.format.name in _UNLISTED_SOUND)
        if pictures and not is_suspect and all(place in sounds for place in awaited):
            stamps = [stamp for span in sounds.values() for stamp in (span.first, span.last)]
            leads = (stamp - pictures.first for stamp in [*stamps, pictures.last])
            if all(abs(lead - whole_wraps(lead)) <= FAR for lead in leads):
                return {}
            is_suspect = True
    if pictures is None:
        return {}
    return {place: move for place, span in sounds.items() if (move := _shift_for(span, pictures))}


def _ends_far_apart(tracks: SelectedTracks) -> bool:
    """Say whether the file's header states that an audio track ends long after the video."""
    end = _stated_end(tracks.video) if tracks.video else 0
    return bool(end) and any(_stated_end(track) > end + FAR for track in tracks.sounds)


def _stated_end(track: Track) -> float:
    hours, _, rest = track.metadata.get("DURATION", "").partition(":")
    minutes, _, seconds = rest.partition(":")
    if all(part.isdecimal() for part in (hours, minutes, seconds[:2])):  # Matroska's tag.
        return 3600 * float(hours) + 60 * float(minutes) + float(seconds[:2])
    return float(((track.start_time or 0) + (track.duration or 0)) * (track.time_base or 0))


def _shift_for(sound: _TrackSpan, pictures: _TrackSpan) -> AudioShift | None:
    first_beside, last_beside = (
        pictures.first if stamp is None else stamp
        for stamp in (sound.first_beside, sound.last_beside)
    )
    ahead = sound.first - first_beside
    keeps_step = abs(sound.last - last_beside - ahead) < _NEAR < last_beside - first_beside
    if keeps_step and abs(ahead) > FAR > pictures.longest_step:
        # The audio is interleaved with this video throughout, so only its clock is wrong.
        start = pictures.first if first_beside - pictures.first < _NEAR else first_beside
        return AudioShift(start - sound.first, False, pictures.high)
    late, length = sound.first - pictures.first, pictures.high - pictures.low
    misses_them = max(sound.low - pictures.high, pictures.low - sound.high) > FAR
    is_as_long = abs(sound.last - pictures.last - late) < _NEAR
    if abs(late) > FAR and (
        misses_them or (is_as_long and abs(late) > min(length / 2, _LONGEST_DELAY))
    ):
        return AudioShift(-late, True, pictures.high)
    ends = ((sound.first, first_beside), (sound.last, last_beside))
    is_apart = any(
        abs(min(max(stamp, pictures.low), pictures.high) - beside) > FAR for stamp, beside in ends
    )
    jumps_past_them = sound.longest_step > FAR and sound.high > pictures.high + FAR
    return AudioShift(0, True, pictures.high) if is_apart or jumps_past_them else None


def apply_shifts(
    items: Iterable[MediaPacket], moves: Mapping[int, AudioShift]
) -> Iterator[MediaPacket]:
    """Shift audio timestamps by `moves`, and undo any jump that lands past the video's end."""
    shifts = {place: move.seconds for place, move in moves.items()}
    ends: dict[int, float] = {}
    for item in items:
        if isinstance(item, AudioPacket) and item.track in moves and item.packet.pts is not None:
            packet, place, last = item.packet, item.track, moves[item.track].pictures_end
            stamp = _stamp(packet) + shifts[place]
            if (end := ends.get(place, stamp)) < last and stamp > last + FAR:
                shifts[place], stamp = shifts[place] + end - stamp, end
            packet.pts = packet.dts = round(stamp / packet.time_base)
            ends[place] = stamp + float((packet.duration or 0) * packet.time_base)
            item.is_moved = bool(shifts[place])
        yield item


def merge_audio_track(
    items: Iterable[MediaPacket], again: Iterable[MediaPacket], place: int
) -> Iterator[MediaPacket]:
    """Replace audio track `place` in `items` with its copy in `again`, interleaved by time."""
    sounds = (item for item in again if isinstance(item, AudioPacket) and item.track == place)
    waiting = next(sounds, None)
    for item in items:
        if isinstance(item, VideoPacket):
            while waiting and _stamp(waiting.packet) <= _stamp(item.packet):
                yield waiting
                waiting = next(sounds, None)
        if isinstance(item, VideoPacket) or item.track != place:
            yield item
    if waiting:
        yield waiting
        yield from sounds


def _stamp(packet: RawPacket) -> float:
    return float("-inf") if packet.pts is None else float(packet.pts * packet.time_base)
