"""Decodes a source's first frames to learn its frame rate, rotation and kind of timestamps."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from itertools import chain, dropwhile, islice, pairwise
from typing import Any, cast

import av
from av.container import InputContainer
from av.video.reformatter import ColorTrc

from longtake.core.errors import BadMedia
from longtake.core.media.frames import prepare_decoder
from longtake.core.schema.base import Note
from longtake.core.telemetry.logs import log
from longtake.core.text.stream_names import printable, read_failure
from longtake.ingest.sources import tracks
from longtake.ingest.sources.container import MediaFile, RawPacket, demux_packets

# Longer than any usual run of B-frames, so that timestamps in the wrong order show themselves.
INSPECTED_FRAMES = 12
# Minutes of footage: room for a capture that starts mid-GOP, without reading all of a ruined file.
MOST_PACKETS_BEFORE_A_FRAME = 10_000
# FFmpeg's own guess for a stream that states no rate.
DEFAULT_RATE = Fraction(25)
# Tracks seldom start or end together. Sound that is alone for longer gets clips of its own.
SHORTEST_SOUND_ALONE_MS = 500

_STILL_OR_MOVING_FORMATS = {"apng", "gif", "mjpeg"}
_IPT_MATRIX = 15
_WRONG_COLOURS = Note(
    kind="picture_track",
    text="the pictures are indexed in wrong colours, since they are Dolby Vision with no HDR10 or "
    "HLG layer (convert the source to one of those)",
)


class TimestampKind(Enum):
    """What the timestamps on a source's packets mean."""

    SHOWN = auto()
    """Each timestamp says when its picture is shown."""
    STORED = auto()
    """The timestamps are the right ones, but given out in storage order, as in AVI."""
    ABSENT = auto()
    """Some or all packets have no usable timestamp, so frames are timed by counting them."""


@dataclass(frozen=True)
class AudioShift:
    """The correction that puts one audio track of a file in step with its video."""

    seconds: float
    """The seconds to add to the audio track's timestamps."""
    is_apart: bool
    """True if the track may be stored so far from its video that it needs its own demuxer."""
    pictures_end: float


@dataclass(frozen=True)
class VideoInfo:
    """What must be known about a source's video before its packets can be timed and cut."""

    stamps: TimestampKind
    first_pts: int | None
    """The first shown frame's timestamp, or None if it has none or they are in storage order."""
    rate: Fraction
    rotation: int
    mirrored: bool
    timecode: str | None
    lead: int = 0
    """For how many milliseconds sound plays before the first frame."""
    unshown: float = 0
    """Seconds on a player's clock before the timeline's 0, as when it waits for a keyframe."""
    audio_shifts: Mapping[int, AudioShift] = field(default_factory=dict)
    notes: Sequence[Note] = ()


def inspect_packets(
    video: av.VideoStream,
    packets: Iterator[RawPacket],
    path: object,
    check_stop: Callable[[], None],
) -> VideoInfo:
    """Decode the first few frames among `packets`, and describe the video."""
    container = cast(InputContainer, video.container)
    stamped: list[int | None] = []
    for frame in islice(first_frames(video, path, packets), INSPECTED_FRAMES):
        check_stop()
        if not stamped:
            rotation, mirrored = _orientation(frame)
            notes = [_WRONG_COLOURS] if _needs_dolby_vision(frame, video) else []
        stamped.append(frame.pts)
    stamps = _timestamp_kind(stamped, video)
    tags = [video.metadata, container.metadata, *(s.metadata for s in container.streams.data)]
    return VideoInfo(
        stamps=stamps,
        first_pts=None if stamps is TimestampKind.STORED else stamped[0],
        rate=video.guessed_rate or video.average_rate or DEFAULT_RATE,
        rotation=rotation,
        mirrored=mirrored,
        timecode=next((tag["timecode"] for tag in tags if "timecode" in tag), None),
        notes=notes,
    )


def first_frames(
    video: av.VideoStream, path: object, packets: "Iterator[RawPacket] | None" = None
) -> Iterator[av.VideoFrame]:
    """Decode and yield frames from the first keyframe on. Raise `BadMedia` if there are none."""
    container = cast(InputContainer, video.container)
    if video.codec_context.is_open:
        video.codec_context.flush_buffers()
    else:
        prepare_decoder(video.codec_context)
    frames = _decode_opening(packets or demux_packets(container), video, path)
    needed = 2 if container.format.name in _STILL_OR_MOVING_FORMATS else 1
    opening = list(islice(frames, needed))
    if not opening:
        raise BadMedia(
            f"{printable(path)} holds no frame that can be decoded; it is damaged or encrypted, "
            "so get another copy"
        )
    if len(opening) < needed:
        raise tracks.still_image(path)
    yield from opening
    yield from frames


def check_audio(container: InputContainer, path: MediaFile, track: int | None) -> None:
    """Raise `BadMedia` unless a source with no video has audio that can be decoded."""
    if not tracks.audio_tracks(container):
        raise BadMedia(f"{printable(path)} holds neither video nor sound; name a file that does")
    audio = tracks.choose_audio_track(container, track)
    if track and not audio:
        raise tracks.no_such_track(path, track, len(tracks.audio_tracks(container)))
    if not (audio and next(_decode_opening(demux_packets(container), audio, path), None)):
        raise BadMedia(
            f"{printable(path)} holds no video, and no sound that can be decoded; get another "
            "copy, or convert it to FLAC"
        )


def _decode_opening(every: Iterator[RawPacket], track: tracks.Track, path: object) -> Iterator[Any]:
    own = (packet for packet in every if packet.stream is track)
    packets = dropwhile(lambda p: not p.is_keyframe, islice(own, MOST_PACKETS_BEFORE_A_FRAME))
    try:
        for packet in chain(packets, [None]):
            try:
                yield from track.decode(packet)
            except av.FFmpegError as error:
                log.debug("opening_packet_undecodable", cause=error.strerror)
    except av.FFmpegError as error:
        log.debug("opening_unreadable", cause=error.strerror)
    except OSError as error:
        raise read_failure(path, error) from error


def _orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    """Return a frame's counter-clockwise rotation in degrees, and whether it is then mirrored."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 0, False
    a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
    mirrored = a * d < b * c
    return round(math.degrees(math.atan2(-b, -a if mirrored else a))) % 360, mirrored


def _needs_dolby_vision(frame: av.VideoFrame, video: av.VideoStream) -> bool:
    """Say whether the video is Dolby Vision with no base layer that can be shown by itself."""
    is_unstated = frame.color_trc == ColorTrc.UNSPECIFIED or frame.colorspace == _IPT_MATRIX
    is_hevc = tracks.codec_of(video) == "hevc"
    is_tagged = is_hevc and video.codec_context.codec_tag in ("dvh1", "dvhe")
    return is_unstated and (is_tagged or frame.side_data.get("DOVI_METADATA") is not None)


def _timestamp_kind(stamped: list[int | None], video: av.VideoStream) -> TimestampKind:
    known = [pts for pts in stamped if pts is not None]
    if len(known) < len(stamped):
        return TimestampKind.ABSENT
    # A clock that stands still cannot say in which order B-frames are shown.
    if len(known) == INSPECTED_FRAMES and len(set(known)) == 1 and video.codec_context.has_b_frames:
        return TimestampKind.ABSENT
    # AVI has no presentation times, and its B-frames may begin after the frames inspected.
    guessed = video.container.format.name == "avi" and video.codec_context.has_b_frames
    if guessed or any(later < earlier for earlier, later in pairwise(known)):
        return TimestampKind.STORED
    return TimestampKind.SHOWN
