"""Video and audio packets, with their formats and times. Times are timeline milliseconds."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import av

from longtake.ingest.demux.bitstream import DecoderSetup, RandomAccess
from longtake.ingest.sources.tracks import codec_of

_SELF_DESCRIBING = {"aac", "aac_latm", "ac3", "eac3", "mp1", "mp2", "mp3"}
_HEADER_BYTES = 7
_MPEG_LAYERS = {1: "mp3", 2: "mp2", 3: "mp1"}
_LAST_AC3_VERSION = 10
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_AAC_BLOCK_SAMPLES = 1024
MILLISECOND = Fraction(1, 1000)
# H.264 and HEVC hold back at most 16 frames, which may come as 32 fields.
REORDER_PACKETS = 32
# Half of `REORDER_PACKETS` is enough if they span this long, which lowers a live source's delay.
_REORDER_SECONDS = 0.6


@dataclass(frozen=True)
class AudioFormat:
    codec: str
    extradata: bytes = b""
    setup: tuple[int, ...] = ()
    """The bits of each packet's header that give its sample rate, channels and framing."""


def stated_format(track: av.AudioStream) -> AudioFormat:
    return AudioFormat(codec_of(track), track.codec_context.extradata or b"")


class AudioFormatParser:
    """Finds the format of each packet of one audio track. Give it the packets in order."""

    def __init__(self, track: av.AudioStream) -> None:
        self._current = stated_format(track)
        self._in_band = self._current.codec in _SELF_DESCRIBING and not self._current.extradata

    def is_padding(self, packet: "av.Packet[av.AudioStream]") -> bool:
        """Say whether a packet is only stray bytes, as tag editors leave at an MP3's end."""
        return self._in_band and packet.size <= _HEADER_BYTES

    def parse(self, packet: "av.Packet[av.AudioStream]") -> AudioFormat | None:
        """Return a packet's format, or None for AAC that lost its header, which a muxer refuses."""
        if packet.has_sidedata("new_extradata"):
            extradata = bytes(packet.get_sidedata("new_extradata"))
            self._current, self._in_band = AudioFormat(self._current.codec, extradata), False
        if not self._in_band:
            return self._current
        header = bytes(memoryview(packet)[:_HEADER_BYTES])
        if not (found := _format_in(header)):
            return None if self._current.codec == "aac" else self._current
        if found.codec == "aac":
            _retime(packet, header)
        self._current = found
        return found


def _format_in(header: bytes) -> AudioFormat | None:
    if header[0] == 0xFF and header[1] & 0xF6 == 0xF0:
        length = int.from_bytes(header[3:6]) >> 5 & 0x1FFF
        setup = (header[1] & 1, header[2] & 0xFD, header[3] >> 6, header[6] & 3)
        return AudioFormat("aac", setup=setup) if length > _HEADER_BYTES else None
    if header[0] == 0xFF and header[1] >= 0xE0 and (layer := header[1] >> 1 & 3):
        is_mono = header[3] >> 6 == 3
        return AudioFormat(_MPEG_LAYERS[layer], setup=(header[1] & 0x18, header[2] & 0x0C, is_mono))
    if header.startswith(b"\x0b\x77"):
        if header[5] >> 3 <= _LAST_AC3_VERSION:
            return AudioFormat("ac3", setup=(header[4] >> 6, header[6] >> 5))
        return AudioFormat("eac3", setup=(header[4] & 0xCF,))
    return AudioFormat("aac_latm") if header[0] == 0x56 and header[1] >= 0xE0 else None


def _retime(packet: "av.Packet[av.AudioStream]", header: bytes) -> None:
    """Correct an AAC packet's duration, which FFmpeg takes from the first sample rate it saw."""
    if (rate := header[2] >> 2 & 15) >= len(_ADTS_RATES):
        return
    samples = _AAC_BLOCK_SAMPLES * ((header[6] & 3) + 1)
    duration = round(samples / _ADTS_RATES[rate] / packet.time_base)
    if abs(duration - (packet.duration or 0)) > 1:
        packet.duration = duration
        # A packet with no file position had its timestamp computed by FFmpeg, from the wrong rate.
        if packet.pos is None:
            packet.pts = None


@dataclass(slots=True, weakref_slot=True, eq=False)
class VideoPacket:
    """One coded picture. `Unpacker` makes it, and `TimelineBuilder` fills in its times."""

    packet: "av.Packet[av.VideoStream]"
    number: int
    """The packet's position in decoding order, counted from 0."""
    access: RandomAccess
    setup: DecoderSetup
    damaged: bool
    after_unread_bytes: bool
    """The demuxer skipped bytes just before this packet. If time is missing too, it is damage."""
    shown: bool = True
    """False for a picture that is only there to decode others, as outside an edit list."""
    time: int = 0
    until: int = 0
    """When the picture would end by its own duration, in timeline milliseconds."""
    settled: int = 0
    """The earliest time at which this picture or any later packet is shown."""
    source_time: float | None = None
    entry: bool = False
    """True if decoding can start at this packet, and gives every picture from `time` on."""
    closed: bool = False
    """True if this packet starts a closed GOP, so that a copied clip can start here."""


@dataclass(slots=True, eq=False)
class AudioPacket:
    packet: "av.Packet[av.AudioStream]"
    track: int
    """The position of the packet's track among the recorded audio tracks. The main one is 0."""
    header: av.AudioStream
    format: AudioFormat | None
    """The packet's codec and setup, or None if it is too damaged to tell."""
    damaged: bool = False
    """Data was lost just before this packet. With video, the next picture is marked instead."""
    is_moved: bool = False
    """True if the packet's timestamp was far from the video's, and was replaced."""
    time: int = 0
    until: int = 0


MediaPacket = VideoPacket | AudioPacket


def milliseconds(seconds: float) -> int:
    # Rounding twice keeps float noise from deciding half-millisecond ties, common at 29.97 fps.
    return int((round(seconds * 1_000_000) + 500) // 1000)


def with_lookahead(
    items: Iterable[MediaPacket],
) -> Iterator[tuple[MediaPacket, deque[VideoPacket]]]:
    """Yield each packet with the video packets that follow it, enough to cover reordering."""
    waiting: deque[MediaPacket] = deque()
    coming: deque[VideoPacket] = deque()

    def release() -> tuple[MediaPacket, deque[VideoPacket]]:
        item = waiting.popleft()
        if isinstance(item, VideoPacket):
            coming.popleft()
        return item, coming

    for item in items:
        waiting.append(item)
        if isinstance(item, VideoPacket):
            coming.append(item)
            while _sees_far_enough(coming):
                yield release()
    while waiting:
        yield release()


def _sees_far_enough(coming: deque[VideoPacket]) -> bool:
    if len(coming) <= REORDER_PACKETS // 2:
        return False
    first, last = coming[0].packet, coming[-1].packet
    if len(coming) > REORDER_PACKETS or first.pts is None or last.pts is None:
        return len(coming) > REORDER_PACKETS
    return (last.pts - first.pts) * (first.time_base or 0) >= _REORDER_SECONDS
