"""Decodes video: single keyframes to learn their size, and stretches that must be re-encoded."""

import heapq
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import cast
from weakref import WeakKeyDictionary

import av
from av.video.codeccontext import VideoCodecContext

from longtake.core.media.frames import prepare_decoder
from longtake.ingest.clips.feed import PacketFeed
from longtake.ingest.clips.packet_buffer import PacketBuffer
from longtake.ingest.demux.bitstream import DecoderSetup, with_prefix
from longtake.ingest.demux.packets import REORDER_PACKETS, VideoPacket

_NOT_SHOWN = -1


@dataclass(frozen=True)
class FrameSize:
    width: int
    height: int
    pixel_aspect: Fraction

    @property
    def shown_width(self) -> int:
        return max(1, round(self.width * self.pixel_aspect))


@dataclass(frozen=True)
class DecodedFrame:
    time: int
    size: FrameSize
    image: av.VideoFrame


class FrameSizes:
    """Measures and caches the frame size at each keyframe."""

    def __init__(self, feed: PacketFeed) -> None:
        self._feed = feed
        self._known: WeakKeyDictionary[VideoPacket, FrameSize | None] = WeakKeyDictionary()
        self._latest: tuple[bytes, FrameSize] | None = None

    def of(self, keyframe: VideoPacket) -> FrameSize | None:
        """Return a keyframe's size, or None if it cannot be decoded alone."""
        sizing = keyframe.setup.sizing
        if self._latest and self._latest[0] == sizing:
            return self._latest[1]
        if keyframe not in self._known:
            size = self._known[keyframe] = self._measure(keyframe)
            if size and sizing:
                self._latest = sizing, size
        return self._known[keyframe]

    def _measure(self, keyframe: VideoPacket) -> FrameSize | None:
        self._feed.check_stop()
        context = _new_context(keyframe.setup)
        try:
            images = context.decode(_opening_packet(keyframe)) + context.decode(None)
        except av.FFmpegError:
            return None
        return _size_of(keyframe.setup.header, context, images[0]) if images else None


class VideoDecoder:
    """Decodes buffered video packets from `first` on, and keeps its state between clips."""

    def __init__(self, feed: PacketFeed, buffer: PacketBuffer, first: VideoPacket) -> None:
        self._feed = feed
        self._buffer = buffer
        self._header, self._crop = first.setup.header, first.setup.crop
        self._context = _new_context(first.setup)
        self._is_new = True
        self._ready: deque[DecodedFrame] = deque()
        self._unused_times: list[int] = []
        self._drained = True
        self._latest = -1
        self.next_number = first.number

    def frames_until(self, end: int) -> Iterator[DecodedFrame]:
        """Yield the frames before `end`. A frame at which the caller stops is yielded again."""
        overrun = 0
        while True:
            while self._ready:
                if self._ready[0].time >= end:
                    return
                yield self._ready[0]
                self._ready.popleft()
            picture = self._buffer.picture(self.next_number)
            # Flushing at each closed keyframe gives the same frames wherever decoding began.
            is_apart = picture is None or picture.closed or picture.setup.header is not self._header
            if not self._drained and is_apart:
                self._drain()
                continue
            if picture is None or (picture.closed and picture.time >= end):
                return
            # Damage may yield no frames for a long time, and the buffer must not grow with it.
            overrun += picture.settled >= end
            if overrun > REORDER_PACKETS:
                return
            self._decode(picture)

    def _decode(self, picture: VideoPacket) -> None:
        self._feed.check_stop()
        self.next_number += 1
        self._drained = False
        if picture.setup.header is not self._header:
            self._header, self._crop = picture.setup.header, picture.setup.crop
            self._context, self._is_new = _new_context(picture.setup), True
        packet, self._is_new = _opening_packet(picture) if self._is_new else picture.packet, False
        packet.pts, packet.dts = picture.time if picture.shown else _NOT_SHOWN, None
        if picture.shown and not self._feed.has_display_times:
            heapq.heappush(self._unused_times, picture.time)
        try:
            self._accept(self._context.decode(packet))
        except av.FFmpegError:
            if picture.shown:
                self._feed.decode_failures.note(picture.time)

    def _drain(self) -> None:
        try:
            self._accept(self._context.decode(None))
        except av.FFmpegError:
            self._feed.decode_failures.note(max(0, self._latest))
        self._context.flush_buffers()
        self._unused_times.clear()
        self._drained = True

    def _accept(self, images: list[av.VideoFrame]) -> None:
        for image in images:
            time = heapq.heappop(self._unused_times) if self._unused_times else image.pts
            if time is not None and time > self._latest:
                self._latest = time
                if image.is_corrupt:
                    self._feed.decode_failures.note(time)
                shown = self._crop.apply(image) if self._crop else image
                self._ready.append(
                    DecodedFrame(time, _size_of(self._header, self._context, shown), shown)
                )


def _opening_packet(keyframe: VideoPacket) -> "av.Packet[av.VideoStream]":
    """Return a copy of a keyframe, with the earlier headers and palette that a decoder needs."""
    setup = keyframe.setup
    packet = with_prefix(keyframe.packet, setup.preamble + setup.signature)
    for extra in keyframe.packet.iter_sidedata():
        packet.set_sidedata(extra)
    if setup.palette:
        packet.set_sidedata(setup.palette)
    return packet


def _new_context(setup: DecoderSetup) -> VideoCodecContext:
    header = setup.header.codec_context
    context = cast(VideoCodecContext, av.CodecContext.create(header.name, "r"))
    context.extradata = setup.extradata or None
    prepare_decoder(context)
    context.width, context.height = header.width, header.height
    # Without this, a decoder drops the first frame that comes out of order.
    context.reorder_depth = header.reorder_depth
    context.field_order = header.field_order
    # The colour settings may be in the container alone, as they are for VP9 in HDR.
    context.color_primaries, context.color_trc = header.color_primaries, header.color_trc
    context.colorspace, context.color_range = header.colorspace, header.color_range
    context.bits_per_coded_sample = header.bits_per_coded_sample
    if header.pix_fmt:
        context.pix_fmt = header.pix_fmt
    # Some codecs, ProRes among them, tell their variants apart by the container's tag.
    with suppress(UnicodeDecodeError):  # A tag that is not text is only the container's own number.
        context.codec_tag = header.codec_tag
    return context


def _size_of(video: av.VideoStream, context: VideoCodecContext, image: av.VideoFrame) -> FrameSize:
    # The container's ratio overrides the codec's, but only the codec's follows a change.
    stated = video.sample_aspect_ratio
    overridden = stated and stated != video.codec_context.sample_aspect_ratio
    aspect = stated if overridden else context.sample_aspect_ratio or stated
    return FrameSize(image.width, image.height, Fraction(aspect or 1))
