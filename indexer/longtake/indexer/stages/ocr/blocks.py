"""Groups lines of on-screen text that belong together, such as a name and a title, into blocks."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations
from math import inf
from statistics import median_low

from longtake.core.media.boxes import (
    around,
    height,
    same_place,
    same_row,
    shared_height,
    shared_width,
    width,
)
from longtake.core.schema.base import Box
from longtake.indexer.stages.ocr.pages import OcrPage
from longtake.indexer.stages.ocr.tracks import LineTrack

# A block is kept short, since it is quoted whole and has one vector.
_MAX_ROWS = 8
# A block's lines may be drawn on and taken off one after another, over this many samples.
_STAGGER = 1
_SCORE = re.compile(r"[\d\W]+")
# The widest gaps within a block, in heights of the smaller line.
_WORD_GAP, _SCORE_GAP, _COLUMN_GAP, _LINE_GAP = 1.0, 3.0, 8.0, 0.9
_PARAGRAPH_DROP = 1.4
_MIN_LETTERS = 3
_MIN_TABLE_ROWS, _MAX_CELL = 3, 32

Rows = tuple[tuple[LineTrack, ...], ...]


@dataclass(frozen=True)
class OcrBlock:
    """A `TextBlock` before it has its id and vector."""

    text: str
    box: Box
    start: float
    end: float
    time: float
    known_at: float
    moving: bool


def group_into_blocks(tracks: list[LineTrack], pages: list[OcrPage]) -> list[OcrBlock]:
    rolling = _rolling(tracks, pages)
    static = [track for track in tracks if track not in rolling]
    slots = _slots(static)
    pairs = [
        (one, other)
        for one, other in combinations(tracks, 2)
        if (one in rolling) == (other in rolling) and _belong_together(one, other, pages, slots)
    ]
    pairs += _table_cells(static)
    seen: dict[frozenset[LineTrack], tuple[Rows, list[int]]] = {}
    for number in range(len(pages)):
        present = [track for track in static if track.first <= number <= track.last]
        for group in _groups(present, pairs):
            for rows in _paragraphs(group):
                key = frozenset(track for row in rows for track in row)
                seen.setdefault(key, (rows, []))[1].append(number)
    found = [_block(rows, numbers, pages) for rows, numbers in _without_parts(seen, pages)]
    for group in _groups([track for track in tracks if track in rolling], pairs):
        for rows in _paragraphs(group, rolling=True):
            numbers = sorted({number for row in rows for track in row for number in track.readings})
            found.append(_block(rows, numbers, pages, moving=True))
    return [block for block in found if _has_content(block.text)]


def _rolling(tracks: list[LineTrack], pages: list[OcrPage]) -> set[LineTrack]:
    """Return the lines that are rolling credits, including one that has just entered below."""
    rising = [sum(line.rise > 0 for line in page.lines) for page in pages]
    busy = {number for number, count in enumerate(rising) if count > 1}
    return {t for t in tracks if t.rolls or (t.first == t.last and busy & {t.first, t.first + 1})}


def _table_cells(tracks: list[LineTrack]) -> list[tuple[LineTrack, LineTrack]]:
    """Return pairs of neighbouring table cells, found by gaps that line up over several rows."""
    cells = [track for track in tracks if len(track.text) <= _MAX_CELL]
    spaces = {}
    for one, other in combinations(cells, 2):
        if (met := _shared_sample(one, other)) and _in_step([one], [other]):
            a, b = sorted(met[1:])
            if same_row(a, b) and 0 < b[0] - a[2] < _COLUMN_GAP * min(height(a), height(b)):
                spaces[one, other] = a[2], a[1], b[0], a[3]
    return [
        pair
        for pair, space in spaces.items()
        if sum(_is_stacked(space, other) for other in spaces.values()) >= _MIN_TABLE_ROWS - 1
    ]


def _is_stacked(one: Box, other: Box) -> bool:
    is_near = -shared_height(one, other) < 3 * height(one)
    return is_near and shared_width(one, other) > 0 and not same_row(one, other)


def _shared_sample(one: LineTrack, other: LineTrack) -> tuple[int, Box, Box] | None:
    shared = sorted(one.readings.keys() & other.readings.keys())
    if not shared:
        return None
    number = shared[len(shared) // 2]
    return number, one.readings[number].box, other.readings[number].box


def _slots(static: list[LineTrack]) -> dict[LineTrack, list[LineTrack]]:
    """Map each line to all the lines that follow one another in its place on the screen."""
    successors = [
        (one, other)
        for one, other in permutations(static, 2)
        if other.first == one.last + 1
        and same_place(one.readings[one.last].box, other.readings[other.first].box)
    ]
    return {track: slot for slot in _groups(static, successors) for track in slot}


def _belong_together(
    one: LineTrack, other: LineTrack, pages: list[OcrPage], slots: dict[LineTrack, list[LineTrack]]
) -> bool:
    if not (met := _shared_sample(one, other)):
        return False
    number, a, b = met
    low, high = sorted((height(a), height(b)))
    gap, drop = -shared_width(a, b) * pages[number].aspect / low, -shared_height(a, b) / low
    if drop > _LINE_GAP or high > 3 * low:
        return False
    rolling = one not in slots
    in_step = rolling or _in_step([one], [other]) or _in_step(slots[one], slots[other])
    if not same_row(a, b):
        return gap < 0 and in_step
    if rolling:
        return gap < _COLUMN_GAP
    if high > 1.6 * low:
        return False
    if _SCORE.fullmatch(one.text) or _SCORE.fullmatch(other.text):
        return gap < _SCORE_GAP
    return gap < _WORD_GAP and in_step


def _in_step(one: list[LineTrack], other: list[LineTrack]) -> bool:
    """Say whether two sets of lines appear or vanish together, unlike a logo and a strap."""
    firsts = [min(track.first for track in side) for side in (one, other)]
    lasts = [max(track.last for track in side) for side in (one, other)]
    come, go = max(firsts) - min(firsts) <= _STAGGER, max(lasts) - min(lasts) <= _STAGGER
    # Text that is on screen at the window's start or end was not seen to appear or to vanish.
    is_seen_to_come = min(firsts) > 0
    is_seen_to_go = not any(track.stays for track in one + other)
    return (come and go) or (come and is_seen_to_come) or (go and is_seen_to_go)


def _groups(
    tracks: list[LineTrack], pairs: list[tuple[LineTrack, LineTrack]]
) -> list[list[LineTrack]]:
    group_of = {track: [track] for track in tracks}
    for one, other in pairs:
        if one in group_of and other in group_of and group_of[one] is not group_of[other]:
            joined = group_of[one] + group_of[other]
            group_of.update(dict.fromkeys(joined, joined))
    return [group for track, group in group_of.items() if group[0] is track]


def _levels(group: list[LineTrack]) -> dict[LineTrack, float]:
    """Return each line's vertical position, as if all were on screen at once, even if they roll."""
    levels: dict[LineTrack, float] = {}
    for track in sorted(group, key=lambda track: track.first):
        box = track.readings[track.first].box
        levels[track] = (box[1] + box[3]) / 2
        for placed in reversed(list(levels)[:-1]):
            if met := _shared_sample(placed, track):
                levels[track] = levels[placed] + (met[2][1] + met[2][3] - met[1][1] - met[1][3]) / 2
                break
    return levels


def _paragraphs(group: list[LineTrack], *, rolling: bool = False) -> list[Rows]:
    """Put lines in reading order, in blocks of a few rows. Credits are also split at wide gaps."""
    levels = _levels(group)
    rows: list[list[LineTrack]] = []
    for track in sorted(group, key=levels.__getitem__):
        if rows and levels[track] - levels[rows[-1][0]] < height(track.near(0).box) / 2:
            rows[-1].append(track)
        else:
            rows.append([track])
    drops = [levels[lower[0]] - levels[upper[0]] for upper, lower in pairwise(rows)]
    widest = _PARAGRAPH_DROP * median_low(drops) if rolling and drops else 1
    paragraphs: list[list[tuple[LineTrack, ...]]] = []
    for row, drop in zip(rows, [inf, *drops], strict=True):
        if drop > widest or len(paragraphs[-1]) == _MAX_ROWS:
            paragraphs.append([])
        paragraphs[-1].append(_across(row))
    return [tuple(paragraph) for paragraph in paragraphs]


def _across(row: list[LineTrack]) -> tuple[LineTrack, ...]:
    """Order a row from left to right. Where one place was read twice, keep the longer reading."""
    kept: dict[LineTrack, Box] = {}
    for track in sorted(row, key=lambda track: -len(track.text)):
        box = track.readings[track.read_in].box
        if all(shared_width(box, other) < width(box) / 2 for other in kept.values()):
            kept[track] = box
    return tuple(sorted(kept, key=kept.__getitem__))


def _without_parts(
    seen: dict[frozenset[LineTrack], tuple[Rows, list[int]]], pages: list[OcrPage]
) -> list[tuple[Rows, list[int]]]:
    """Merge a block that is partly shown, just before or after it is whole, into the whole one."""
    wholes: dict[frozenset[LineTrack], tuple[Rows, list[int]]] = {}
    for part in sorted(seen, key=len, reverse=True):
        rows, numbers = seen[part]
        left = set(numbers)
        for whole, (_, theirs) in wholes.items():
            if part < whole:
                first, after = min(seen[whole][1]), max(seen[whole][1]) + 1
                beside = left & {first - 1} if not pages[first].follows_a_cut else set()
                beside |= {n for n in left & {after} if not pages[n].follows_a_cut}
                theirs += beside
                left -= beside
        if left:
            wholes[part] = rows, list(numbers if len(left) > 1 else left)
    return list(wholes.values())


def _block(
    rows: Rows, numbers: list[int], pages: list[OcrPage], *, moving: bool = False
) -> OcrBlock:
    members = [track for row in rows for track in row]
    clarity = {number: sum(_clarity(track, number) for track in members) for number in numbers}
    best = min(number for number in numbers if clarity[number] >= 0.92 * max(clarity.values()))
    return OcrBlock(
        text="\n".join(" ".join(track.text for track in row) for row in rows),
        box=around(track.near(best).box for track in members),
        start=pages[min(numbers)].time,
        end=pages[max(numbers)].until,
        time=pages[best].time,
        known_at=pages[max(best, *(track.read_in for track in members))].time,
        moving=moving,
    )


def _clarity(track: LineTrack, number: int) -> float:
    line = track.readings.get(number)
    if line is None:
        return 0
    strongest = max(1, *(seen.contrast for seen in track.readings.values()))
    return line.contrast / strongest * (1 if line.text == track.text else 0.5)


def _has_content(text: str) -> bool:
    """Say whether text has three letters or digits (an ideograph counts as two), or is a score."""
    signs = [sign for sign in text if sign.isalnum()]
    letters = sum(1 + (unicodedata.east_asian_width(sign) == "W") for sign in signs)
    return (letters >= _MIN_LETTERS and len(set(signs)) > 1) or bool(re.search(r"\d ?- ?\d", text))
