"""The lines in each glance: decides where to search, and reads only what is new."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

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
from longtake.indexer.stages.ocr.similarity import height, shared_height

# Searching a whole picture is most of the cost. In between, only known lines are looked at again.
_SEARCH_SECONDS = 1.6
# A band no higher than this is cheap enough to search at every glance.
_NARROW = 0.3
# A picture holds still when less than this share of it changes.
_STILL = 0.01


class PageReader:
    """Takes one window's glances, in order. `earlier` gives one from just before the window."""

    def __init__(self, model: OcrModel, earlier: Callable[[], SampledFrame | None]) -> None:
        self.pages: list[OcrPage] = []
        self._earlier = earlier
        self._finder = LineDetector(model)
        self._recogniser = LineRecogniser(model)
        self._searched: Grey | None = None
        self._searched_at = -inf
        self._skimmed: list[tuple[OcrPage, Grey]] = []
        self._lines: list[OcrLine] = []
        self._is_studied = False

    def read(
        self,
        glance: SampledFrame,
        wanted: Callable[[Box], bool],
        amends: Sequence[Callable[[list[Box], Grey], list[Box]]],
        *,
        thorough: bool,
        follows_a_cut: bool = False,
    ) -> OcrPage:
        """`amends` may correct the boxes that are found, before they are read."""
        grey = _grey(glance)
        is_first = self._searched is None
        band, is_still = self._what_changed(grey)
        before, self._lines = self._lines, reuse.carried(self._lines, grey)
        is_soon = glance.time - self._searched_at < _SEARCH_SECONDS and not follows_a_cut
        skims = is_soon and not thorough and band is not None and band[1] - band[0] > _NARROW
        boxes: list[Box] | None
        if np.ptp(grey) <= pixels.NOISE:
            self._searched, self._lines, boxes = grey, [], []
        elif skims:
            # A title may be up for this glance alone. Credits will still be there at the next.
            is_rolling = any(line.rise for line in self._lines)
            titles = (
                [] if is_rolling else self._new(self._finder.roughly(glance, band or WHOLE), wanted)
            )
            bands = bands_around([*titles, *filter(wanted, reuse.disturbed(before, self._lines))])
            boxes = [box for each in bands for box in self._search(glance, each, wanted)]
        else:
            boxes = self._study(glance, band, is_still)
            if boxes is None:
                boxes = self._search(glance, band, wanted, is_first) if band else []
            self._note_search(glance.time, grey, band)
        for amend in amends:
            boxes = amend(boxes, grey)
        # From the largest print down, since the smallest is what a full window should lose.
        is_cut_short = False
        for box in sorted(self._new(boxes, wanted), key=height, reverse=True):
            is_cut_short = self._recogniser.is_spent
            if found := self._recogniser.lines(box, glance, grey):
                self._lines = reuse.with_read(self._lines, box, found)
        aspect = glance.rough.width / glance.rough.height
        partial = [line for line in self._lines if line.is_partial]
        page = OcrPage(
            glance.time,
            glance.until,
            aspect,
            without_lookalikes(self._lines, aspect),
            partial,
            follows_a_cut=follows_a_cut,
            is_skimmed=skims,
            is_cut_short=is_cut_short,
        )
        for skimmed in self._skimmed:
            reuse.backdate(page.lines, *skimmed)
        self._skimmed = [*self._skimmed, (page, grey)] if skims else []
        self.pages.append(page)
        return page

    def _study(self, glance: SampledFrame, band: Band | None, is_still: bool) -> list[Box] | None:
        """Still words may be a slide's, with print too small for a quick look to notice."""
        legible = [line for line in self._lines if line.is_wording]
        is_slide = is_still and bool(legible)
        was_studied, self._is_studied = self._is_studied, is_slide
        if is_slide and not was_studied:
            return self._finder.closely(glance, WHOLE)
        if is_slide and band and any(is_small(line.box, glance) for line in legible):
            return self._finder.closely(glance, band)
        return None

    def _search(
        self,
        glance: SampledFrame,
        band: Band,
        wanted: Callable[[Box], bool],
        is_first: bool = False,
    ) -> list[Box]:
        boxes = self._new(self._finder.quickly(glance, band), wanted)
        if is_first and len(boxes) >= reuse.MIN_ROLLING_LINES and (earlier := self._earlier()):
            self._lines = reuse.already_rolling(boxes, _grey(earlier), _grey(glance))
            boxes = self._new(boxes, wanted)
        return self._finder.refined(glance, boxes)

    def _new(self, boxes: list[Box], wanted: Callable[[Box], bool]) -> list[Box]:
        return reuse.unread(list(filter(wanted, boxes)), self._lines)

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
        """Rows that are passed over keep their old pixels, so that a slow fade adds up."""
        if band and self._searched is not None:
            rows = slice(round(band[0] * len(grey)), round(band[1] * len(grey)))
            self._searched = self._searched.copy()
            self._searched[rows] = grey[rows]
        self._searched_at = time


def _grey(glance: SampledFrame) -> Grey:
    return np.asarray(glance.rough.convert("L"))
