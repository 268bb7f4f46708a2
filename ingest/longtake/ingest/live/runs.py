"""Splits a live source's packets into runs (stretches with no gap), and cuts each into clips."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from longtake.core.media.damage import DamageReport
from longtake.core.schema.clips import Clip
from longtake.core.telemetry.heartbeat import beat
from longtake.ingest.clips.cutter import ResumePoint, cut_clips
from longtake.ingest.clips.feed import PacketFeed
from longtake.ingest.demux.packets import MediaPacket
from longtake.ingest.demux.timeline import LONGEST_BROADCAST_STEP
from longtake.ingest.live.reader_thread import ReceivedPacket
from longtake.ingest.network.connection import SourceConnection, decode_time
from longtake.ingest.sources.container import RawPacket
from longtake.ingest.sources.video_info import inspect_packets
from longtake.ingest.subtitles.cue_buffer import with_notes

SHORTEST_BREAK_SECONDS = 1.0
_STEPS_IN_A_JUMP = 4
_CLIPS_TIMED = 3
_STALE_SECONDS = 0.5
# Cues that come before a run's first keyframe may still be showing then.
_EARLY_CUES = 8


class GapDetector:
    """Detects lost footage: a jump in timestamps that is not a clock reset or a held picture."""

    def __init__(self, connection: SourceConnection) -> None:
        self._connection = connection
        self._step = 0.0

    def begin_run(self, first: ReceivedPacket) -> None:
        self._before = first
        self._heard_until = decode_time(first.packet) or 0

    def advance(self, arrival: ReceivedPacket) -> bool:
        """Take the next packet, and return True if footage is missing just before it."""
        if arrival.packet.stream.type == "subtitle":
            return False
        stamp, earlier = decode_time(arrival.packet), decode_time(self._before.packet)
        if not arrival.is_main:
            if stamp is not None and stamp < self._heard_until + SHORTEST_BREAK_SECONDS:
                self._heard_until = max(stamp, self._heard_until)
            return False
        if stamp is not None and earlier is not None:
            jump, usual = stamp - earlier, self._usual
            is_jump = abs(jump) > max(SHORTEST_BREAK_SECONDS, usual)
            if is_jump and self._loses_footage(arrival, earlier, jump):
                self._step = self._step or abs(jump)  # The jump may be just a very low frame rate.
                return True
            self._step = abs(jump) or self._step
            self._heard_until = stamp if is_jump else max(stamp, self._heard_until)
        self._before = arrival
        return False

    def end_run(self) -> None:
        """Reset the last picture's duration if it is stretched over the gap, as it is in MP4."""
        last = self._before.packet
        if (last.duration or 0) * last.time_base > max(SHORTEST_BREAK_SECONDS, self._usual):
            last.duration = 0

    @property
    def _usual(self) -> float:
        return _STEPS_IN_A_JUMP * self._step

    def _loses_footage(self, arrival: ReceivedPacket, earlier: float, jump: float) -> bool:
        connection, packet, tracks = self._connection, arrival.packet, self._connection.tracks
        if not 0 < jump <= max(LONGEST_BROADCAST_STEP, connection.patience):
            has_paused = arrival.time - self._before.time > SHORTEST_BREAK_SECONDS
            # A playlist sends nothing between its segments, and marks its own discontinuities.
            return has_paused and not connection.aired
        if tracks.video and tracks.audio and tracks.audio.sample_rate:
            return self._heard_until < earlier + jump / 2
        # A still screen capture also sends nothing, and the frames after it must not be dropped.
        return connection.drops_packets or packet.is_keyframe or packet.is_corrupt


@dataclass(frozen=True)
class RunClip:
    """A clip whose times still count from the start of its run."""

    clip: Clip
    video: bytes
    aired: float
    """When the clip's start was broadcast, in seconds since the epoch."""
    run: object
    """A token that all the clips of one run share."""


class RunCutter:
    """Cuts one connection's packets into clips. Call `find_start` and then `cut` for each run."""

    def __init__(
        self, connection: SourceConnection, arrivals: Iterator[ReceivedPacket], name: str
    ) -> None:
        self.damage = DamageReport()
        self._connection = connection
        self._arrivals = arrivals
        self._gaps = GapDetector(connection)
        self._name = name
        self._opening: ReceivedPacket | None = None
        self._early_cues: deque[RawPacket] = deque(maxlen=_EARLY_CUES)
        self._arrived: dict[int, float] = {}

    def find_start(self, not_before: float = float("-inf")) -> float | None:
        """Skip to the next keyframe that can start a run, and return its timestamp."""
        opening, self._opening = self._opening, None
        for arrival in chain([opening] if opening else [], self._arrivals):
            packet = arrival.packet
            if packet.stream.type == "subtitle":
                self._early_cues.append(packet)
            elif arrival.is_main and packet.is_keyframe:
                stamp = float((packet.pts or 0) * packet.time_base)
                if stamp >= not_before:
                    self._opening = arrival
                    return stamp
        return None

    def cut(self, clip_seconds: float, aired: float | None, *, split: bool) -> Iterator[RunClip]:
        """Cut the run that `find_start` found, broadcast at `aired`. `split` ends it at a gap."""
        connection, packets = self._connection, self._packets(split=split)
        video = connection.tracks.video
        info, run = None, object()
        if video:
            opening: deque[RawPacket] = deque()
            info = inspect_packets(video, _copied_to(packets, opening), self._name, beat)
            packets = chain(_drained(opening), packets)
        feed = PacketFeed(chain([connection.tracks], packets), connection.tracks, info, beat)
        self.damage = feed.damage
        # Estimates of the run's wall-clock start, from each recent clip's least delayed packet.
        began = deque([float("inf")], _CLIPS_TIMED)

        def timed(items: Iterator[MediaPacket]) -> Iterator[MediaPacket]:
            for item in items:
                if (arrived := self._arrived.pop(id(item.packet), None)) is not None:
                    began[-1] = min(began[-1], arrived - item.time / 1000)
                yield item

        zero = stated = float("inf") if aired is None else aired
        feed.items = timed(feed.items)
        for clip, content in cut_clips(feed, clip_seconds, ResumePoint(), on_air=split):
            if began[-1] != float("inf"):
                zero = min(stated, *began)  # It cannot have been broadcast after it arrived.
                began.append(float("inf"))
            # After a pause, a publisher first sends the old frame that it had buffered.
            ends_cleanly = self._opening is None and (connection.aired or connection.has_ended())
            is_stale = split and not ends_cleanly and clip.end < _STALE_SECONDS
            # Sound that runs past a break in the pictures would come again after it.
            is_overrun = split and video and clip.is_sound_only and not connection.has_ended()
            if not (is_stale or is_overrun):
                noted = with_notes(clip, connection.later_notes())
                yield RunClip(noted, content, zero + clip.start, run)

    def _packets(self, *, split: bool) -> Iterator[RawPacket]:
        assert self._opening
        first, self._opening = self._opening, None
        self._gaps.begin_run(first)
        self._arrived.clear()
        yield from _drained(self._early_cues)
        for arrival in chain([first], self._arrivals):
            if split and self._gaps.advance(arrival):
                self._opening = arrival
                break
            if arrival.is_main:
                self._arrived[id(arrival.packet)] = arrival.time
            yield arrival.packet
        if split:
            self._gaps.end_run()


def _copied_to(packets: Iterator[RawPacket], queue: deque[RawPacket]) -> Iterator[RawPacket]:
    for packet in packets:
        queue.append(packet)
        yield packet


def _drained(queue: deque[RawPacket]) -> Iterator[RawPacket]:
    while queue:
        yield queue.popleft()
