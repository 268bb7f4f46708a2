"""Encodes the H.264 and AAC tracks of an MP4 that any player can play."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, pairwise
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from longtake.core.media.rendering import BT709, Size
from longtake.core.media.sound import Samples

AAC_FRAME_SAMPLES = 1024
DEFAULT_SAMPLE_RATE = 48_000
_BITS_PER_CHANNEL = 96_000


def add_h264(
    output: OutputContainer, size: Size, rate: Fraction, tick: Fraction, options: dict[str, str]
) -> av.VideoStream:
    """Add an H.264 track to an output file, set up for the frames of a `FrameRenderer`."""
    # With no B-frames, decoding and display times are equal, so the MP4 needs no edit list.
    track = output.add_stream("libx264", rate, {"bf": "0", **options}, time_base=tick)
    track.width, track.height = size
    context = track.codec_context
    context.color_range = ColorRange.MPEG
    context.colorspace = context.color_primaries = context.color_trc = BT709
    return track


def add_aac(output: OutputContainer, rate: int, layout: str) -> av.AudioStream:
    bit_rate = av.AudioLayout(layout).nb_channels * _BITS_PER_CHANNEL * rate // DEFAULT_SAMPLE_RATE
    return output.add_stream("aac", rate, {"aac_coder": "fast"}, layout=layout, bit_rate=bit_rate)


def encode_pictures(
    track: av.VideoStream, frames: Iterable[tuple[int, av.VideoFrame]], end: int
) -> "Iterator[av.Packet[Any]]":
    """Encode (pts, frame) pairs to packets. Each frame lasts until the next, or until `end`."""
    lengths: dict[int | None, int] = {}

    def encoded(frame: av.VideoFrame | None) -> "Iterator[av.Packet[Any]]":
        for packet in track.encode(frame):
            packet.duration = lengths.pop(packet.pts)
            yield packet

    for (time, frame), (until, _) in pairwise(chain(frames, [(end, None)])):
        if frame and until > time:
            frame.pts, frame.time_base = time, track.codec_context.time_base
            frame.pict_type, lengths[time] = PictureType.NONE, until - time
            yield from encoded(frame)
    yield from encoded(None)


def encode_sound(
    track: av.AudioStream, blocks: Iterable[Samples], first: int = 0
) -> "Iterator[av.Packet[Any]]":
    """Encode sound that starts at sample `first`. The encoder adds one priming packet before it."""
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", track.layout.name)
        frame.rate, frame.pts, frame.time_base = track.rate, first, Fraction(1, track.rate)
        first += frame.samples
        yield from track.encode(frame)
    yield from track.encode(None)
