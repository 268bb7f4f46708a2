"""Reads the lines of each sampled frame, calling the OCR model only for what has changed."""

from collections.abc import Callable, Iterable, Sequence
from math import inf

import numpy as np
from PIL.Image import Image, Resampling

from longtake.core import ranges
from longtake.core.media.boxes import height, same_place, shared_height, width
from longtake.core.media.pictures import crop
from longtake.core.models.protocols import OcrModel
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr import pixels, reuse
from longtake.indexer.stages.ocr.pages import OcrLine, OcrPage, without_lookalikes
from longtake.indexer.stages.ocr.pixels import Grey
from longtake.indexer.stages.ocr.sampling import SampledFrame

Band = tuple[float, float]
"""A horizontal strip of a picture: its top and bottom, as fractions of the height."""
WHOLE = (0.0, 1.0)

# The areas to which a picture is scaled down for detection. The cost is in proportion.
_QUICK_PIXELS, _CLOSE_PIXELS = 640 * 360, 1280 * 720
# The budget for high-resolution searches in one window, in whole pictures.
_CLOSE_LOOKS = 2.0
# A quick search breaks up lines that are less than this many of its pixels high.
_SMALL_LINE = 13
# A box that is less than this many times as wide as it is high may be texture.
_MIN_LENGTH = 3
_MARGIN = 0.04
# A line this many pixels high reads as well from the keyframe as from the video.
_LARGE_LINE = 26
# A window's budget for recognition, as a sum of lines' aspect ratios: about 4,000 characters.
_MAX_LENGTH = 1400

# Searching a whole picture is most of the cost. In between, only known lines are looked at again.
_SEARCH_SECONDS = 1.6
# A band no higher than this is cheap enough to search at every sample.
_NARROW = 0.3
# A picture is still when less than this share of it changes.
_STILL = 0.01


class PageReader:
    """Runs OCR on a window's frames, in order. `earlier` returns a frame from before the window."""

    def __init__(self, model: OcrModel, earlier: Callable[[], SampledFrame | None]) -> None:
        self.pages: list[OcrPage] = []
        self._earlier = earlier
        self._detector = LineDetector(model)
        self._recogniser = LineRecogniser(model)
        self._searched: Grey | None = None
        self._searched_at = -inf
        self._skimmed: list[tuple[OcrPage, Grey]] = []
        self._lines: list[OcrLine] = []
        self._is_slide = False

    def read(
        self,
        sample: SampledFrame,
        wanted: Callable[[Box], bool],
        fixes: Sequence[Callable[[list[Box], Grey], list[Box]]],
        *,
        thorough: bool,
        follows_a_cut: bool = False,
    ) -> OcrPage:
        """Read the lines of a frame whose boxes are `wanted`, after `fixes` adjust the boxes."""
        grey = sample.grey()
        is_first = self._searched is None
        band, is_still = self._what_changed(grey)
        before, self._lines = self._lines, reuse.still_present(self._lines, grey)
        is_soon = sample.time - self._searched_at < _SEARCH_SECONDS and not follows_a_cut
        skims = is_soon and not thorough and band is not None and band[1] - band[0] > _NARROW
        boxes: list[Box] | None
        if np.ptp(grey) <= pixels.NOISE:
            self._searched, self._lines, boxes = grey, [], []
        elif skims:
            # A title may be up for this sample alone. Credits will still be there at the next.
            is_rolling = any(line.rise for line in self._lines)
            large = [] if is_rolling else self._detector.roughly(sample, band or WHOLE)
            changed = filter(wanted, reuse.disturbed(before, self._lines))
            bands = bands_around([*self._new(large, wanted), *changed])
            boxes = [box for strip in bands for box in self._search(sample, strip, wanted)]
        else:
            boxes = self._find_small(sample, band, is_still)
            if boxes is None:
                boxes = self._search(sample, band, wanted, is_first) if band else []
            self._note_search(sample.time, grey, band)
        for fix in fixes:
            boxes = fix(boxes, grey)
        # Largest print first, so that a window that runs out of budget loses the smallest.
        is_over_budget = False
        for box in sorted(self._new(boxes, wanted), key=height, reverse=True):
            is_over_budget = self._recogniser.is_spent
            if found := self._recogniser.lines(box, sample, grey):
                self._lines = reuse.with_read(self._lines, box, found)
        partial = [line for line in self._lines if line.is_partial]
        page = OcrPage(
            sample.time,
            sample.until,
            sample.aspect,
            without_lookalikes(self._lines, sample.aspect),
            partial,
            follows_a_cut=follows_a_cut,
            is_skimmed=skims,
            is_over_budget=is_over_budget,
        )
        for skimmed in self._skimmed:
            reuse.backdate(page.lines, *skimmed)
        self._skimmed = [*self._skimmed, (page, grey)] if skims else []
        self.pages.append(page)
        return page

    def _find_small(
        self, sample: SampledFrame, band: Band | None, is_still: bool
    ) -> list[Box] | None:
        """If the frame looks like a slide, detect lines at high resolution to find small print."""
        legible = [line for line in self._lines if line.is_clear_text]
        is_slide = is_still and bool(legible)
        was_slide, self._is_slide = self._is_slide, is_slide
        if is_slide and not was_slide:
            return self._detector.closely(sample, WHOLE)
        if is_slide and band and any(is_small(line.box, sample) for line in legible):
            return self._detector.closely(sample, band)
        return None

    def _search(
        self,
        sample: SampledFrame,
        band: Band,
        wanted: Callable[[Box], bool],
        is_first: bool = False,
    ) -> list[Box]:
        boxes = self._new(self._detector.quickly(sample, band), wanted)
        if is_first and len(boxes) >= reuse.MIN_ROLLING_LINES and (earlier := self._earlier()):
            self._lines = reuse.already_rolling(boxes, earlier.grey(), sample.grey())
            boxes = self._new(boxes, wanted)
        return self._detector.refined(sample, boxes)

    def _new(self, boxes: list[Box], wanted: Callable[[Box], bool]) -> list[Box]:
        return reuse.new_boxes(list(filter(wanted, boxes)), self._lines)

    def _what_changed(self, grey: Grey) -> tuple[Band | None, bool]:
        if self._searched is None or self._searched.shape != grey.shape:
            self._searched, self._searched_at, self._lines, self._skimmed = grey, -inf, [], []
            return WHOLE, False
        changed = pixels.changes(self._searched, grey)
        rows = np.flatnonzero(changed.any(axis=1))
        if not len(rows):
            return None, True
        region = (0, float(rows[0] / len(grey)), 1, float((rows[-1] + 1) / len(grey)))
        touched = [line.box for line in self._lines if shared_height(line.box, region) > 0]
        return band_around([region, *touched]), bool(changed.mean() < _STILL)

    def _note_search(self, time: float, grey: Grey, band: Band | None) -> None:
        """Store the searched rows' pixels. Other rows keep old ones, so a slow fade is noticed."""
        if band and self._searched is not None:
            rows = slice(round(band[0] * len(grey)), round(band[1] * len(grey)))
            self._searched = self._searched.copy()
            self._searched[rows] = grey[rows]
        self._searched_at = time


class LineDetector:
    """Finds the boxes of text lines in a band of a frame, at one of three resolutions."""

    def __init__(self, model: OcrModel) -> None:
        self._model = model
        self._close_looks = 0.0

    def quickly(self, sample: SampledFrame, band: Band) -> list[Box]:
        return self._find(sample.rough, _QUICK_PIXELS, band)

    def roughly(self, sample: SampledFrame, band: Band) -> list[Box]:
        """Detect only large lines of text, at a quarter of the usual number of pixels."""
        return _line_shaped(self._find(sample.rough, _QUICK_PIXELS // 4, band), sample)

    def closely(self, sample: SampledFrame, band: Band) -> list[Box] | None:
        """Detect lines at high resolution, or return None for small video or a spent budget."""
        if self._close_looks >= _CLOSE_LOOKS or _area(sample.sharp()) < 1.5 * _QUICK_PIXELS:
            return None
        self._close_looks += band[1] - band[0]
        return self._find(sample.sharp(), _CLOSE_PIXELS, band)

    def refined(self, sample: SampledFrame, boxes: list[Box]) -> list[Box]:
        """Return the boxes, with those of small print detected again at high resolution."""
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
    return ranges.union(band_around([box]) for box in boxes)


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
        """Read the text in a box. If the OCR budget is spent, return an empty, partial line."""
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
