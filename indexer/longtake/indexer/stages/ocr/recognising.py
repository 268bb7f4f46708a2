"""Reads the words in a box, within one window's allowance."""

from longtake.core.media.pictures import crop
from longtake.core.models.protocols import TextReader
from longtake.core.schema.streams import Box
from longtake.indexer.stages.ocr import pixels
from longtake.indexer.stages.ocr.pages import Line
from longtake.indexer.stages.ocr.pixels import Grey
from longtake.indexer.stages.ocr.sampling import Glance
from longtake.indexer.stages.ocr.similarity import height

# A line of this many pixels reads as well from the keyframe as from the video.
_LARGE_LINE = 26
# Reading costs by a line's width over its height. This is about 4,000 characters a window.
_MAX_LENGTH = 1400


class Recogniser:
    def __init__(self, model: TextReader) -> None:
        self._model = model
        self._length = 0.0

    @property
    def is_spent(self) -> bool:
        return self._length >= _MAX_LENGTH

    def lines(self, box: Box, glance: Glance, grey: Grey) -> list[Line]:
        """Once the allowance is spent, return a line with no words, which stays while it is up."""
        patch = pixels.patch(grey, box)
        if not patch.size:
            return []
        if self.is_spent:
            return [Line("", 0, box, 0, patch, is_partial=True)]
        line = self._line(box, glance, grey)
        is_squat = 1 < patch.shape[1] / patch.shape[0] < 4 and patch.shape[0] > _LARGE_LINE
        if is_squat and len(line.text) > 2 and not line.is_well_read:
            # The detector takes the close-set lines of a title for one.
            halves = [self._line(half, glance, grey) for half in _halves(box)]
            if all(half.is_wording for half in halves):
                return halves
        return [line]

    def _line(self, box: Box, glance: Glance, grey: Grey) -> Line:
        patch = pixels.patch(grey, box)
        self._length += max(patch.shape) / min(patch.shape)
        picture = glance.rough if min(patch.shape) >= _LARGE_LINE else glance.sharp()
        found = self._model.read(crop(picture, box))
        text = "".join(filter(str.isprintable, found.text))
        return Line(
            text, found.confidence, box, pixels.contrast(patch), patch, is_partial=found.is_partial
        )


def _halves(box: Box) -> tuple[Box, Box]:
    left, top, right, bottom = box
    part = 0.54 * height(box)
    return (left, top, right, top + part), (left, bottom - part, right, bottom)
