"""A clip's audio tracks."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import groupby, pairwise
from statistics import median
from typing import Any, cast

import av
from av.audio.codeccontext import AudioCodecContext
from av.container import OutputContainer

from longtake.ingest.clips.feed import PacketFeed
from longtake.ingest.demux.audio_formats import AudioFormat, stated_format
from longtake.ingest.demux.packets import MILLISECOND, AudioPacket

_MATROSKA_CODECS = {
    *("aac", "ac3", "alac", "dts", "eac3", "flac", "mp2", "mp3", "opus", "truehd", "vorbis"),
    *("pcm_u8", "pcm_f32le", "pcm_f64le"),
    *(f"pcm_s{bits}{order}" for bits in (16, 24, 32) for order in ("le", "be")),
}
# Each of their channels may be a microphone, and a mix to stereo would drop the fourth as bass.
_RECORDERS_CODECS = ("pcm_", "adpcm_", "s302m", "wavpack")
ENCODED_RATE = 48_000
# A smaller step between packets is the rounding of their times, not a hole in the sound.
SHORTEST_HOLE_MS = 30


def add_audio(
    output: OutputContainer, feed: PacketFeed, sounds: list[AudioPacket], start: int
) -> "list[av.Packet[Any]]":
    """Add a track for each that these sounds belong to, and return the packets."""
    packets: list[av.Packet[Any]] = []
    for place in sorted({sound.track for sound in sounds}):
        own = [sound for sound in sounds if sound.track == place]
        if _can_copy(feed, own):
            _check(feed, own)
            packets += _copy(output, own, start)
        else:
            packets += _encode(output, feed, own, start)
        if place:
            # A track's position does not say which it is, since a clip may lack some.
            output.streams.audio[-1].metadata["SOURCE_TRACK"] = str(place)
    return packets


def _encode(
    output: OutputContainer, feed: PacketFeed, sounds: list[AudioPacket], start: int
) -> "list[av.Packet[Any]]":
    source = sounds[0].header.codec_context
    if source.channels > 2 and source.name.startswith(_RECORDERS_CODECS):
        track = output.add_stream("pcm_s16le", ENCODED_RATE, layout=source.layout.name)
    else:
        layout = "mono" if source.channels == 1 else "stereo"
        track = output.add_stream("aac", ENCODED_RATE, layout=layout)
    packets: list[av.Packet[Any]] = []
    position = 0
    resampler = av.AudioResampler(track.format, track.layout, ENCODED_RATE)
    setup = None
    for time, decoded in _decode(feed, sounds, lambda sound: feed.undecodable.note(sound.time)):
        if setup != (setup := (decoded.format.name, decoded.layout.name, decoded.rate)):
            resampler = av.AudioResampler(track.format, track.layout, ENCODED_RATE)
        if time - start - position * 1000 / ENCODED_RATE > SHORTEST_HOLE_MS or not position:
            position = (time - start) * ENCODED_RATE // 1000
        decoded.pts = None
        for frame in resampler.resample(decoded):
            frame.pts, frame.time_base = position, Fraction(1, ENCODED_RATE)
            position += frame.samples
            packets += track.encode(frame)
    return packets + track.encode(None)


def _can_copy(feed: PacketFeed, sounds: list[AudioPacket]) -> bool:
    """Say whether Matroska takes the codec, and the track's header is true of all these sounds."""
    source = sounds[0].header
    stated, (actual, *others) = stated_format(source), {sound.format for sound in sounds}
    if others or not actual or (actual.codec, actual.extradata) != (stated.codec, stated.extradata):
        return False
    if stated.codec not in _MATROSKA_CODECS or not source.sample_rate:
        return False
    if not actual.setup:
        return True
    header = (source.sample_rate, source.channels)
    found = ((frame.rate, frame.layout.nb_channels) for _, frame in _decode(feed, sounds))
    return next(found, header) == header


def _copy(output: OutputContainer, sounds: list[AudioPacket], start: int) -> "list[av.Packet[Any]]":
    track = output.add_stream_from_template(sounds[0].header, opaque=True)
    track.time_base = MILLISECOND
    latest = 0
    for sound in sounds:
        packet = sound.packet
        packet.duration = round((packet.duration or 0) * packet.time_base * 1000)
        packet.stream = track
        packet.time_base = MILLISECOND
        packet.pts = packet.dts = latest = max(latest, sound.time - start)
    return [sound.packet for sound in sounds]


def _check(feed: PacketFeed, sounds: list[AudioPacket]) -> None:
    """Decode sound that is only copied, to find its damage."""
    if sounds[0].header.codec_context.name.startswith("pcm_"):
        return
    failed: set[AudioPacket] = set()
    for _ in _decode(feed, sounds, failed.add):
        pass
    # One packet may be torn at a join, or lean on the clip before. The last may be a tag.
    lost = [(sound, after) for sound, after in pairwise(sounds) if sound in failed]
    if sum(sound.packet.size for sound, _ in lost) > 2 * median(s.packet.size for s in sounds):
        for sound, after in lost:
            feed.undecodable.note(sound.time, after.time)


def _decode(
    feed: PacketFeed,
    sounds: list[AudioPacket],
    on_failure: Callable[[AudioPacket], None] = lambda _: None,
) -> Iterator[tuple[int, av.AudioFrame]]:
    for (source, sound_format), group in groupby(sounds, lambda each: (each.header, each.format)):
        context, run = _decoder(source, sound_format), list(group)
        for sound, packet in [*((each, each.packet) for each in run), (run[-1], None)]:
            feed.check_stop()
            try:
                frames = context.decode(packet)
            except av.FFmpegError:
                on_failure(sound)
                continue
            for frame in frames:
                yield sound.time, frame


def _decoder(source: av.AudioStream, sound_format: AudioFormat | None) -> AudioCodecContext:
    if sound_format is None or sound_format == stated_format(source):
        # Only the track's own context knows the block size that WMA and ADPCM need.
        source.codec_context.flush_buffers()
        return source.codec_context
    context = cast(AudioCodecContext, av.CodecContext.create(sound_format.codec, "r"))
    context.extradata = sound_format.extradata or None
    return context
