"""Says when text was on screen that could not be read."""

from collections.abc import Iterator

from longtake.core import ranges
from longtake.core.models.local.lettering import may_be_cyrillic
from longtake.indexer.stages.ocr.pages import Line, Page
from longtake.indexer.stages.ocr.similarity import height, resembles, same_place, width

# In heights. A shorter line counts only if it stays.
_LONG = 4
# Of the picture. The detector may take a speck, or a whole landscape, for a word.
_MIN_HEIGHT, _MAX_HEIGHT = 0.04, 0.3
_NEARBY_PAGES = 2


def unread(pages: list[Page]) -> ranges.Ranges:
    return ranges.union(_spans(pages))


def without_lookalikes(lines: list[Line], aspect: float) -> list[Line]:
    """Beside a line that gives no words, one of letters that Cyrillic shares is likely Cyrillic."""
    is_foreign = any(e.is_partial and not e.text and _is_long(e, aspect) for e in lines)
    return [line for line in lines if line.text and not (is_foreign and may_be_cyrillic(line.text))]


def _is_long(line: Line, aspect: float) -> bool:
    return aspect * width(line.box) >= _LONG * height(line.box)


def _spans(pages: list[Page]) -> Iterator[ranges.Range]:
    for number, page in enumerate(pages):
        nearby = pages[max(0, number - _NEARBY_PAGES) : number + _NEARBY_PAGES + 1]
        others = [each for each in nearby if each is not page]
        if page.is_cut_short or any(_counts(line, page, others) for line in page.partial):
            yield page.time, page.until
            # It may have been up as well in a picture that was not searched in full.
            beside = pages[max(0, number - 1) : number + 2]
            yield from ((each.time, each.until) for each in beside if each.is_skimmed)


def _counts(line: Line, page: Page, others: list[Page]) -> bool:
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
