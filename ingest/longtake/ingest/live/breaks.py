"""Tells footage that is missing from a feed from a new clock, and from a picture that is held."""

from longtake.ingest.demux.timeline import LONGEST_BROADCAST_STEP
from longtake.ingest.live.reader_thread import Arrival
from longtake.ingest.network.connection import Link, stamp_of

SHORTEST_BREAK_SECONDS = 1.0
_STEPS_IN_A_JUMP = 4


class Breaks:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._step = 0.0

    def begin_run(self, first: Arrival) -> None:
        self._before = first
        self._heard_until = stamp_of(first.packet) or 0

    def comes_before(self, arrival: Arrival) -> bool:
        """Call this with each arrival, in order."""
        if arrival.packet.stream.type == "subtitle":
            return False
        stamp, earlier = stamp_of(arrival.packet), stamp_of(self._before.packet)
        if not arrival.is_main:
            if stamp is not None and stamp < self._heard_until + SHORTEST_BREAK_SECONDS:
                self._heard_until = max(stamp, self._heard_until)
            return False
        if stamp is not None and earlier is not None:
            jump, usual = stamp - earlier, self._usual
            is_jump = abs(jump) > max(SHORTEST_BREAK_SECONDS, usual)
            if is_jump and self._loses_footage(arrival, earlier, jump):
                self._step = self._step or abs(jump)  # It may only be a very low rate.
                return True
            self._step = abs(jump) or self._step
            self._heard_until = stamp if is_jump else max(stamp, self._heard_until)
        self._before = arrival
        return False

    def end_run(self) -> None:
        """MP4 stretches the last picture over a break."""
        last = self._before.packet
        if (last.duration or 0) * last.time_base > max(SHORTEST_BREAK_SECONDS, self._usual):
            last.duration = 0

    @property
    def _usual(self) -> float:
        return _STEPS_IN_A_JUMP * self._step

    def _loses_footage(self, arrival: Arrival, earlier: float, jump: float) -> bool:
        link, packet = self._link, arrival.packet
        if not 0 < jump <= max(LONGEST_BROADCAST_STEP, link.patience):
            # A playlist is silent between its segments, and marks its own breaks.
            return not link.aired and arrival.time - self._before.time > SHORTEST_BREAK_SECONDS
        if link.video and link.audio and link.audio.sample_rate:
            return self._heard_until < earlier + jump / 2
        # A screen that stands still sends nothing either. Its next frames must not be dropped.
        return link.drops_packets or packet.is_keyframe or packet.is_corrupt
