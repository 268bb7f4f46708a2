"""Writes one clip as Matroska, copying its video and audio or re-encoding them."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate, groupby, pairwise
from statistics import median
from typing import cast

import av
from av.audio.codeccontext import AudioCodecContext
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter

from longtake.core.errors import BadMedia
from longtake.core.media.filters import deinterlaced
from longtake.core.media.rendering import HD, fit_size
from longtake.ingest.clips.decoding import DecodedFrame, FrameSize
from longtake.ingest.clips.feed import PacketFeed
from longtake.ingest.demux.bitstream import with_prefix
from longtake.ingest.demux.packets import (
    MILLISECOND,
    AudioFormat,
    AudioPacket,
    VideoPacket,
    stated_format,
)
from longtake.ingest.sources.container import RawPacket
from longtake.ingest.sources.video_info import VideoInfo

_MATROSKA_CODECS = {
    *("aac", "ac3", "alac", "dts", "eac3", "flac", "mp2", "mp3", "opus", "truehd", "vorbis"),
    *("pcm_u8", "pcm_f32le", "pcm_f64le"),
    *(f"pcm_s{bits}{order}" for bits in (16, 24, 32) for order in ("le", "be")),
}
# In these codecs each channel may be a microphone. A stereo mix would drop the fourth as LFE.
_RECORDERS_CODECS = ("pcm_", "adpcm_", "s302m", "wavpack")
ENCODED_RATE = 48_000
# A smaller step between packets is the rounding of their times, not a hole in the sound.
SHORTEST_HOLE_MS = 30
_X264_OPTIONS = {
    "preset": "veryfast",
    "crf": "23",
    # A resumed recording must give the same bytes, and without these x264's output varies.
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


def _can_copy_audio(feed: PacketFeed, sounds: list[AudioPacket]) -> bool:
    """Say whether Matroska accepts the codec, and all these packets match the track's header."""
    source = sounds[0].header
    stated, (actual, *others) = stated_format(source), {sound.format for sound in sounds}
    if others or not actual or (actual.codec, actual.extradata) != (stated.codec, stated.extradata):
        return False
    if stated.codec not in _MATROSKA_CODECS or not source.sample_rate:
        return False
    if not actual.setup:
        return True
    header = (source.sample_rate, source.channels)
    found = ((frame.rate, frame.layout.nb_channels) for _, frame in _decode_audio(feed, sounds))
    return next(found, header) == header


def _note_audio_damage(feed: PacketFeed, sounds: list[AudioPacket]) -> None:
    """Decode audio that will be copied, only to find and note its damage."""
    if sounds[0].header.codec_context.name.startswith("pcm_"):
        return
    failed: set[AudioPacket] = set()
    for _ in _decode_audio(feed, sounds, failed.add):
        pass
    # Allow a packet cut at a join or needing the clip before. Skip the last, which may be a tag.
    lost = [(sound, after) for sound, after in pairwise(sounds) if sound in failed]
    if sum(sound.packet.size for sound, _ in lost) > 2 * median(s.packet.size for s in sounds):
        for sound, after in lost:
            feed.decode_failures.note(sound.time, after.time)


def _decode_audio(
    feed: PacketFeed,
    sounds: list[AudioPacket],
    on_failure: Callable[[AudioPacket], None] = lambda _: None,
) -> Iterator[tuple[int, av.AudioFrame]]:
    for source, group in groupby(sounds, lambda sound: (sound.header, sound.format)):
        context, run = _audio_decoder(*source), list(group)
        for sound, packet in [*((sound, sound.packet) for sound in run), (run[-1], None)]:
            feed.check_stop()
            try:
                frames = context.decode(packet)
            except av.FFmpegError:
                on_failure(sound)
                continue
            for frame in frames:
                yield sound.time, frame


def _audio_decoder(source: av.AudioStream, sound_format: AudioFormat | None) -> AudioCodecContext:
    if sound_format is None or sound_format == stated_format(source):
        # Only the track's own context knows the block size that WMA and ADPCM need.
        source.codec_context.flush_buffers()
        return source.codec_context
    context = cast(AudioCodecContext, av.CodecContext.create(sound_format.codec, "r"))
    context.extradata = sound_format.extradata or None
    return context


@dataclass
class ClipWriter:
    """Builds one clip. Call `copy` or `encode` if there is video, then `finish` with the audio."""

    feed: PacketFeed
    output: OutputContainer
    buffer: io.BytesIO
    start: int
    packets: list[RawPacket] = field(default_factory=list)

    def copy(self, pictures: list[VideoPacket], size: FrameSize) -> None:
        setup = pictures[0].setup
        track = self.output.add_stream_from_template(setup.header, opaque=True)
        track.time_base = MILLISECOND
        context = track.codec_context
        context.width, context.height = size.width, size.height
        context.sample_aspect_ratio = size.pixel_aspect
        context.extradata = setup.extradata or None
        # Matroska stores no decoding times, but its muxer wants them in order.
        earliest = reversed(list(accumulate((p.time for p in reversed(pictures)), min)))
        for picture, decoded_at in zip(pictures, earliest, strict=True):
            packet = picture.packet
            if setup.preamble and picture is pictures[0]:
                packet = with_prefix(packet, setup.preamble)
            packet.stream = track
            packet.time_base = MILLISECOND
            packet.pts, packet.dts = picture.time - self.start, decoded_at - self.start
            packet.duration = picture.until - picture.time
            self.packets.append(packet)

    def encode(self, info: VideoInfo, first: DecodedFrame, frames: Iterable[DecodedFrame]) -> None:
        """Encode `frames` as the clip's proxy video. `first` is the earliest of them."""
        track = self.output.add_stream("libx264", info.rate, _X264_OPTIONS, time_base=MILLISECOND)
        track.width, track.height = fit_size((first.size.shown_width, first.size.height), HD)
        context = track.codec_context
        context.sample_aspect_ratio = Fraction(1)
        context.color_range = ColorRange.MPEG
        context.color_primaries = first.image.color_primaries
        context.color_trc = first.image.color_trc
        matrix = first.image.colorspace
        context.colorspace = _BT601_MATRIX if matrix == _RGB_MATRIX else matrix
        if info.rotation or info.mirrored:
            track.set_display_rotation(info.rotation, hflip=info.mirrored)
        scaler = VideoReformatter()

        def put(frame: DecodedFrame, time: int) -> None:
            self.feed.check_stop()
            # Scaling would blend the fields, which could then not be separated.
            whole = deinterlaced(frame.image) if frame.image.interlaced_frame else frame.image
            image = scaler.reformat(
                whole, track.width, track.height, "yuv420p", dst_color_range=ColorRange.MPEG
            )
            image.pts, image.time_base, image.duration = time - self.start, MILLISECOND, 0
            image.pict_type = PictureType.NONE
            self.packets += track.encode(image)

        if first.time > self.start:
            # The clip's own first picture was lost, so the next one is shown in its place.
            put(first, self.start)
        for frame in frames:
            put(frame, frame.time)
        self.packets += track.encode(None)

    def finish(self, sounds: list[AudioPacket]) -> bytes:
        for place in sorted({sound.track for sound in sounds}):
            own = [sound for sound in sounds if sound.track == place]
            if _can_copy_audio(self.feed, own):
                _note_audio_damage(self.feed, own)
                self._copy_audio(own)
            else:
                self._encode_audio(own)
            if place:
                # A track's position does not say which it is, since a clip may lack some.
                self.output.streams.audio[-1].metadata["SOURCE_TRACK"] = str(place)
        self.output.start_encoding()
        for packet in sorted(self.packets, key=lambda p: (p.dts or 0) * p.time_base):
            self.output.mux(packet)
        self.output.close()
        return self.buffer.getvalue()

    def _copy_audio(self, sounds: list[AudioPacket]) -> None:
        track = self.output.add_stream_from_template(sounds[0].header, opaque=True)
        track.time_base = MILLISECOND
        latest = 0
        for sound in sounds:
            packet = sound.packet
            packet.duration = round((packet.duration or 0) * packet.time_base * 1000)
            packet.stream = track
            packet.time_base = MILLISECOND
            packet.pts = packet.dts = latest = max(latest, sound.time - self.start)
            self.packets.append(packet)

    def _encode_audio(self, sounds: list[AudioPacket]) -> None:
        source = sounds[0].header.codec_context
        if source.channels > 2 and source.name.startswith(_RECORDERS_CODECS):
            track = self.output.add_stream("pcm_s16le", ENCODED_RATE, layout=source.layout.name)
        else:
            layout = "mono" if source.channels == 1 else "stereo"
            track = self.output.add_stream("aac", ENCODED_RATE, layout=layout)
        position, setup = 0, None
        resampler = av.AudioResampler(track.format, track.layout, ENCODED_RATE)
        failed = self.feed.decode_failures
        for time, decoded in _decode_audio(self.feed, sounds, lambda lost: failed.note(lost.time)):
            if setup != (setup := (decoded.format.name, decoded.layout.name, decoded.rate)):
                resampler = av.AudioResampler(track.format, track.layout, ENCODED_RATE)
            hole = time - self.start - position * 1000 / ENCODED_RATE
            if hole > SHORTEST_HOLE_MS or not position:
                position = (time - self.start) * ENCODED_RATE // 1000
            decoded.pts = None
            for frame in resampler.resample(decoded):
                frame.pts, frame.time_base = position, Fraction(1, ENCODED_RATE)
                position += frame.samples
                self.packets += track.encode(frame)
        self.packets += track.encode(None)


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
