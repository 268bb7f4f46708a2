"""Writes hits as an OpenTimelineIO timeline, whose clips are ranges of the original sources."""

import io
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any
from urllib.parse import quote

import av
import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from longtake.core.errors import BadMedia
from longtake.core.media.timecodes import frame_number
from longtake.core.schema.clips import Clip
from longtake.core.schema.streams import Stream
from longtake.core.text.urls import is_url
from longtake.query.export.cuts import ExportCut
from longtake.query.reading.windows import Window
from longtake.query.schemas.search import Hit

# The frame rate of the timecodes of a source that has no picture.
_SOUND_ONLY_RATE = 25
# A frame's time on the stream is rounded to the millisecond.
_ROUNDING_SECONDS = 0.001


@dataclass(frozen=True)
class _SourceTiming:
    """Converts a stream's times to the frame numbers of its original source."""

    rate: float
    offset: float
    """The stream time of the source's first frame."""
    first: int
    """The number of the source's first frame, from its timecode or else its timestamp."""
    has_pictures: bool
    has_sound: bool

    def range(self, start: float, end: float) -> Any:
        """Return the source's frames that are on screen between two stream times, as a range."""
        first = math.floor((start - self.offset + _ROUNDING_SECONDS) * self.rate)
        stop = math.ceil((end - self.offset - _ROUNDING_SECONDS) * self.rate)
        begin = RationalTime(self.first + first, self.rate)
        return TimeRange(begin, RationalTime(max(1, stop - first), self.rate))


def timeline(hits: Sequence[Hit], cuts: Sequence[ExportCut], check_stop: Callable[[], None]) -> str:
    schema = otio.schema
    video = schema.Track("V1", kind=schema.TrackKind.Video)
    audio = schema.Track("A1", kind=schema.TrackKind.Audio)
    files: dict[str, _SourceTiming] = {}
    for hit, cut in zip(hits, cuts, strict=True):
        check_stop()
        stream = cut.window.stream
        if (clip := next(cut.clips(), None)) is None:
            raise cut.not_recorded_error()
        if stream.source.kind in ("feed", "pipe"):
            # A live source's clock may be reset at any time, so use this clip's own.
            timing, whole = _timing(cut.window, clip, clip.start, None), None
        else:
            timing = files[stream.id] = files.get(stream.id) or _file_timing(cut.window, clip)
            stated_end = 0 if cut.window.has_ended else stream.source.duration or 0
            whole = timing.range(0, max(cut.window.newest, stated_end))
        span = timing.range(cut.start, cut.end)
        for track, is_there in ((video, timing.has_pictures), (audio, timing.has_sound)):
            gap = schema.Gap(duration=span.duration)
            track.append(_clip(hit, stream, timing, span, whole) if is_there else gap)
    tracks = [track for track in (video, audio) if track.find_clips()]
    start = RationalTime(0, video[0].source_range.duration.rate)
    text: str = otio.core.serialize_json_to_string(schema.Timeline("longtake", tracks, start))
    return text


def _file_timing(window: Window, fallback: Clip) -> _SourceTiming:
    """Return a file's timing, counted from its first frame as a video editor counts it."""
    sound_only = window.progress.done.sound_only
    offset = sound_only[0][1] if sound_only and sound_only[0][0] == 0 else 0
    recording = window.recording
    clip = recording.clip(recording.number_at(offset))
    if clip is None or clip.is_sound_only:
        return _timing(window, fallback, 0, fallback.timecode)
    return _timing(window, clip, offset, clip.timecode)


def _timing(window: Window, clip: Clip, offset: float, timecode: str | None) -> _SourceTiming:
    rate = float(Fraction(clip.frame_rate or _SOUND_ONLY_RATE))
    stamp = offset if clip.source_time is None else clip.source_time - (clip.start - offset)
    first = frame_number(timecode or "", round(rate))
    return _SourceTiming(
        rate,
        offset,
        round(stamp * rate) if first is None else first,
        has_pictures=not clip.is_sound_only,
        has_sound=_has_sound(window, clip),
    )


def _has_sound(window: Window, clip: Clip) -> bool:
    """Say whether a clip has a sound track. Assume that it has if its video cannot be read."""
    with suppress(BadMedia, av.FFmpegError):
        content = io.BytesIO(window.recording.video(clip))
        with av.open(content, "r", format="matroska") as container:
            return bool(container.streams.audio)
    return True


def _clip(hit: Hit, stream: Stream, timing: _SourceTiming, span: Any, whole: Any) -> Any:
    schema = otio.schema
    if stream.source.kind == "pipe":
        reference = schema.MissingReference(hit.stream)
    else:
        reference = schema.ExternalReference(_url(stream.shown_source), whole)
    clip = schema.Clip(hit.stream, reference, span, {"longtake": hit.model_dump(mode="json")})
    best = timing.range(hit.time, hit.time)
    clip.markers.append(schema.Marker(hit.quote or hit.caption or hit.stream, best))
    return clip


def _url(path: str) -> str:
    if is_url(path):
        return path
    if Path(path).is_absolute():
        return Path(path).as_uri()
    # What is left is an S3 object, or the file name of an upload.
    scheme = "s3://" if path.startswith("s3://") else ""
    return scheme + quote(path.removeprefix(scheme))
