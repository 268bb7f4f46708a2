"""Holds in memory the stretch of a source that is being cut."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import starmap

from longtake.ingest.demux.packets import AudioPacket, MediaPacket, VideoPacket
from longtake.ingest.demux.timeline import FURTHEST_FROM_PICTURES

# Muxers store sound up to about a second away from its pictures.
SOUND_LAG_MS = 2000
# The longest wait for audio that lags but keeps coming. Audio any later is on another clock.
LONGEST_SOUND_LAG_MS = round(FURTHEST_FROM_PICTURES * 1000) + SOUND_LAG_MS


class PacketBuffer:
    """Reads a source's packets on demand, and keeps them until the cutter drops them."""

    def __init__(self, items: Iterator[MediaPacket], sound_tracks: Iterable[int]) -> None:
        """`sound_tracks` are the audio tracks to wait for, even before their first packet."""
        self._items = items
        self._complete_until = -1
        self._forgotten_before = 0
        self._latest = -1
        self._until = 0
        self._heard = dict.fromkeys(sound_tracks, (-1, 0))
        """For each audio track, its latest packet's time and how far the video was read then."""
        self.pictures: deque[VideoPacket] = deque()
        """The buffered video packets, in decoding order, with none missing among them."""
        self.sounds: list[AudioPacket] = []
        self.keyframe: VideoPacket | None = None
        """The latest keyframe that has been dropped from the buffer."""
        self.end: int | None = None
        """When the last picture ends, once the source has run out."""

    def read_until(self, time: int) -> None:
        """Read packets until every picture that is shown up to `time` has been read."""
        while self._complete_until < time and self._read():
            pass

    def sounds_between(self, start: int, end: int) -> list[AudioPacket]:
        """Return a range's audio packets, after reading ahead for any that are stored late."""

        def is_awaited(reached: int, came_at: int) -> bool:
            return reached < end and self._complete_until < max(end, came_at) + SOUND_LAG_MS

        while self._complete_until < end + LONGEST_SOUND_LAG_MS:
            if not (any(starmap(is_awaited, self._heard.values())) and self._read()):
                break
        return sorted((s for s in self.sounds if start <= s.time < end), key=lambda s: s.time)

    def horizon(self, time: int) -> int:
        """Return the first picture time from `time` on with none missing before it, or the end."""
        self.read_until(time)
        in_order = (p.time for p in self.pictures if p.shown and time <= p.time == p.settled)
        return next(in_order, self._until)

    def picture(self, number: int) -> VideoPacket | None:
        while not self.pictures or self.pictures[-1].number < number:
            if not self._read():
                return None
        return self.pictures[number - self.pictures[0].number]

    def shown_at(self, time: int) -> VideoPacket | None:
        self.read_until(time)
        return next((p for p in self.pictures if p.shown and p.time == time), None)

    def forget_pictures(self, *, before: int, number: int) -> None:
        """Drop the oldest video packets that are shown before `before` and precede `number`."""
        while self.pictures and (first := self.pictures[0]).number < number:
            if first.shown and first.time >= before:
                break
            if first.packet.is_keyframe:
                self.keyframe = first
            self.pictures.popleft()

    def forget_sounds(self, *, before: int) -> None:
        self._forgotten_before = before
        self.sounds = [sound for sound in self.sounds if sound.time >= before]

    def skip_to(self, number: int) -> None:
        while (not self.pictures or self.pictures[-1].number < number) and self._read():
            if self.pictures and self.pictures[0].number < number:
                self.pictures.popleft()

    def _read(self) -> bool:
        item = next(self._items, None)
        if item is None:
            self.end = self._until
        elif isinstance(item, AudioPacket):
            self._heard[item.track] = item.time, self._complete_until
            if item.time >= self._forgotten_before:
                self.sounds.append(item)
        else:
            self.pictures.append(item)
            if item.shown and item.time == item.settled:
                self._complete_until = item.time
            if item.shown and item.time > self._latest:
                self._latest, self._until = item.time, item.until
        return item is not None
