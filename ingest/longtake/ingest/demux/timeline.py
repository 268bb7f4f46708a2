"""Turns a source's timestamps into a timeline that starts at 0 and never goes backwards.

A source is a series of runs: stretches with no reset or jump in their timestamps. Each run is
placed where the one before it ended, and audio is timed by the video around it. Times depend only
on the packets, never on clip edges.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from av.container import Container

from longtake.core.schema.base import Note
from longtake.ingest.demux import packets
from longtake.ingest.demux.bitstream import RandomAccess
from longtake.ingest.demux.packets import AudioPacket, MediaPacket, VideoPacket
from longtake.ingest.sources.container import has_discontinuous_clock
from longtake.ingest.sources.video_info import TimestampKind, VideoInfo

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
# In a broadcast format, a longer jump in timestamps is a clock reset. FFmpeg uses the same limit.
LONGEST_BROADCAST_STEP = 10.0
# In other formats, a jump of up to this long is a held frame, as in a screen recording.
LONGEST_HELD_FRAME = 3600.0
# Sound is stored close to its pictures, so it belongs to one of the last few runs.
RUNS_REMEMBERED = 4
# MPEG-TS marks up to two packets before a join of two files as corrupt, though they are whole.
PACKETS_BEFORE_A_JOIN = 2


def whole_wraps(seconds: float) -> float:
    return round(seconds / WRAP_SECONDS) * WRAP_SECONDS


class AudioClocks:
    """Converts audio timestamps to the timeline, shifting them as the video's were shifted."""

    def __init__(self, runs: Sequence[float], longest_step: float) -> None:
        self._runs = runs
        self._longest_step = longest_step
        self._clocks: dict[int, _TrackClock] = {}
        self._latest: _TrackClock | None = None

    def place(
        self, sound: AudioPacket, after: float | None = None, before: float | None = None
    ) -> bool:
        """Time an audio packet by the pictures stored around it. Return False to drop it."""
        if sound.packet.is_discard:
            return False
        if sound.track not in self._clocks:
            # With no pictures, a track starts on the clock of the one that is stored before it.
            runs = [self._latest.offset or 0] if self._latest and not self._runs else self._runs
            self._clocks[sound.track] = _TrackClock(runs, self._longest_step)
        self._latest = self._clocks[sound.track]
        return self._latest.place(sound, after, before)


class _TrackClock:
    """Times one audio track, whose clock resets come at other packets than the video's do."""

    def __init__(self, runs: Sequence[float], longest_step: float) -> None:
        self._runs = runs
        """For each recent run of video, the seconds that turn its timestamps into timeline time."""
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
        sound.time = packets.milliseconds(stamp + self.offset)
        sound.until = max(sound.time + 1, packets.milliseconds(self._next_stamp + self.offset))
        return sound.time >= 0

    def _offset_by_video(self, stamp: float, earlier: float, later: float) -> float:
        def distance(offset: float) -> float:
            return max(earlier - stamp - offset, stamp + offset - later, 0)

        # Audio may run far ahead, since a demuxer holds a picture back until the next one comes.
        keeps_up = stamp + (self.offset or 0) >= earlier - FURTHEST_FROM_PICTURES
        if self.offset is not None and keeps_up and self._follows(stamp, FURTHEST_FROM_PICTURES):
            return self.offset
        # MPEG-TS's clock wraps, but that of an MP4 rendition merged with it does not.
        runs = [run + whole_wraps(earlier - stamp - run) for run in self._runs]
        nearest = min([*runs, *self._own_offset], key=distance)
        if distance(nearest) > FURTHEST_FROM_PICTURES:
            # No known clock fits, so time it by its place in the file.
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


def place_audio_only(
    items: Iterable[MediaPacket], container: Container, longest_hole: float, tracks: int
) -> Iterator[AudioPacket]:
    """Time the packets of a source with no video, and yield all tracks in order of time.

    A packet is held until every track has passed it, or one is `FURTHEST_FROM_PICTURES` ahead.
    """
    clocks = AudioClocks((), _longest_step(container, longest_hole))
    sounds = (item for item in items if isinstance(item, AudioPacket) and clocks.place(item))
    waiting: list[tuple[int, int, AudioPacket]] = []
    reached = dict.fromkeys(range(tracks), 0)
    for number, sound in enumerate(sounds):
        heapq.heappush(waiting, (sound.time, number, sound))
        reached[sound.track] = sound.time
        settled = max(min(reached.values()), sound.time - FURTHEST_FROM_PICTURES * 1000)
        while waiting and waiting[0][0] <= settled:
            yield heapq.heappop(waiting)[2]
    yield from (sound for *_, sound in sorted(waiting))


def _longest_step(container: Container, longest_hole: float) -> float:
    broadcast = has_discontinuous_clock(container)
    return longest_hole + (LONGEST_BROADCAST_STEP if broadcast else LONGEST_HELD_FRAME)


class TimelineBuilder:
    """Gives times to the packets of a source that has video."""

    def __init__(self, container: Container, info: VideoInfo, longest_hole: float) -> None:
        """`longest_hole` is the seconds known to be missing. A jump that long is no reset."""
        self._info = info
        self._container = container
        self._tick = float(1 / info.rate)
        self._longest_step = _longest_step(container, longest_hole)
        # Matroska stores no decoding times, and FFmpeg's guesses go wrong after a reset.
        self._has_dts = "matroska" not in container.format.name
        self._offsets: deque[float] = deque(maxlen=RUNS_REMEMBERED)
        """For each recent run, the seconds that turn its timestamps into timeline time."""
        self._taken: deque[int] = deque(maxlen=2 * packets.REORDER_PACKETS)
        self._run_start = 0
        self._latest = -1
        self._highest_stamp = self._stamp = self._exact_end = 0.0
        self._decoded_at: float | None = None
        self._heard_until = 0.0
        """The latest audio timestamp that this run has reached without a jump, in seconds."""
        self._last_pts: int | None = None
        self._stuck = False
        self.end = info.lead

    def place(self, items: Iterable[MediaPacket]) -> Iterator[MediaPacket]:
        sounds = AudioClocks(self._offsets, self._longest_step)
        alone = AudioClocks((), self._longest_step)
        position = 0
        for item, coming in packets.with_lookahead(self._with_times(items)):
            if isinstance(item, VideoPacket):
                self._mark_entry_points(item, coming)
                position = item.time
                yield item
            elif self._info.lead and not position and item.header.container is not self._container:
                # This audio comes from before the file had a video track, and may be on any clock.
                if alone.place(item):
                    yield item
            elif self._offsets:
                following = coming[0].time / 1000 if coming else None
                if sounds.place(item, position / 1000, following):
                    yield item

    def _with_times(self, items: Iterable[MediaPacket]) -> Iterator[MediaPacket]:
        for item, coming in packets.with_lookahead(items):
            if isinstance(item, VideoPacket):
                self._assign_time(item, coming)
            elif item.packet.pts is not None:
                stamp = float(item.packet.pts * item.packet.time_base)
                reached = max(self._heard_until, self._highest_stamp)
                if reached < stamp < reached + LONGEST_BROADCAST_STEP:
                    self._heard_until = stamp
            yield item

    def _assign_time(self, picture: VideoPacket, coming: deque[VideoPacket]) -> None:
        packet, first = picture.packet, self._info.first_pts
        self._tick = float(packet.time_base or self._tick)
        opening = picture.number < packets.REORDER_PACKETS and len(self._offsets) <= 1
        early = first is not None and packet.pts is not None and packet.pts < first
        if packet.is_discard or (opening and early and not self._clock_went_back(picture)):
            picture.shown = False
            picture.time = picture.until = self.end
            return
        # Some files give no duration, and some a token millisecond.
        duration = (packet.duration or 0) * self._tick
        duration = duration if duration > 0.001 else float(1 / self._info.rate)
        was_stuck, self._stuck = self._stuck, self._is_stuck(picture, coming)
        self._last_pts = packet.pts
        if self._info.stamps is TimestampKind.ABSENT:
            stamp, was_stuck = self._stamp_by_count(), False
        elif packet.pts is None or self._stuck:
            stamp = self._stamp + duration
        else:
            stamp = packet.pts * self._tick
            picture.source_time = round(stamp, 6)
        overtaken = was_stuck and stamp <= self._highest_stamp
        if not self._offsets or overtaken or self._is_discontinuity(picture, stamp):
            self._start_run(stamp, coming)
        self._stamp, self._highest_stamp = stamp, max(stamp, self._highest_stamp)
        if packet.dts is not None and self._has_dts:
            self._decoded_at = packet.dts * self._tick
        exact = stamp + self._offsets[-1]
        picture.time = self._free_time(stamp, () if self._stuck else coming)
        self._taken.append(picture.time)
        picture.until = max(picture.time + 1, packets.milliseconds(exact + duration))
        if picture.after_unread_bytes and picture.time - self.end > duration * 1000:
            picture.damaged = True
        if picture.time > self._latest:
            self._latest, self.end = picture.time, picture.until
            self._exact_end = exact + duration

    def _stamp_by_count(self) -> float:
        if self._offsets:
            return self._exact_end - self._offsets[-1]
        return (self._info.first_pts or 0) * self._tick

    def _is_stuck(self, picture: VideoPacket, coming: deque[VideoPacket]) -> bool:
        """Say whether timestamps have stopped: a long series of pictures all have the same one."""
        pts = picture.packet.pts
        if pts is None or pts != self._last_pts:
            return False
        return self._stuck or all(later.packet.pts == pts for later in coming)

    def _free_time(self, stamp: float, coming: Iterable[VideoPacket]) -> int:
        """Return an unused millisecond for a picture, leaving room for those shown before it."""
        stamps = (p.packet.pts * self._tick for p in coming if p.packet.pts is not None)
        crowding = sorted(s for s in stamps if stamp - packets.REORDER_PACKETS / 1000 < s < stamp)
        time = self._run_start - 1
        for earlier in [*crowding, stamp]:
            time = max(time + 1, packets.milliseconds(earlier + self._offsets[-1]))
            while time in self._taken:
                time += 1
        return time

    def _clock_went_back(self, picture: VideoPacket) -> bool:
        dts, before = picture.packet.dts, self._decoded_at
        return dts is not None and before is not None and dts * self._tick < before

    def _is_discontinuity(self, picture: VideoPacket, stamp: float) -> bool:
        if self._info.stamps is TimestampKind.ABSENT:
            return False
        step = stamp - self._highest_stamp
        # If audio continues through a jump, the clock was not reset: a picture was held.
        if abs(step) > self._longest_step and not (
            step > 0 and abs(stamp - self._heard_until) < LONGEST_BROADCAST_STEP
        ):
            return True
        # Pictures are reordered, but never across a keyframe or before their turn to be decoded.
        return step < 0 and (picture.packet.is_keyframe or self._clock_went_back(picture))

    def _start_run(self, stamp: float, coming: deque[VideoPacket]) -> None:
        first = stamp
        if self._offsets:
            for picture in coming:
                pts = picture.packet.pts
                if picture.packet.is_keyframe or pts is None or pts * self._tick > stamp:
                    break
                if stamp - pts * self._tick < LONGEST_BROADCAST_STEP:
                    first = min(first, pts * self._tick)
        elif self._info.first_pts is not None:
            first = self._info.first_pts * self._tick
        self._run_start = self.end
        self._offsets.append(self.end / 1000 - first)
        self._highest_stamp, self._heard_until, self._decoded_at = stamp, stamp, None

    def _mark_entry_points(self, picture: VideoPacket, coming: deque[VideoPacket]) -> None:
        """Set the fields that depend on later pictures: `settled`, `damaged`, `entry`, `closed`."""
        picture.settled = min([picture.time, *(later.time for later in coming if later.shown)])
        if picture.packet.is_corrupt:
            joined = any(p.packet.is_keyframe for p in islice(coming, PACKETS_BEFORE_A_JOIN))
            picture.damaged |= not joined
        if not picture.shown or picture.damaged:
            return
        if self._info.stamps is TimestampKind.SHOWN:
            picture.entry = picture.access >= RandomAccess.RECOVERY
            is_first_shown = picture.settled == picture.time
            picture.closed = picture.access >= RandomAccess.INTRA and is_first_shown
        else:
            picture.entry = picture.closed = picture.access is RandomAccess.RESET
