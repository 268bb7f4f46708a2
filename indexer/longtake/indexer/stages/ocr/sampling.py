"""Samples about one frame a second for OCR, preferring stored keyframes to save decoding."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np
from av import VideoFrame
from PIL.Image import Image, Resampling

from longtake.core.errors import BadMedia
from longtake.core.media.frames import PICTURE_SIDE, StreamFrames, decode_clip, display_picture
from longtake.core.media.pictures import from_jpeg
from longtake.core.schema.clips import Clip
from longtake.core.schema.scans import Thumbnail
from longtake.core.storage.recording import RecordingReader
from longtake.core.telemetry.logs import log
from longtake.indexer.stages.ocr.pixels import Grey
from longtake.indexer.stages.scan.changes import THUMBNAIL_SIZE, score

# The time between samples. Text that is meant to be read stays on screen for longer.
_STEP_SECONDS = 1.0
_MIN_STEP_SECONDS, _LEEWAY = 0.4, 0.1
_SHARP_SIDE = 1920
# Fast motion passes for a cut too, which costs only an extra search.
_CUT_RESIDUE = 10
_BACKGROUND_SHARE = 0.1


@dataclass(frozen=True)
class SampledFrame:
    """A frame for OCR, which stands for the time from `time` to `until`."""

    time: float
    until: float
    rough: Image
    """The picture at a keyframe's size."""
    sharp: Callable[[], Image]
    """Returns the picture in high resolution, if the video remains. Call before the next sample."""
    last_frame: Callable[[], Image | None]
    """Returns the last frame before `until`, at the size of `rough`. Call it after `sharp`."""

    @property
    def aspect(self) -> float:
        return self.rough.width / self.rough.height

    def grey(self) -> Grey:
        return np.asarray(self.rough.convert("L"))


def sample_frames(
    start: float, end: float, recording: RecordingReader, frames: StreamFrames
) -> Iterator[SampledFrame]:
    for clip in recording.between(start, end):
        first, last = max(start, clip.start), min(end, clip.end)
        if first < last and not clip.is_sound_only:
            yield from _in_clip(first, last, clip, _ForwardDecoder(clip, recording), frames)


def kept_before(time: float, recording: RecordingReader, frames: StreamFrames) -> Image | None:
    """Return the last keyframe before a time, unless a gap lies between."""
    clip = next(recording.between(time - 0.001, time - 0.001), None) if time else None
    earlier = [kept for kept in frames.keyframe_times(clip) if kept < time] if clip else []
    jpeg = frames.kept(earlier[-1]) if earlier else None
    return from_jpeg(jpeg) if jpeg else None


def is_cut(before: Image, after: Image) -> bool:
    """Say whether the whole picture has changed between two samples."""
    small = (im.convert("RGB").resize(THUMBNAIL_SIZE, Resampling.BOX) for im in (before, after))
    one, other = (Thumbnail(time=0, pixels=image.tobytes()) for image in small)
    residue = score(other, [one]).residue
    if residue is None or residue >= _CUT_RESIDUE:
        return residue is not None
    # It is also a cut if one slide gives way to another on the same background.
    first, second = (np.frombuffer(thumb.pixels, np.uint8) for thumb in (one, other))
    is_background = (first == second) & (first == np.median(first))
    return bool(is_background.mean() >= _BACKGROUND_SHARE)


def _in_clip(
    first: float, last: float, clip: Clip, decoder: "_ForwardDecoder", frames: StreamFrames
) -> Iterator[SampledFrame]:
    kept = frames.keyframe_times(clip)
    for time, until in pairwise([*_times(first, last, kept), last]):
        rough = None if time in kept else decoder.picture(time, PICTURE_SIDE)
        if rough is None:
            jpeg = frames.kept(max((at for at in kept if at <= time), default=time))
            if jpeg is None:
                continue
            rough = from_jpeg(jpeg)
        sharp = cache(partial(_sharpest, clip, decoder, time, rough))
        last_frame = partial(decoder.picture, until - 0.001, PICTURE_SIDE)
        yield SampledFrame(time, until, rough, sharp, last_frame)


def _times(first: float, last: float, kept: list[float]) -> list[float]:
    """Choose the sample times: the keyframes, and enough others to fill the gaps between them."""
    stops = [first, *(time for time in kept if first < time < last), last]
    times: list[float] = []
    for time, following in pairwise(stops):
        if following - time >= _MIN_STEP_SECONDS or following == last:
            steps = max(1, math.ceil((following - time) / _STEP_SECONDS - _LEEWAY))
            between = (time + step * (following - time) / steps for step in range(1, steps))
            times += [time, *(round(at, 3) for at in between)]
    return times if times[0] - first < _MIN_STEP_SECONDS else [first, *times]


def _sharpest(clip: Clip, decoder: "_ForwardDecoder", time: float, rough: Image) -> Image:
    is_larger = max(clip.width, clip.height) > max(rough.size)
    return (is_larger and decoder.picture(time, _SHARP_SIDE)) or rough


class _ForwardDecoder:
    def __init__(self, clip: Clip, recording: RecordingReader) -> None:
        self._clip = clip
        self._frames = self._decoded(recording)
        self._shown: tuple[float, VideoFrame] | None = None
        self._coming: tuple[float, VideoFrame] | None = None

    def picture(self, time: float, side: int) -> Image | None:
        self._coming = self._coming or next(self._frames, None)
        while self._coming and self._coming[0] <= time:
            self._shown, self._coming = self._coming, next(self._frames, None)
        return display_picture(self._clip, self._shown[1], side) if self._shown else None

    def _decoded(self, recording: RecordingReader) -> Iterator[tuple[float, VideoFrame]]:
        try:
            yield from decode_clip(self._clip, recording.video(self._clip))
        except BadMedia as error:
            # Expired or damaged. Coverage says so already, and the keyframes may be there.
            log.debug("reading_keyframes_only", clip=self._clip.number, cause=str(error))
            self._shown = None
