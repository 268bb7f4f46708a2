"""Gives audio packets timeline times: by the video around them, or by the audio before them."""

from collections.abc import Sequence

from longtake.core.schema.base import Note
from longtake.ingest.demux.packets import AudioPacket, milliseconds

# Matroska rounds timestamps, so a smaller step back is no reset.
SOUND_JITTER = 0.05
# Sound is stored close to its pictures. Further off than this, it is on another clock.
FURTHEST_FROM_PICTURES = 10.0
WRAP_SECONDS = 2**33 / 90_000

AUDIO_MOVED = Note(
    kind="clock",
    text="the sound's clock is far from the pictures', so the sound was moved, and may be out of "
    "step with them",
)


def whole_wraps(seconds: float) -> float:
    return round(seconds / WRAP_SECONDS) * WRAP_SECONDS


class AudioClocks:
    """Times the audio of all tracks. `runs` holds the offsets of the latest runs of video."""

    def __init__(self, runs: Sequence[float], longest_step: float) -> None:
        self._runs = runs
        self._longest_step = longest_step
        self._clocks: dict[int, _TrackClock] = {}
        self._latest: _TrackClock | None = None

    def place(
        self, sound: AudioPacket, after: float | None = None, before: float | None = None
    ) -> bool:
        """Time a packet from the video times before and after it. Return False to drop it."""
        if sound.packet.is_discard:
            return False
        if sound.track not in self._clocks:
            # With no pictures, a track starts on the clock of the one that is stored before it.
            runs = [self._latest.offset or 0] if self._latest and not self._runs else self._runs
            self._clocks[sound.track] = _TrackClock(runs, self._longest_step)
        self._latest = self._clocks[sound.track]
        return self._latest.place(sound, after, before)


class _TrackClock:
    """Times one audio track, which meets each clock reset at another place than the video."""

    def __init__(self, runs: Sequence[float], longest_step: float) -> None:
        self._runs = runs
        """Seconds to add to the source's clock, for the latest runs of pictures."""
        self._longest_step = longest_step
        self.offset: float | None = None
        self._own_offset: list[float] = []
        self._stamp = self._next_stamp = 0.0

    def place(self, sound: AudioPacket, after: float | None, before: float | None) -> bool:
        packet = sound.packet
        tick = float(packet.time_base)
        stamp = self._next_stamp if packet.pts is None else packet.pts * tick
        if after is None or before is None:
            self.offset = self._offset_without_video(stamp, after)
        else:
            self.offset = self._offset_by_video(stamp, after, max(after, before))
        self._stamp, self._next_stamp = stamp, stamp + (packet.duration or 0) * tick
        sound.is_moved |= self.offset in self._own_offset and self.offset not in self._runs
        sound.time = milliseconds(stamp + self.offset)
        sound.until = max(sound.time + 1, milliseconds(self._next_stamp + self.offset))
        return sound.time >= 0

    def _offset_by_video(self, stamp: float, earlier: float, later: float) -> float:
        def distance(offset: float) -> float:
            return max(earlier - stamp - offset, stamp + offset - later, 0)

        # It may run far ahead, since a demuxer holds a picture back until the next one comes.
        keeps_up = stamp + (self.offset or 0) >= earlier - FURTHEST_FROM_PICTURES
        if self.offset is not None and keeps_up and self._follows(stamp, FURTHEST_FROM_PICTURES):
            return self.offset
        # MPEG-TS's clock wraps, and that of MP4 beside it does not.
        runs = [run + whole_wraps(earlier - stamp - run) for run in self._runs]
        nearest = min([*runs, *self._own_offset], key=distance)
        if distance(nearest) > FURTHEST_FROM_PICTURES:
            # Its place in the file is then all that says when it plays.
            reached = 0 if self.offset is None else self._next_stamp + self.offset
            self._own_offset = [nearest := max(earlier, reached) - stamp]
        return nearest

    def _offset_without_video(self, stamp: float, last_picture: float | None) -> float:
        if self.offset is None:
            offset = self._runs[-1] if self._runs else -stamp
            if last_picture is not None and stamp + offset > last_picture + FURTHEST_FROM_PICTURES:
                self._own_offset = [offset := last_picture - stamp]
            return offset
        if self._follows(stamp, self._longest_step):
            return self.offset
        return self._next_stamp + self.offset - stamp

    def _follows(self, stamp: float, longest_step: float) -> bool:
        return self._stamp - SOUND_JITTER <= stamp <= self._next_stamp + longest_step
