"""Calls the OCR model, within each window's budget: detects lines of text, and recognises them."""

from collections.abc import Iterable

from PIL.Image import Image, Resampling

from longtake.core.media.boxes import height, same_place, width
from longtake.core.media.pictures import crop
from longtake.core.models.protocols import OcrModel
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr import pixels
from longtake.indexer.stages.ocr.pages import OcrLine
from longtake.indexer.stages.ocr.pixels import Grey
from longtake.indexer.stages.ocr.sampling import SampledFrame

Band = tuple[float, float]
"""A horizontal strip of a picture: its top and bottom, as fractions of the height."""
WHOLE = (0.0, 1.0)

# The areas to which a picture is scaled down for detection. The cost is in proportion.
_QUICK_PIXELS, _CLOSE_PIXELS = 640 * 360, 1280 * 720
# The budget for close searches in one window, in whole pictures.
_CLOSE_LOOKS = 2.0
# A quick search breaks up lines that are less than this many of its pixels high.
_SMALL_LINE = 13
# A box that is less than this many times as wide as it is high may be texture.
_MIN_LENGTH = 3
_MARGIN = 0.04
# A line this many pixels high reads as well from the keyframe as from the video.
_LARGE_LINE = 26
# The budget for recognition in one window, in widths over heights: about 4,000 characters.
_MAX_LENGTH = 1400


class LineDetector:
    """Finds the boxes of text lines in a band of a frame, at one of three resolutions."""

    def __init__(self, model: OcrModel) -> None:
        self._model = model
        self._close_looks = 0.0

    def quickly(self, sample: SampledFrame, band: Band) -> list[Box]:
        return self._find(sample.rough, _QUICK_PIXELS, band)

    def roughly(self, sample: SampledFrame, band: Band) -> list[Box]:
        """Return the lines that are large enough to be seen at a quarter of the cost."""
        return _line_shaped(self._find(sample.rough, _QUICK_PIXELS // 4, band), sample)

    def closely(self, sample: SampledFrame, band: Band) -> list[Box] | None:
        """Search at high resolution. Return None if the video is small or the budget is spent."""
        if self._close_looks >= _CLOSE_LOOKS or _area(sample.sharp()) < 1.5 * _QUICK_PIXELS:
            return None
        self._close_looks += band[1] - band[0]
        return self._find(sample.sharp(), _CLOSE_PIXELS, band)

    def refined(self, sample: SampledFrame, boxes: list[Box]) -> list[Box]:
        """Search again at high resolution wherever a quick search has found small print."""
        small = [box for box in _line_shaped(boxes, sample) if is_small(box, sample)]
        for band in bands_around(small):
            if closer := self.closely(sample, band):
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
            # A line that the band's edge cuts through is outside the part that was asked about.
            if (upper > 0 or top == 0) and (lower < 1 or bottom == 1)
        ]


def is_small(box: Box, sample: SampledFrame) -> bool:
    scale: float = (_QUICK_PIXELS / _area(sample.rough)) ** 0.5
    sides = height(box) * sample.rough.height, width(box) * sample.rough.width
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


def _line_shaped(boxes: list[Box], sample: SampledFrame) -> list[Box]:
    return [box for box in boxes if sample.aspect * width(box) > _MIN_LENGTH * height(box)]


def _area(picture: Image) -> int:
    return picture.width * picture.height


class LineRecogniser:
    def __init__(self, model: OcrModel) -> None:
        self._model = model
        self._length = 0.0

    @property
    def is_spent(self) -> bool:
        return self._length >= _MAX_LENGTH

    def lines(self, box: Box, sample: SampledFrame, grey: Grey) -> list[OcrLine]:
        """Read the text in a box. Past the budget, return an empty line that is marked partial."""
        patch = pixels.patch(grey, box)
        if not patch.size:
            return []
        if self.is_spent:
            return [OcrLine("", 0, box, 0, patch, is_partial=True)]
        line = self._line(box, sample, grey)
        is_squat = 1 < patch.shape[1] / patch.shape[0] < 4 and patch.shape[0] > _LARGE_LINE
        if is_squat and len(line.text) > 2 and not line.is_well_read:
            # The detector can take two close lines of a title for one.
            halves = [self._line(half, sample, grey) for half in _halves(box)]
            if all(half.is_clear_text for half in halves):
                return halves
        return [line]

    def _line(self, box: Box, sample: SampledFrame, grey: Grey) -> OcrLine:
        patch = pixels.patch(grey, box)
        self._length += max(patch.shape) / min(patch.shape)
        picture = sample.rough if min(patch.shape) >= _LARGE_LINE else sample.sharp()
        found = self._model.read(crop(picture, box))
        text = "".join(filter(str.isprintable, found.text))
        return OcrLine(
            text, found.confidence, box, pixels.contrast(patch), patch, is_partial=found.is_partial
        )


def _halves(box: Box) -> tuple[Box, Box]:
    left, top, right, bottom = box
    part = 0.54 * height(box)
    return (left, top, right, top + part), (left, bottom - part, right, bottom)
