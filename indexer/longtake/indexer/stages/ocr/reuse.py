"""Reuses lines from one sampled frame in the next, by their pixels, so that each is read once."""

from dataclasses import replace

from longtake.core.media.boxes import (
    area,
    height,
    raised,
    same_place,
    same_row,
    shared_area,
    shared_width,
    width,
)
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr import pixels
from longtake.indexer.stages.ocr.pages import OcrLine, OcrPage
from longtake.indexer.stages.ocr.pixels import Grey

MIN_ROLLING_LINES = 4
# A rolling line is not read until it is this far inside the picture, and so is whole.
_ENTRANCE = 0.01


def still_present(lines: list[OcrLine], grey: Grey) -> list[OcrLine]:
    """Return the lines whose pixels are unchanged in a new picture, or have only scrolled."""
    kept, others = [], []
    for line in lines:
        if pixels.is_unchanged(grey, line.box, line.pixels):
            kept.append(replace(line, rise=0))
        else:
            others.append(line)
    legible = [line for line in others if line.is_well_read]
    rise = pixels.rise(grey, [(line.box, line.pixels) for line in legible])
    for line in others if rise else []:
        box = raised(line.box, rise)
        if pixels.is_at(grey, box, line.pixels):
            kept.append(replace(line, box=box, rise=rise, pixels=pixels.patch(grey, box)))
    return kept


def already_rolling(boxes: list[Box], before: Grey, grey: Grey) -> list[OcrLine]:
    """Return textless placeholders for the rolling credits that the previous window has read."""
    found = [(box, patch) for box in boxes if (patch := pixels.patch(grey, box)).size]
    moved = [pair for pair in found if not pixels.is_unchanged(before, *pair)]
    fall = pixels.rise(before, moved)
    lines = [
        OcrLine("", 1, box, 0, patch, -fall)
        for box, patch in moved
        if fall < 0 and box[3] - fall < 0.95 and pixels.is_at(before, raised(box, fall), patch)
    ]
    return lines if len(lines) >= MIN_ROLLING_LINES else []


def disturbed(before: list[OcrLine], kept: list[OcrLine]) -> list[Box]:
    """Return the boxes of well-read lines that have changed or gone, or none if text scrolls."""
    if any(line.rise for line in kept):
        return []
    unchanged = {line.box for line in kept}
    return [line.box for line in before if line.is_well_read and line.box not in unchanged]


def backdate(lines: list[OcrLine], page: OcrPage, grey: Grey) -> None:
    """Add to an earlier, partly searched page each of these lines that its picture also shows."""
    for line in lines:
        is_known = line.rise or any(same_place(line.box, other.box) for other in page.lines)
        if not is_known and pixels.is_at(grey, line.box, line.pixels):
            page.lines.append(replace(line, contrast=pixels.contrast(pixels.patch(grey, line.box))))


def new_boxes(boxes: list[Box], lines: list[OcrLine]) -> list[Box]:
    """Return the detected boxes that no known line covers, and that so need to be read."""
    known = [line for line in lines if not _deserves_another_try(line)]
    rolling = [line.box for line in known if line.rise]
    return [
        box
        for box in boxes
        if not any(_covers(line, box) for line in known)
        and sum(shared_area(box, other) for other in rolling) < area(box) / 2
        and not (rolling and (box[3] > 1 - _ENTRANCE or box[1] < _ENTRANCE))
    ]


def with_read(lines: list[OcrLine], box: Box, found: list[OcrLine]) -> list[OcrLine]:
    """Replace the lines in a box with those that have just been read there."""
    old = [line for line in lines if _is_within(line.box, box)]
    if old:
        found = [replace(line, rise=old[0].rise, tries=old[0].tries + 1) for line in found]
    return [line for line in lines if line not in old] + found


def _is_within(known: Box, box: Box) -> bool:
    return same_place(known, box) and height(box) < 2 * height(known)


def _deserves_another_try(line: OcrLine) -> bool:
    is_cut = line.box[3] + line.rise > 1 - _ENTRANCE and line.rise > 0
    return is_cut or (not line.is_well_read and line.tries == 1)


def _covers(line: OcrLine, box: Box) -> bool:
    """Say whether a detected box is just this known line, and so need not be read again."""
    is_as_wide = width(box) - shared_width(line.box, box) < min(height(box) / 3, width(box) / 4)
    # A box that is much less tall than a badly read line may be one of its two rows.
    lowest = 0 if line.is_well_read else 0.6
    return is_as_wide and same_row(line.box, box) and lowest < height(box) / height(line.box) < 1.7
