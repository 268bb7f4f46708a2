"""Renders a range of a stream as frames of one size, ready to encode as H.264."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import av
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from PIL import Image, ImageOps

from longtake.core.media.filters import deinterlaced
from longtake.core.media.frames import decode_clip, display_picture
from longtake.core.media.tonemap import is_hdr
from longtake.core.schema.clips import Clip
from longtake.core.storage.recording import RecordingReader

BT709 = 1
_UNSTATED, _BT601 = 2, 6
# If a picture states no colour matrix, players assume BT.709 when it has more lines than this.
_SD_LINES = 576
# The frame rate of black filler: enough for a player to seek, and cheap over an hour of sound.
BLACK_RATE = Fraction(2)

Size = tuple[int, int]
HD: Size = (1280, 720)
UHD: Size = (4096, 2304)
_BLACK_SIZE: Size = (320, 180)


@dataclass(frozen=True)
class RenderedFrame:
    time: float
    """When the frame came on screen. For a range's first frame, it may be before the range."""
    frame: av.VideoFrame
    rate: Fraction
    """The frame rate of the source that the frame came from."""


def upright_size(clip: Clip, most: Size) -> Size:
    if clip.is_sound_only:
        return _BLACK_SIZE
    sides = (clip.height, clip.width) if clip.rotation % 180 == 90 else (clip.width, clip.height)
    return fit_size(sides, most)


def fit_size(sides: Size, most: Size) -> Size:
    """Shrink a size to fit `most` (long side, short side), keeping its shape, with even sides."""
    scale = min(1, most[0] / max(sides), most[1] / min(sides))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in sides)
    return width, height


class FrameRenderer:
    """Scales frames to one size, letterboxing other shapes, and fills gaps with black frames."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._scaler = VideoReformatter()
        self._black = self._to_yuv(av.VideoFrame.from_image(Image.new("RGB", size)))

    def play(self, recording: RecordingReader, start: float, end: float) -> Iterator[RenderedFrame]:
        """Yield each frame that is on screen at some time from `start` to just before `end`."""
        reached = start
        for clip in recording.between(start, end):
            if clip.start < end and not clip.is_sound_only:
                yield from self._black_frames(reached, clip.start)
                rate = Fraction(clip.frame_rate or 25)
                for time, frame in _frames_in_range(clip, recording.video(clip), start, end):
                    yield RenderedFrame(time, self._render_frame(clip, frame), rate)
                reached = clip.end
        yield from self._black_frames(reached, end)

    def _black_frames(self, start: float, end: float) -> Iterator[RenderedFrame]:
        for number in range(math.ceil(round(end - start, 3) * BLACK_RATE)):
            yield RenderedFrame(start + number / BLACK_RATE, self._black, BLACK_RATE)

    def _render_frame(self, clip: Clip, frame: av.VideoFrame) -> av.VideoFrame:
        if frame.colorspace == _UNSTATED:
            frame.colorspace = BT709 if clip.height > _SD_LINES else _BT601
        width, height = self.size
        fills = math.isclose(clip.width / clip.height, width / height, rel_tol=0.01)
        if fills and not (clip.rotation or clip.mirrored or is_hdr(frame)):
            return self._to_yuv(deinterlaced(frame) if frame.interlaced_frame else frame)
        picture = display_picture(clip, frame, max(self.size))
        if picture.size != self.size:
            picture = ImageOps.pad(picture, self.size)
        return self._to_yuv(av.VideoFrame.from_image(picture))

    def _to_yuv(self, frame: av.VideoFrame) -> av.VideoFrame:
        return self._scaler.reformat(
            frame,
            *self.size,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BICUBIC,
        )


def _frames_in_range(
    clip: Clip, video: bytes, start: float, end: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    frames = decode_clip(clip, video)
    # If the clip's own first picture is damaged, the next is shown in its place.
    held = clip.start, next(frames)[1]
    for coming in frames:
        if coming[0] >= end:
            break
        if coming[0] > start:
            yield held
        held = coming
    yield held
