"""Makes a segment's H.264 track: a copy if browsers can play the clip, or else a re-encoding."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

import av
from av.container import OutputContainer

from longtake.core.media.encoding import add_h264, encode_pictures
from longtake.core.media.frames import decode_clip
from longtake.core.media.rendering import BLACK_RATE, HD, UHD, FrameRenderer, upright_size
from longtake.core.media.tonemap import is_hdr
from longtake.core.schema.clips import Clip
from longtake.core.storage.recording import RecordingReader

_TICK = Fraction(1, 90_000)
_PROFILES = ("Constrained Baseline", "Baseline", "Main", "High")
# FFmpeg reads only a playlist's first init segment, so the media repeats its parameter sets.
_X264_OPTIONS = {"preset": "superfast", "crf": "23", "x264-params": "repeat-headers=1"}
_LENGTH_BYTES = 4
_DELIMITER = 9


def add_video_track(
    output: OutputContainer,
    recording: RecordingReader,
    clip: Clip,
    content: bytes,
    packets: "list[av.Packet[Any]]",
) -> "Iterable[av.Packet[Any]]":
    """Add the track and return its packets. With no `packets` to copy, it is re-encoded."""
    own = [packet for packet in packets if packet.stream.type == "video"]
    if own and _can_copy(clip, content, own[0].stream):
        return _copied(output, clip, own)
    screen = FrameRenderer(upright_size(clip, HD))
    rate = Fraction(clip.frame_rate or BLACK_RATE)
    track = add_h264(output, screen.size, rate, _TICK, _X264_OPTIONS)
    shown = screen.play(recording, clip.start, clip.end)
    return encode_pictures(
        track, ((_ticks(picture.time), picture.frame) for picture in shown), _ticks(clip.end)
    )


def _can_copy(clip: Clip, content: bytes, track: av.VideoStream) -> bool:
    context = track.codec_context
    if clip.rotation or clip.mirrored or context is None or context.name != "h264":
        return False
    header = context.extradata or b""
    if context.profile not in _PROFILES or len(header) < 7 or header[4] & 3 != _LENGTH_BYTES - 1:
        return False
    _, frame = next(decode_clip(clip, content))
    return (
        frame.format.name in ("yuv420p", "yuvj420p")
        and frame.width * frame.height <= UHD[0] * UHD[1]
        and not (frame.interlaced_frame or is_hdr(frame))
    )


def _copied(
    output: OutputContainer, clip: Clip, packets: "list[av.Packet[Any]]"
) -> "list[av.Packet[Any]]":
    """Copy the packets, timed so that decoding runs from the clip's start to its end.

    A browser takes a frame's length from the step to the next decoding time. So each step is the
    length of its own frame, and no frame reaches into the next clip, which would evict that.
    """
    source = packets[0].stream
    track = output.add_stream_from_template(source, opaque=True)
    track.time_base = _TICK
    track.codec_context.sample_aspect_ratio = _pixel_aspect(clip, source)
    shown = [_ticks(clip.start + float((packet.pts or 0) * packet.time_base)) for packet in packets]
    until = dict(pairwise([*sorted(shown), _ticks(clip.end)]))
    lengths = [max(1, until[time] - time) for time in shown]
    decoded = list(accumulate(lengths[:-1], initial=shown[0]))
    # The muxer wants no frame shown before it is decoded, and takes this out again.
    delay = max(dts - pts for dts, pts in zip(decoded, shown, strict=True))
    opening = av.Packet(_with_parameter_sets(bytes(packets[0]), source.codec_context.extradata))
    opening.is_keyframe = True
    packets = [opening, *packets[1:]]
    for packet, pts, dts, length in zip(packets, shown, decoded, lengths, strict=True):
        packet.stream = track
        packet.time_base = _TICK
        packet.pts, packet.dts, packet.duration = pts, dts - delay, length
    return packets


def _pixel_aspect(clip: Clip, source: av.VideoStream) -> Fraction:
    return source.sample_aspect_ratio or Fraction(clip.width, source.width)


def _with_parameter_sets(keyframe: bytes, header: bytes) -> bytes:
    sets = b"".join(
        len(parameters).to_bytes(_LENGTH_BYTES) + parameters
        for parameters in _parameter_sets(header)
    )
    is_delimited = keyframe[_LENGTH_BYTES] & 0x1F == _DELIMITER
    at = _LENGTH_BYTES + int.from_bytes(keyframe[:_LENGTH_BYTES]) if is_delimited else 0
    return keyframe[:at] + sets + keyframe[at:]


def _parameter_sets(header: bytes) -> Iterator[bytes]:
    """Yield the SPS and then the PPS units of an avcC header. Each group follows its count."""
    at = 5
    for mask in (0x1F, 0xFF):
        count, at = int.from_bytes(header[at : at + 1]) & mask, at + 1
        for _ in range(count):
            length = int.from_bytes(header[at : at + 2])
            at += 2 + length
            yield header[at - length : at]


def _ticks(seconds: float) -> int:
    return round(seconds / _TICK)
