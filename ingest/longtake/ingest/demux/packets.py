"""Video and audio packets with their place on the timeline. Times are in milliseconds."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import av

from longtake.ingest.demux.audio_formats import AudioFormat
from longtake.ingest.demux.bitstream import DecoderSetup, RandomAccess

MILLISECOND = Fraction(1, 1000)
# H.264 and HEVC hold back at most 16 frames, which may come as 32 fields.
REORDER_PACKETS = 32
# Half as many are enough if they span this long, which lowers the delay of a live source.
_REORDER_SECONDS = 0.6


@dataclass(slots=True, weakref_slot=True, eq=False)
class VideoPacket:
    """One coded picture. `Unpacker` makes it, and `TimelineBuilder` fills in its times."""

    packet: "av.Packet[av.VideoStream]"
    number: int
    """Its place in decoding order."""
    access: RandomAccess
    setup: DecoderSetup
    damaged: bool
    after_unread_bytes: bool
    """The demuxer passed over part of the file. With a hole in time too, that is damage."""
    shown: bool = True
    """False for a picture that is only there to decode others, as outside an edit list."""
    time: int = 0
    until: int = 0
    """When it would end, if no picture followed."""
    settled: int = 0
    """Neither it nor any later packet is shown before this time."""
    source_time: float | None = None
    entry: bool = False
    """Decoding from here gives every picture from `time` on."""
    closed: bool = False
    """An entry that also divides the packets cleanly, so that a copied clip can start here."""


@dataclass(slots=True, eq=False)
class AudioPacket:
    """One packet of coded audio, with its track and its time."""

    packet: "av.Packet[av.AudioStream]"
    track: int
    """Its track's position among the recorded audio tracks. The main one is 0."""
    header: av.AudioStream
    format: AudioFormat | None
    """None if the packet is too damaged to tell."""
    damaged: bool = False
    """Something was lost before it, in a source where no picture can say so."""
    is_moved: bool = False
    """Its timestamp was far from the video's, and was replaced."""
    time: int = 0
    until: int = 0


def milliseconds(seconds: float) -> int:
    # Rounding twice keeps float noise from deciding a tie, as every 15th frame at 29.97 is.
    return int((round(seconds * 1_000_000) + 500) // 1000)


def with_lookahead(
    items: Iterable[VideoPacket | AudioPacket],
) -> Iterator[tuple[VideoPacket | AudioPacket, deque[VideoPacket]]]:
    """Yield each packet with the video packets that follow it, enough to cover reordering."""
    waiting: deque[VideoPacket | AudioPacket] = deque()
    coming: deque[VideoPacket] = deque()

    def release() -> tuple[VideoPacket | AudioPacket, deque[VideoPacket]]:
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
