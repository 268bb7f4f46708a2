"""Reads the lines of each sampled frame, calling the OCR model only for what has changed."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from longtake.core.media.boxes import height, shared_height
from longtake.core.models.protocols import OcrModel
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr import pixels, reuse
from longtake.indexer.stages.ocr.pages import OcrLine, OcrPage, without_lookalikes
from longtake.indexer.stages.ocr.pixels import Grey
from longtake.indexer.stages.ocr.recognition import (
    WHOLE,
    Band,
    LineDetector,
    LineRecogniser,
    band_around,
    bands_around,
    is_small,
)
from longtake.indexer.stages.ocr.sampling import SampledFrame

# Searching a whole picture is most of the cost. In between, only known lines are looked at again.
_SEARCH_SECONDS = 1.6
# A band no higher than this is cheap enough to search at every sample.
_NARROW = 0.3
# A picture is still when less than this share of it changes.
_STILL = 0.01


class PageReader:
    """Turns a window's samples, in order, into pages. `earlier` gives one from just before it."""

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
        """Read a sample's `wanted` lines. `fixes` may correct the boxes before they are read."""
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
        """Search still text closely, since a slide may have print that a quick search misses."""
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
        """Remember the searched rows. The others keep their old pixels, so a slow fade adds up."""
        if band and self._searched is not None:
            rows = slice(round(band[0] * len(grey)), round(band[1] * len(grey)))
            self._searched = self._searched.copy()
            self._searched[rows] = grey[rows]
        self._searched_at = time
