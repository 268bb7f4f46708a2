"""Converts a clip to an HLS segment in fragmented MP4, and caches the latest segments.

A segment has one H.264 and one AAC track. Each is copied if browsers can play it, or else encoded.
"""

import io
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

import av
from av.container import OutputContainer

from longtake.core.errors import BadMedia
from longtake.core.media.encoding import (
    AAC_FRAME_SAMPLES,
    DEFAULT_SAMPLE_RATE,
    add_aac,
    add_h264,
    encode_pictures,
    encode_sound,
)
from longtake.core.media.frames import decode_clip
from longtake.core.media.rendering import BLACK_RATE, HD, UHD, FrameRenderer, upright_size
from longtake.core.media.sound import MIN_GAP_SECONDS, stream_sound
from longtake.core.media.tonemap import is_hdr
from longtake.core.schema.clips import Clip
from longtake.core.storage.recording import RecordingReader

_AAC_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}
_AAC_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_AAC_LC_TYPE = 2
# A clip's packets are timed to the millisecond.
_ROUNDING_SECONDS = 0.002
# Extra AAC packets are encoded at each end and dropped: packets overlap, and encoders settle late.
_MARGIN_PACKETS = 4
_TICK = Fraction(1, 90_000)
_H264_PROFILES = ("Constrained Baseline", "Baseline", "Main", "High")
# FFmpeg reads only a playlist's first init segment, so the media repeats its parameter sets.
_X264_OPTIONS = {"preset": "superfast", "crf": "23", "x264-params": "repeat-headers=1"}
_NAL_LENGTH_BYTES = 4
_NAL_DELIMITER = 9
_MUXER_OPTIONS = {
    # frag_discont keeps the packets' own times, where a file would start again from 0.
    "movflags": "empty_moov+default_base_moof+frag_custom+frag_discont+negative_cts_offsets"
    "+skip_trailer",
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
    "fflags": "+bitexact",
}
MAX_CACHE_BYTES = 64_000_000


@dataclass(frozen=True)
class HlsSegment:
    init: bytes
    """The init segment. It depends only on the clip, so it fits any replica's `media`."""
    media: bytes

    def __len__(self) -> int:
        return len(self.init) + len(self.media)


class SegmentCache:
    def __init__(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._segments: OrderedDict[Hashable, HlsSegment] = OrderedDict()
        self._in_progress: dict[Hashable, Future[HlsSegment]] = {}

    def get(self, key: Hashable, make: Callable[[], HlsSegment]) -> HlsSegment:
        """Return the cached segment, or `make` it. Concurrent callers share one call of `make`."""
        mine: Future[HlsSegment] = Future()
        with self._lock:
            if key in self._segments:
                self._segments.move_to_end(key)
                return self._segments[key]
            future = self._in_progress.setdefault(key, mine)
        if future is not mine:
            return future.result()
        try:
            mine.set_result(segment := make())
        except BaseException as error:
            mine.set_exception(error)
            raise
        else:
            self._store(key, segment)
            return segment
        finally:
            with self._lock:
                del self._in_progress[key]

    def _store(self, key: Hashable, segment: HlsSegment) -> None:
        with self._lock:
            self._segments[key] = segment
            # The newest stays whatever its size, since its init and media are fetched apart.
            segments = self._segments
            while len(segments) > 1 and sum(map(len, segments.values())) > self._max_bytes:
                self._segments.popitem(last=False)


def make_segment(recording: RecordingReader, clip: Clip, *, is_damaged: bool = False) -> HlsSegment:
    """Convert a clip to an HLS segment. Damaged video is re-encoded, as browsers stop at it."""
    content, buffer = recording.video(clip), io.BytesIO()
    try:
        with (
            av.open(io.BytesIO(content), "r", format="matroska") as source,
            av.open(buffer, "w", format="mp4", container_options=_MUXER_OPTIONS) as output,
        ):
            packets = [packet for packet in source.demux() if packet.size]
            copyable = [] if is_damaged else packets
            pictures = _add_video_track(output, recording, clip, content, copyable)
            sound = _add_audio_track(output, recording, clip, packets)
            output.start_encoding()
            output.mux([*pictures, *sound])
    except av.FFmpegError as error:
        raise BadMedia(f"clip {clip.number} cannot be played: {error.strerror}") from error
    whole, at = buffer.getvalue(), 0
    while whole[at + 4 : at + 8] in (b"ftyp", b"moov"):
        at += int.from_bytes(whole[at : at + 4])
    return HlsSegment(whole[:at], whole[at:])


def _add_audio_track(
    output: OutputContainer, recording: RecordingReader, clip: Clip, packets: "list[av.Packet[Any]]"
) -> "Iterable[av.Packet[Any]]":
    """Add the output's audio track, and return its packets. Several source tracks are mixed."""
    own = [packet for packet in packets if packet.stream.type == "audio"]
    own.sort(key=lambda packet: packet.stream_index)
    if not (own and _is_plain_aac(source := own[0].stream)):
        return _encode_audio(add_aac(output, DEFAULT_SAMPLE_RATE, "stereo"), recording, clip)
    is_alone = len({packet.stream_index for packet in own}) == 1
    if is_alone and _covers_clip(clip, own, source.rate):
        return _copy_audio(output, clip, own)
    # Keep the rate and layout of the copied clips, since FFmpeg reads only the first init segment.
    track = add_aac(output, source.rate, _AAC_LAYOUTS[source.channels])
    return _encode_audio(track, recording, clip)


def _is_plain_aac(track: av.AudioStream) -> bool:
    context = track.codec_context
    return (
        context is not None
        and (context.name, context.profile) == ("aac", "LC")
        and (context.extradata or b"\0")[0] >> 3 == _AAC_LC_TYPE
        and track.rate in _AAC_RATES
        and track.channels in _AAC_LAYOUTS
    )


def _covers_clip(clip: Clip, packets: "list[av.Packet[Any]]", rate: int) -> bool:
    """Say whether audio packets fill the clip, with no gap to stall a browser and no priming."""
    step = AAC_FRAME_SAMPLES / rate
    times = [float((packet.pts or 0) * packet.time_base) for packet in packets]
    strays = (abs(time - times[0] - number * step) for number, time in enumerate(times))
    return (
        0 <= times[0] <= step + _ROUNDING_SECONDS
        and max(strays) < MIN_GAP_SECONDS
        and times[-1] + step + _ROUNDING_SECONDS >= clip.end - clip.start
    )


def _copy_audio(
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


def _encode_audio(
    track: av.AudioStream, recording: RecordingReader, clip: Clip
) -> "Iterable[av.Packet[Any]]":
    """Encode a clip's sound as AAC packets aligned to the stream's start, so clips abut exactly."""
    size, rate = AAC_FRAME_SAMPLES, track.rate
    first, stop = (math.ceil(round(time * rate) / size) * size for time in (clip.start, clip.end))
    stop = max(stop, first + size)
    begin, end = first - _MARGIN_PACKETS * size, stop + _MARGIN_PACKETS * size
    blocks = stream_sound(recording, begin / rate, end - begin, rate, track.layout.name)
    packets = encode_sound(track, blocks, begin)
    return (packet for packet in packets if first <= (packet.pts or 0) < stop)


def _add_video_track(
    output: OutputContainer,
    recording: RecordingReader,
    clip: Clip,
    content: bytes,
    packets: "list[av.Packet[Any]]",
) -> "Iterable[av.Packet[Any]]":
    """Add the output's video track, and return its packets: copied if possible, else encoded."""
    own = [packet for packet in packets if packet.stream.type == "video"]
    if own and _can_copy(clip, content, own[0].stream):
        return _copy_video(output, clip, own)
    screen = FrameRenderer(upright_size(clip, HD))
    rate = Fraction(clip.frame_rate or BLACK_RATE)
    track = add_h264(output, screen.size, rate, _TICK, _X264_OPTIONS)
    shown = screen.play(recording, clip.start, clip.end)
    frames = ((_ticks(picture.time), picture.frame) for picture in shown)
    return encode_pictures(track, frames, _ticks(clip.end))


def _can_copy(clip: Clip, content: bytes, track: av.VideoStream) -> bool:
    context = track.codec_context
    if clip.rotation or clip.mirrored or context is None or context.name != "h264":
        return False
    header = context.extradata or b""
    has_usual_lengths = len(header) >= 7 and header[4] & 3 == _NAL_LENGTH_BYTES - 1
    if context.profile not in _H264_PROFILES or not has_usual_lengths:
        return False
    _, frame = next(decode_clip(clip, content))
    return (
        frame.format.name in ("yuv420p", "yuvj420p")
        and frame.width * frame.height <= UHD[0] * UHD[1]
        and not (frame.interlaced_frame or is_hdr(frame))
    )


def _copy_video(
    output: OutputContainer, clip: Clip, packets: "list[av.Packet[Any]]"
) -> "list[av.Packet[Any]]":
    """Copy the video packets, retimed so that decoding runs from the clip's start to its end.

    A browser takes a frame's duration from the gap to the next decoding time, so each gap is set
    to its frame's duration. A frame that ran into the next clip would evict that from the buffer.
    """
    source = packets[0].stream
    track = output.add_stream_from_template(source, opaque=True)
    track.time_base = _TICK
    pixel_aspect = source.sample_aspect_ratio or Fraction(clip.width, source.width)
    track.codec_context.sample_aspect_ratio = pixel_aspect
    shown = [_ticks(clip.start + float((packet.pts or 0) * packet.time_base)) for packet in packets]
    until = dict(pairwise([*sorted(shown), _ticks(clip.end)]))
    lengths = [max(1, until[time] - time) for time in shown]
    decoded = list(accumulate(lengths[:-1], initial=shown[0]))
    # The muxer needs dts <= pts, so decoding times are moved back by this. It undoes the shift.
    delay = max(dts - pts for dts, pts in zip(decoded, shown, strict=True))
    opening = av.Packet(_with_parameter_sets(bytes(packets[0]), source.codec_context.extradata))
    opening.is_keyframe = True
    packets = [opening, *packets[1:]]
    for packet, pts, dts, length in zip(packets, shown, decoded, lengths, strict=True):
        packet.stream = track
        packet.time_base = _TICK
        packet.pts, packet.dts, packet.duration = pts, dts - delay, length
    return packets


def _with_parameter_sets(keyframe: bytes, header: bytes) -> bytes:
    units = _parameter_sets(header)
    sets = b"".join(len(unit).to_bytes(_NAL_LENGTH_BYTES) + unit for unit in units)
    is_delimited = keyframe[_NAL_LENGTH_BYTES] & 0x1F == _NAL_DELIMITER
    at = _NAL_LENGTH_BYTES + int.from_bytes(keyframe[:_NAL_LENGTH_BYTES]) if is_delimited else 0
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
