"""Converts HLS packed audio, whose time is in an ID3 tag (RFC 8216, 3.4), to MPEG-TS."""

import io
import re
from fractions import Fraction

import av

ID3_MARK = b"ID3"
_TIMESTAMP = re.compile(rb"com\.apple\.streaming\.transportStreamTimestamp\0(.{8})", re.DOTALL)
ID3_HEADER_BYTES = 10
_TICK = Fraction(1, 90_000)
_WRAP_TICKS = 2**33
_AS_STAMPED = {"mpegts_copyts": "1", "max_delay": "0", "mpegts_flags": "initial_discontinuity"}


class PackedAudio:
    """Remuxes consecutive packed-audio segments as MPEG-TS. Other segments are left unchanged."""

    def __init__(self) -> None:
        self._has_begun = False
        self._next_ticks: int | None = None

    def unpacked(self, segment: bytes) -> bytes:
        if self._has_begun and self._next_ticks is None:
            return segment
        self._has_begun = True
        tags_end = 0
        while length := id3_length(segment[tags_end : tags_end + ID3_HEADER_BYTES]):
            tags_end += length
        tags, sound = segment[:tags_end], segment[tags_end:]
        if stamp := _TIMESTAMP.search(tags):
            self._next_ticks = int.from_bytes(stamp[1]) % _WRAP_TICKS
        if self._next_ticks is None:
            return segment
        try:
            return self._as_transport(sound, self._next_ticks)
        except av.FFmpegError:
            return sound  # The demuxer will make of it what it can, and note the damage.

    def _as_transport(self, sound: bytes, start: int) -> bytes:
        made = io.BytesIO()
        with (
            av.open(io.BytesIO(sound), "r", _format_of(sound), metadata_errors="replace") as source,
            av.open(made, "w", "mpegts", container_options=_AS_STAMPED) as output,
        ):
            track = output.add_stream_from_template(source.streams.audio[0], opaque=True)
            played = Fraction(0)
            for packet in (packet for packet in source.demux() if packet.size):
                seconds = (packet.duration or 0) * packet.time_base
                packet.stream, packet.time_base = track, _TICK
                packet.pts = packet.dts = start + round(played / _TICK)
                packet.duration = round(seconds / _TICK)
                output.mux(packet)
                played += seconds
        self._next_ticks = start + round(played / _TICK)
        return made.getvalue()


def id3_length(data: bytes) -> int:
    """Return the length of the ID3 tag that `data` starts with, or 0."""
    if not data.startswith(ID3_MARK) or len(data) < ID3_HEADER_BYTES:
        return 0
    size = sum(byte << 7 * place for place, byte in enumerate(reversed(data[6:10])))
    has_footer = data[5] & 0x10
    return size + ID3_HEADER_BYTES * (2 if has_footer else 1)


def _format_of(sound: bytes) -> str:
    """Return the name of FFmpeg's demuxer for this audio, as a segment is too short to probe."""
    if sound.startswith(b"\x0b\x77"):
        return "ac3"  # This demuxer reads E-AC-3 too.
    return "aac" if int.from_bytes(sound[:2]) & 0xFFF6 == 0xFFF0 else "mp3"
