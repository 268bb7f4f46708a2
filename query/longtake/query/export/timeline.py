"""Hits as an OpenTimelineIO timeline, whose clips are ranges of the original sources."""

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

# For sound alone, which has no frames.
_USUAL_RATE = 25
# A frame's time on the stream is rounded to the millisecond.
_ROUNDING_SECONDS = 0.001


@dataclass(frozen=True)
class _Original:
    """A source, counted in its own frames."""

    rate: float
    lead: float
    """The time on the stream of its first frame."""
    first: int
    """That frame's number: its timecode, or else its timestamp."""
    has_pictures: bool
    has_sound: bool

    def range(self, start: float, end: float) -> Any:
        """Cover every frame that is on screen between two times of the stream."""
        first = math.floor((start - self.lead + _ROUNDING_SECONDS) * self.rate)
        stop = math.ceil((end - self.lead - _ROUNDING_SECONDS) * self.rate)
        begin = RationalTime(self.first + first, self.rate)
        return TimeRange(begin, RationalTime(max(1, stop - first), self.rate))


def timeline(hits: Sequence[Hit], cuts: Sequence[ExportCut], check_stop: Callable[[], None]) -> str:
    schema = otio.schema
    video = schema.Track("V1", kind=schema.TrackKind.Video)
    audio = schema.Track("A1", kind=schema.TrackKind.Audio)
    files: dict[str, _Original] = {}
    for hit, cut in zip(hits, cuts, strict=True):
        check_stop()
        stream = cut.window.stream
        if (clip := next(cut.clips(), None)) is None:
            raise cut.unrecorded()
        if stream.source.kind in ("feed", "pipe"):
            # Its clock may have been reset at any time, so only this clip's is to be believed.
            original, whole = _original(cut.window, clip, clip.start, None), None
        else:
            original = files[stream.id] = files.get(stream.id) or _file(cut.window, clip)
            whole = original.range(0, max(cut.window.newest, _stated_end(cut.window)))
        span = original.range(cut.start, cut.end)
        for track, is_there in ((video, original.has_pictures), (audio, original.has_sound)):
            track.append(
                _clip(hit, stream, original, span, whole)
                if is_there
                else schema.Gap(duration=span.duration)
            )
    tracks = [track for track in (video, audio) if track.find_clips()]
    start = RationalTime(0, video[0].source_range.duration.rate)
    text: str = otio.core.serialize_json_to_string(schema.Timeline("longtake", tracks, start))
    return text


def _file(window: Window, fallback: Clip) -> _Original:
    """An editor counts a file's frames from its first, as the stream's timeline does."""
    sound_only = window.progress.done.sound_only
    lead = sound_only[0][1] if sound_only and sound_only[0][0] == 0 else 0
    recording = window.recording
    clip = recording.clip(recording.number_at(lead))
    if clip is None or clip.is_sound_only:
        return _original(window, fallback, 0, fallback.timecode)
    return _original(window, clip, lead, clip.timecode)


def _stated_end(window: Window) -> float:
    return 0 if window.recording.ending() else window.stream.source.duration or 0


def _original(window: Window, clip: Clip, lead: float, timecode: str | None) -> _Original:
    rate = float(Fraction(clip.frame_rate or _USUAL_RATE))
    stamp = lead if clip.source_time is None else clip.source_time - (clip.start - lead)
    first = frame_number(timecode or "", round(rate))
    return _Original(
        rate,
        lead,
        round(stamp * rate) if first is None else first,
        has_pictures=not clip.is_sound_only,
        has_sound=_has_sound(window, clip),
    )


def _has_sound(window: Window, clip: Clip) -> bool:
    """Once the video has expired there is no telling, and most sources have."""
    with suppress(BadMedia, av.FFmpegError):
        content = io.BytesIO(window.recording.video(clip))
        with av.open(content, "r", format="matroska") as container:
            return bool(container.streams.audio)
    return True


def _clip(hit: Hit, stream: Stream, original: _Original, span: Any, whole: Any) -> Any:
    schema = otio.schema
    if stream.source.kind == "pipe":
        reference = schema.MissingReference(hit.stream)
    else:
        reference = schema.ExternalReference(_url(stream.shown_source), whole)
    clip = schema.Clip(hit.stream, reference, span, {"longtake": hit.model_dump(mode="json")})
    best = original.range(hit.time, hit.time)
    clip.markers.append(schema.Marker(hit.quote or hit.caption or hit.stream, best))
    return clip


def _url(path: str) -> str:
    if is_url(path):
        return path
    if Path(path).is_absolute():
        return Path(path).as_uri()
    # An object, or the bare name that an upload had.
    scheme = "s3://" if path.startswith("s3://") else ""
    return scheme + quote(path.removeprefix(scheme))
