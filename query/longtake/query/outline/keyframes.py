"""Looks at stored keyframes, to find black ones and to read a heading a second time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image

from longtake.core.errors import BadMedia
from longtake.core.media.boxes import height, width
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg
from longtake.core.models.protocols import OcrModel
from longtake.core.storage.archive import UnreadableRecord
from longtake.query.outline.graphics import letters_of
from longtake.query.outline.material import ScreenText
from longtake.query.reading.scenes import bare_scene

# A black picture compresses to less than this, and all but a logo's worth of it is this dark.
_BLACK_JPEG_BYTES, _BLACK_PERCENTILE, _BLACK_LEVEL = 12_000, 99.5, 24
# Plain lettering is read at 0.99 or more, and misread lettering at about 0.85.
_SURELY_READ = 0.95
# Over a moving picture, only some keyframes show lettering clearly.
_FRAMES_READ = 5
_MARGIN = 0.03


@dataclass(frozen=True)
class KeyframeChecks:
    frames: StreamFrames
    ocr: OcrModel

    def is_black(self, time: float) -> bool:
        jpeg = self.frames.kept(time)
        if not jpeg or len(jpeg) > _BLACK_JPEG_BYTES:
            return False
        return any(
            np.percentile(np.asarray(picture.reduce(4).convert("L")), _BLACK_PERCENTILE)
            < _BLACK_LEVEL
            for picture in self._pictures_at([time])
        )

    def confirmed_sizes(self, text: ScreenText) -> list[float] | None:
        """Return the letter size of each line of a text, if OCR surely reads them the same again.

        An empty line is not looked for, and has a size of 0.
        """
        left, top, right, bottom = text.box
        box = (
            max(0, left - _MARGIN),
            max(0, top - _MARGIN),
            min(1, right + _MARGIN),
            min(1, bottom + _MARGIN),
        )
        wanted = [letters_of(line) for line in text.lines]
        middle = (text.start + text.end) / 2
        times = self.frames.keyframe_times(bare_scene(text.start, text.end))
        times.sort(key=lambda time: abs(time - middle))
        for picture in self._pictures_at(times[:_FRAMES_READ] or [middle]):
            part, sizes = crop(picture, box), {"": 0.0}
            for found in self.ocr.find(part):
                line = self.ocr.read(crop(part, found))
                if line.confidence >= _SURELY_READ and not line.is_partial:
                    # A line's height depends on its descenders, and its width on its letters.
                    pitch = width(found) * part.width / max(1, len(line.text))
                    size = math.sqrt(height(found) * part.height * pitch) / picture.height
                    sizes.setdefault(letters_of(line.text), size)
            if all(line in sizes for line in wanted):
                return [sizes[line] for line in wanted]
        return None

    def _pictures_at(self, times: list[float]) -> Iterator[Image]:
        for time in times:
            try:
                yield from_jpeg(self.frames.at(time))
            except (BadMedia, UnreadableRecord, OSError):
                continue  # A picture that is damaged, lost or expired confirms nothing.
