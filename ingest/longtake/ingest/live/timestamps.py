"""Repairs the timestamps that FFmpeg gives to RTSP and RTMP packets, track by track."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import av

_LONGEST_WOBBLE_SECONDS = 1.0


@dataclass
class _TrackTiming:
    ticks: int
    arrived: float
    step: int = 1
    shift: int = 0


def smooth_timestamps(
    packets: "Iterator[av.Packet[Any]]", now: Callable[[], float] = time.monotonic
) -> "Iterator[av.Packet[Any]]":
    """Remove jumps during which no real time passed, as at RTSP's first sender report."""
    tracks: dict[int, _TrackTiming] = {}
    for packet in _stamped(packets):
        if packet.pts is not None:
            ticks, arrived = packet.pts if packet.dts is None else packet.dts, now()
            track = tracks.setdefault(packet.stream_index, _TrackTiming(ticks, arrived))
            step, waited = ticks - track.ticks, arrived - track.arrived
            if (
                -_LONGEST_WOBBLE_SECONDS
                < step * packet.time_base
                < waited + _LONGEST_WOBBLE_SECONDS
            ):
                track.step = step if step > 0 else track.step
            else:
                track.shift += track.step - step
            track.ticks, track.arrived = ticks, arrived
            packet.pts += track.shift
            packet.dts = None if packet.dts is None else ticks + track.shift
        yield packet


def _stamped(packets: "Iterator[av.Packet[Any]]") -> "Iterator[av.Packet[Any]]":
    """Give RTSP's first picture, which has no timestamp, one just before the second's."""
    held = None
    for packet in packets:
        if packet.stream.type != "video":
            yield packet
        elif packet.pts is None:
            held = packet if packet.is_keyframe else None
        else:
            if held is not None:
                earliest = packet.pts if packet.dts is None else packet.dts
                held.pts = held.dts = earliest - (packet.duration or 1)
                yield held
            yield packet
            yield from packets
