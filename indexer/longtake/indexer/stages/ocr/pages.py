"""What the steps of READ pass to each other."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from longtake.core import ranges
from longtake.core.models.local.lettering import may_be_cyrillic
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr.pixels import Grey
from longtake.indexer.stages.ocr.similarity import height, resembles, same_place, width

_WELL_READ = 0.9


@dataclass(frozen=True)
class OcrLine:
    text: str
    confidence: float
    box: Box
    contrast: float
    pixels: Grey = field(compare=False, repr=False)
    rise: float = 0
    """How far it has rolled since the glance before."""
    tries: int = 1
    is_partial: bool = False
    """It has lettering that could not be read."""

    @property
    def is_well_read(self) -> bool:
        return self.confidence >= _WELL_READ

    @property
    def is_wording(self) -> bool:
        return self.is_well_read and len(self.text) > 2


@dataclass(frozen=True)
class OcrPage:
    """The lines of one glance."""

    time: float
    until: float
    aspect: float
    lines: list[OcrLine]
    partial: list[OcrLine] = field(default_factory=list)
    """Those with lettering that could not be read, even if they gave no words."""
    follows_a_cut: bool = False
    is_skimmed: bool = False
    is_cut_short: bool = False
    """The window's allowance ran out before its last line."""

    @property
    def last_moment(self) -> float:
        return round(self.until - 0.001, 3)


# In heights. A shorter line counts only if it stays.
_LONG = 4
# Of the picture. The detector may take a speck, or a whole landscape, for a word.
_MIN_HEIGHT, _MAX_HEIGHT = 0.04, 0.3
_NEARBY_PAGES = 2


def unread(pages: list[OcrPage]) -> ranges.Ranges:
    return ranges.union(_spans(pages))


def without_lookalikes(lines: list[OcrLine], aspect: float) -> list[OcrLine]:
    """Beside a line that gives no words, one of letters that Cyrillic shares is likely Cyrillic."""
    is_foreign = any(e.is_partial and not e.text and _is_long(e, aspect) for e in lines)
    return [line for line in lines if line.text and not (is_foreign and may_be_cyrillic(line.text))]


def _is_long(line: OcrLine, aspect: float) -> bool:
    return aspect * width(line.box) >= _LONG * height(line.box)


def _spans(pages: list[OcrPage]) -> Iterator[ranges.Range]:
    for number, page in enumerate(pages):
        nearby = pages[max(0, number - _NEARBY_PAGES) : number + _NEARBY_PAGES + 1]
        others = [each for each in nearby if each is not page]
        if page.is_cut_short or any(_counts(line, page, others) for line in page.partial):
            yield page.time, page.until
            # It may have been up as well in a picture that was not searched in full.
            beside = pages[max(0, number - 1) : number + 2]
            yield from ((each.time, each.until) for each in beside if each.is_skimmed)


def _counts(line: OcrLine, page: OcrPage, others: list[OcrPage]) -> bool:
    """A title that fades in is doubtful too, but is read a moment later."""
    is_long = _is_long(line, page.aspect)
    if not (is_long or _MIN_HEIGHT <= height(line.box) <= _MAX_HEIGHT):
        return False
    if is_long and (line.is_well_read or not line.text):
        return True
    there = [each for other in others for each in other.lines if same_place(line.box, each.box)]
    if any(e.is_wording and not e.is_partial and resembles(line.text, e.text) for e in there):
        return False
    return any(same_place(line.box, each.box) for other in others for each in other.partial)
