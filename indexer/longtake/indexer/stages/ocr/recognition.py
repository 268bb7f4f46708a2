"""Looks for lines of text, at the scale that their size calls for."""

from collections.abc import Iterable

from PIL.Image import Image, Resampling

from longtake.core.media.pictures import crop
from longtake.core.models.protocols import OcrModel
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr import pixels
from longtake.indexer.stages.ocr.pages import OcrLine
from longtake.indexer.stages.ocr.pixels import Grey
from longtake.indexer.stages.ocr.sampling import SampledFrame
from longtake.indexer.stages.ocr.similarity import height, same_place, width

Band = tuple[float, float]
"""A top and a bottom, as fractions of the picture."""
WHOLE = (0.0, 1.0)

# The areas to which a picture is scaled down. The cost is in proportion.
_QUICK_PIXELS, _CLOSE_PIXELS = 640 * 360, 1280 * 720
# Whole pictures, in one window.
_CLOSE_LOOKS = 2.0
# In pixels of the quick look, which breaks up lower lines.
_SMALL_LINE = 13
# In heights. Small specks that are shorter are texture.
_MIN_LENGTH = 3
_MARGIN = 0.04


class LineDetector:
    def __init__(self, model: OcrModel) -> None:
        self._model = model
        self._close_looks = 0.0

    def quickly(self, glance: SampledFrame, band: Band) -> list[Box]:
        return self._find(glance.rough, _QUICK_PIXELS, band)

    def roughly(self, glance: SampledFrame, band: Band) -> list[Box]:
        """Return the lines that are large enough to be seen at a quarter of the cost."""
        boxes = self._find(glance.rough, _QUICK_PIXELS // 4, band)
        aspect = glance.rough.width / glance.rough.height
        return [box for box in boxes if aspect * width(box) > _MIN_LENGTH * height(box)]

    def closely(self, glance: SampledFrame, band: Band) -> list[Box] | None:
        """Return None if the picture has no more to give, or the window has had its share."""
        if self._close_looks >= _CLOSE_LOOKS or _area(glance.sharp()) < 1.5 * _QUICK_PIXELS:
            return None
        self._close_looks += band[1] - band[0]
        return self._find(glance.sharp(), _CLOSE_PIXELS, band)

    def refined(self, glance: SampledFrame, boxes: list[Box]) -> list[Box]:
        """Look again, closely, where a quick look has found small print."""
        aspect = glance.rough.width / glance.rough.height
        lines = [box for box in boxes if aspect * width(box) > _MIN_LENGTH * height(box)]
        for top, bottom in bands_around(box for box in lines if is_small(box, glance)):
            if closer := self.closely(glance, (top, bottom)):
                boxes = [box for box in boxes if not any(same_place(box, b) for b in closer)]
                boxes += closer
        return boxes

    def _find(self, picture: Image, pixels: int, band: Band) -> list[Box]:
        top, bottom = band
        scale = min(1.0, (pixels / _area(picture)) ** 0.5)
        size = picture.width * scale, picture.height * scale * (bottom - top)
        strip = picture.resize(
            (max(1, round(size[0])), max(1, round(size[1]))),
            Resampling.BILINEAR,
            (0, top * picture.height, picture.width, bottom * picture.height),
        )
        return [
            (left, top + upper * (bottom - top), right, top + lower * (bottom - top))
            for left, upper, right, lower in self._model.find(strip)
            # What the band cuts through lies outside the part that was asked about.
            if (upper > 0 or top == 0) and (lower < 1 or bottom == 1)
        ]


def is_small(box: Box, glance: SampledFrame) -> bool:
    scale: float = (_QUICK_PIXELS / _area(glance.rough)) ** 0.5
    sides = height(box) * glance.rough.height, width(box) * glance.rough.width
    return scale * min(sides) < _SMALL_LINE


def band_around(boxes: list[Box]) -> Band:
    top, bottom = min(box[1] for box in boxes), max(box[3] for box in boxes)
    margin = max(_MARGIN, min(0.15, max(map(height, boxes)) / 2))
    return max(0.0, top - margin), min(1.0, bottom + margin)


def bands_around(boxes: Iterable[Box]) -> list[Band]:
    bands: list[Band] = []
    for top, bottom in sorted(band_around([box]) for box in boxes):
        if bands and top <= bands[-1][1]:
            bands[-1] = bands[-1][0], max(bottom, bands[-1][1])
        else:
            bands.append((top, bottom))
    return bands


def _area(picture: Image) -> int:
    return picture.width * picture.height


# A line of this many pixels reads as well from the keyframe as from the video.
_LARGE_LINE = 26
# Reading costs by a line's width over its height. This is about 4,000 characters a window.
_MAX_LENGTH = 1400


class LineRecogniser:
    def __init__(self, model: OcrModel) -> None:
        self._model = model
        self._length = 0.0

    @property
    def is_spent(self) -> bool:
        return self._length >= _MAX_LENGTH

    def lines(self, box: Box, glance: SampledFrame, grey: Grey) -> list[OcrLine]:
        """Once the allowance is spent, return a line with no words, which stays while it is up."""
        patch = pixels.patch(grey, box)
        if not patch.size:
            return []
        if self.is_spent:
            return [OcrLine("", 0, box, 0, patch, is_partial=True)]
        line = self._line(box, glance, grey)
        is_squat = 1 < patch.shape[1] / patch.shape[0] < 4 and patch.shape[0] > _LARGE_LINE
        if is_squat and len(line.text) > 2 and not line.is_well_read:
            # The detector takes the close-set lines of a title for one.
            halves = [self._line(half, glance, grey) for half in _halves(box)]
            if all(half.is_wording for half in halves):
                return halves
        return [line]

    def _line(self, box: Box, glance: SampledFrame, grey: Grey) -> OcrLine:
        patch = pixels.patch(grey, box)
        self._length += max(patch.shape) / min(patch.shape)
        picture = glance.rough if min(patch.shape) >= _LARGE_LINE else glance.sharp()
        found = self._model.read(crop(picture, box))
        text = "".join(filter(str.isprintable, found.text))
        return OcrLine(
            text, found.confidence, box, pixels.contrast(patch), patch, is_partial=found.is_partial
        )


def _halves(box: Box) -> tuple[Box, Box]:
    left, top, right, bottom = box
    part = 0.54 * height(box)
    return (left, top, right, top + part), (left, bottom - part, right, bottom)
