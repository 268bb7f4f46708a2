"""Write one clip's file, from copied packets or from decoded frames."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import accumulate
from typing import Any

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter

from longtake.core.errors import BadMedia
from longtake.core.media.filters import deinterlaced
from longtake.core.media.rendering import HD, fit_size
from longtake.ingest.clips.audio import add_audio
from longtake.ingest.clips.decoding import DecodedFrame, FrameSize
from longtake.ingest.clips.feed import PacketFeed
from longtake.ingest.demux.bitstream import with_prefix
from longtake.ingest.demux.packets import MILLISECOND, AudioPacket, VideoPacket
from longtake.ingest.sources.video_info import VideoInfo

_X264_OPTIONS = {
    "preset": "veryfast",
    "crf": "23",
    # A resumed run must match, and without these x264's output varies from run to run.
    "threads": "2",
    "thread_type": "frame",
    "x264-params": "cpu-independent=1",
}
_MUXER_OPTIONS = {
    "fflags": "+bitexact",
    # Otherwise an audio encoder's lead-in would shift the pictures.
    "avoid_negative_ts": "disabled",
}
_RGB_MATRIX, _BT601_MATRIX = 0, 6


class ClipWriter:
    """Takes the video, if there is any, then the sound, and then gives the bytes."""

    def __init__(
        self, feed: PacketFeed, output: OutputContainer, buffer: io.BytesIO, start: int
    ) -> None:
        self._feed = feed
        self._output = output
        self._buffer = buffer
        self._start = start
        self._packets: list[av.Packet[Any]] = []

    def copy(self, pictures: list[VideoPacket], shape: FrameSize) -> None:
        setup = pictures[0].setup
        track = self._output.add_stream_from_template(setup.header, opaque=True)
        track.time_base = MILLISECOND
        context = track.codec_context
        context.width, context.height = shape.width, shape.height
        context.sample_aspect_ratio = shape.pixel_aspect
        context.extradata = setup.extradata or None
        # Matroska stores no decoding times, but its muxer wants them in order.
        earliest = reversed(list(accumulate((p.time for p in reversed(pictures)), min)))
        for picture, decoded_at in zip(pictures, earliest, strict=True):
            packet = picture.packet
            if setup.preamble and picture is pictures[0]:
                packet = with_prefix(packet, setup.preamble)
            packet.stream = track
            packet.time_base = MILLISECOND
            packet.pts, packet.dts = picture.time - self._start, decoded_at - self._start
            packet.duration = picture.until - picture.time
            self._packets.append(packet)

    def encode(
        self, survey: VideoInfo, first: DecodedFrame, frames: Iterable[DecodedFrame]
    ) -> None:
        """Encode a proxy of `frames`, the earliest of which is `first`."""
        track = self._output.add_stream(
            "libx264", survey.rate, _X264_OPTIONS, time_base=MILLISECOND
        )
        track.width, track.height = fit_size((first.shape.shown_width, first.shape.height), HD)
        context = track.codec_context
        context.sample_aspect_ratio = Fraction(1)
        context.color_range = ColorRange.MPEG
        context.color_primaries = first.image.color_primaries
        context.color_trc = first.image.color_trc
        matrix = first.image.colorspace
        context.colorspace = _BT601_MATRIX if matrix == _RGB_MATRIX else matrix
        if survey.rotation or survey.mirrored:
            track.set_display_rotation(survey.rotation, hflip=survey.mirrored)
        scaler = VideoReformatter()

        def put(frame: DecodedFrame, time: int) -> None:
            self._feed.check_stop()
            # Scaling would blend the fields, which nothing could part again.
            whole = deinterlaced(frame.image) if frame.image.interlaced_frame else frame.image
            image = scaler.reformat(
                whole, track.width, track.height, "yuv420p", dst_color_range=ColorRange.MPEG
            )
            image.pts, image.time_base, image.duration = time - self._start, MILLISECOND, 0
            image.pict_type = PictureType.NONE
            self._packets += track.encode(image)

        if first.time > self._start:
            # The clip's own first picture was lost, and every moment needs one.
            put(first, self._start)
        for frame in frames:
            put(frame, frame.time)
        self._packets += track.encode(None)

    def finish(self, sounds: list[AudioPacket]) -> bytes:
        audible = add_audio(self._output, self._feed, sounds, self._start)
        self._output.start_encoding()
        for packet in sorted(self._packets + audible, key=lambda p: (p.dts or 0) * p.time_base):
            self._output.mux(packet)
        self._output.close()
        return self._buffer.getvalue()


@contextmanager
def open_clip_writer(feed: PacketFeed, start: int) -> Iterator[ClipWriter]:
    buffer = io.BytesIO()
    try:
        with av.open(buffer, "w", format="matroska", container_options=_MUXER_OPTIONS) as output:
            yield ClipWriter(feed, output, buffer, start)
    except av.FFmpegError as error:
        raise BadMedia(
            f"the footage at {start / 1000:.1f} s cannot be stored as a clip ({error.strerror}); "
            "convert the file to H.264 and AAC"
        ) from error
