"""Makes a segment's AAC track, from the packets that begin within the clip."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from longtake.core.media.encoding import (
    AAC_FRAME_SAMPLES,
    DEFAULT_SAMPLE_RATE,
    add_aac,
    encode_sound,
)
from longtake.core.media.sound import MIN_GAP_SECONDS, stream_sound
from longtake.core.schema.clips import Clip
from longtake.core.storage.recording import RecordingReader

_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}
_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_LOW_COMPLEXITY = 2
# A clip's packets are timed to the millisecond.
_ROUNDING_SECONDS = 0.002
# A packet overlaps those beside it, and an encoder takes a few to settle. These are then dropped.
_MARGIN_PACKETS = 4


def add_audio_track(
    output: OutputContainer, recording: RecordingReader, clip: Clip, packets: "list[av.Packet[Any]]"
) -> "Iterable[av.Packet[Any]]":
    """Add the track and return its packets. If the clip has several tracks, they are mixed."""
    own = [packet for packet in packets if packet.stream.type == "audio"]
    own.sort(key=lambda packet: packet.stream_index)
    if not (own and _is_plain_aac(source := own[0].stream)):
        return _encoded(add_aac(output, DEFAULT_SAMPLE_RATE, "stereo"), recording, clip)
    is_alone = len({packet.stream_index for packet in own}) == 1
    if is_alone and _covers_clip(clip, own, source.rate):
        return _copied(output, clip, own)
    # Keep the rate and layout of the copied clips, since FFmpeg reads only the first init segment.
    return _encoded(add_aac(output, source.rate, _LAYOUTS[source.channels]), recording, clip)


def _is_plain_aac(track: av.AudioStream) -> bool:
    context = track.codec_context
    return (
        context is not None
        and (context.name, context.profile) == ("aac", "LC")
        and (context.extradata or b"\0")[0] >> 3 == _LOW_COMPLEXITY
        and track.rate in _RATES
        and track.channels in _LAYOUTS
    )


def _covers_clip(clip: Clip, packets: "list[av.Packet[Any]]", rate: int) -> bool:
    """Say whether the sound has no hole, which would stall a browser, and no encoder's lead-in."""
    step = AAC_FRAME_SAMPLES / rate
    times = [float((packet.pts or 0) * packet.time_base) for packet in packets]
    strays = (abs(time - times[0] - number * step) for number, time in enumerate(times))
    return (
        0 <= times[0] <= step + _ROUNDING_SECONDS
        and max(strays) < MIN_GAP_SECONDS
        and times[-1] + step + _ROUNDING_SECONDS >= clip.end - clip.start
    )


def _copied(
    output: OutputContainer, clip: Clip, packets: "list[av.Packet[Any]]"
) -> "list[av.Packet[Any]]":
    source = packets[0].stream
    track = output.add_stream_from_template(source, opaque=True)
    track.time_base = tick = Fraction(1, source.rate)
    first = round((clip.start + (packets[0].pts or 0) * packets[0].time_base) * source.rate)
    for number, packet in enumerate(packets):
        packet.stream = track
        packet.time_base, packet.duration = tick, AAC_FRAME_SAMPLES
        packet.pts = packet.dts = first + number * AAC_FRAME_SAMPLES
    return packets


def _encoded(
    track: av.AudioStream, recording: RecordingReader, clip: Clip
) -> "Iterable[av.Packet[Any]]":
    """Encode a clip's sound on one packet grid for the whole stream, so that clips meet exactly."""
    size, rate = AAC_FRAME_SAMPLES, track.rate
    first, stop = (math.ceil(round(time * rate) / size) * size for time in (clip.start, clip.end))
    stop = max(stop, first + size)
    begin, end = first - _MARGIN_PACKETS * size, stop + _MARGIN_PACKETS * size
    blocks = stream_sound(recording, begin / rate, end - begin, rate, track.layout.name)
    packets = encode_sound(track, blocks, begin)
    return (packet for packet in packets if first <= (packet.pts or 0) < stop)
