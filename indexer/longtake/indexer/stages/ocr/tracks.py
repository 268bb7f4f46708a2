"""Follows each line of on-screen text across sampled frames, and chooses its best reading."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from longtake.core.media.boxes import height, raised, same_place, width
from longtake.indexer.stages.ocr.pages import (
    CLOCK,
    OcrLine,
    OcrPage,
    is_part,
    normalised,
    resembles,
    says_the_same,
)

# The number of samples in which a line may be missed or misread.
_MAX_MISSED = 2
# A line that is seen once, this near the edge, is cut off by it.
_EDGE = 0.004
# A line of this many letters is kept even if a side cuts it off: it may be an undetected ticker.
_LONG_LINE = 24
_LEGIBLE, _LIKELY, _SURE = 0.6, 0.85, 0.95
_FIGURE = re.compile(r"(\d+(?:\s?[:.\uff1a]\s?\d\d+)*)")
_ONLY_CLOCK = re.compile(rf"\W*{CLOCK.pattern}\W*(?-i:[A-Z]{{1,3}}T|UTC)?", re.IGNORECASE)

Readings = dict[int, OcrLine]
"""A line's reading in each sample, by the sample's number."""


@dataclass(frozen=True, eq=False)
class LineTrack:
    """One line of text over time. `read_in` is the first sample that gave its chosen `text`."""

    text: str
    read_in: int
    readings: Readings
    stays: bool
    """The line is still on screen when the window ends."""

    @property
    def first(self) -> int:
        return min(self.readings)

    @property
    def last(self) -> int:
        return max(self.readings)

    @property
    def rolls(self) -> bool:
        rises = sum(line.rise > 0 for line in self.readings.values())
        return 2 * rises >= len(self.readings) - 1 > 0

    def near(self, number: int) -> OcrLine:
        return self.readings[min(self.readings, key=lambda at: abs(at - number))]


def track_lines(pages: list[OcrPage]) -> list[LineTrack]:
    runs = (run for readings in _linked(pages) for run in _versions(_without_counters(readings)))
    settled = (_track_of(run, stays=len(pages) - 1 in run) for run in runs)
    return list(filter(_is_real_text, settled))


def _linked(pages: list[OcrPage]) -> list[Readings]:
    linked: list[Readings] = []
    for number, page in enumerate(pages):
        waiting = [readings for readings in linked if number - max(readings) <= _MAX_MISSED + 1]
        legible = (line for line in page.lines if line.confidence >= _LEGIBLE)
        lines = [line for line in legible if normalised(line.text)]
        pairs = sorted(
            (rank, at, place)
            for at, line in enumerate(lines)
            for place, readings in enumerate(waiting)
            if _may_continue(readings, line, pages[max(readings) + 1 : number + 1])
            if (rank := _rank(readings[max(readings)], line))
        )
        taken = set()
        for _, at, place in pairs:
            if at not in taken and number not in waiting[place]:
                waiting[place][number] = lines[at]
                taken.add(at)
        linked += [{number: line} for at, line in enumerate(lines) if at not in taken]
    return linked


def _may_continue(readings: Readings, new: OcrLine, since: list[OcrPage]) -> bool:
    """Say whether a line may extend a track. Across a cut, it needs the same text and no gap."""
    if not any(page.follows_a_cut for page in since):
        return True
    old = readings[max(readings)]
    is_sure = old.is_well_read and new.is_well_read
    return len(since) == 1 and (not is_sure or says_the_same(old.text, new.text))


def _rank(old: OcrLine, new: OcrLine) -> tuple[int, float] | None:
    """Rank how well a line continues an earlier one, lowest first. Return None if it does not."""
    expected = raised(old.box, new.rise)
    distance = abs(expected[0] - new.box[0]) + abs(expected[1] - new.box[1])
    before, now = normalised(old.text), normalised(new.text)
    stays = same_place(expected, new.box)
    if before == now and stays:
        return 0, distance
    recounted = _FIGURE.sub("0", old.text) == _FIGURE.sub("0", new.text)
    is_alike = resembles(old.text, new.text)
    if stays and (is_alike or recounted or before in now or now in before):
        return 1, distance
    # A sign moves with the camera. Credits that repeat a name are followed by their roll instead.
    is_as_wide = abs(width(old.box) - width(new.box)) < height(new.box)
    if is_alike and is_as_wide and len(now) > 2 and not (old.rise or new.rise):
        return 2, distance
    return None


def _without_counters(readings: Readings) -> Readings:
    """Remove from a line's readings any ticking clock, and any number that keeps changing."""
    pieces = {number: _FIGURE.split(line.text) for number, line in readings.items()}
    usual = Counter(map(len, pieces.values())).most_common(1)[0][0]
    pieces = {number: parts for number, parts in pieces.items() if len(parts) == usual}
    running = set()
    for place in range(1, usual, 2):
        figures = [parts[place] for parts in pieces.values()]
        changes = sum(one != other for one, other in pairwise(figures))
        if changes > max(2, len(figures) / 2) or (changes and any(map(CLOCK.match, figures))):
            running.add(place)
    if not running:
        return readings
    return {
        number: replace(readings[number], text=_without(parts, running))
        for number, parts in pieces.items()
    }


def _without(parts: list[str], places: set[int]) -> str:
    kept = "".join(part for place, part in enumerate(parts) if place not in places)
    return " ".join(kept.split()).strip(" |-:")


def _versions(readings: Readings) -> list[Readings]:
    """Split a line's readings where its text clearly changes for good, as a score does."""
    runs = groupby(readings.items(), lambda item: normalised(item[1].text))
    groups = [dict(run) for _, run in runs]
    versions: list[Readings] = [{}]
    held = ""
    for place, group in enumerate(groups):
        best = max(group.values(), key=lambda line: line.confidence)
        later_texts = (normalised(later[min(later)].text) for later in groups[place + 1 :])
        returns = normalised(held) in later_texts
        is_figure = _FIGURE.findall(best.text) and best.confidence >= _LIKELY
        if len(group) > 1 and (best.confidence >= _SURE or is_figure) and not returns:
            if held and not (is_part(held, best.text) or is_part(best.text, held)):
                versions.append({})
            held = best.text
        versions[-1].update(group)
    return versions


def _track_of(readings: Readings, *, stays: bool) -> LineTrack:
    """Build a track with the text read most often and confidently, or a confident longer one."""
    votes: dict[str, float] = {}
    for line in readings.values():
        votes[line.text] = votes.get(line.text, 0) + line.confidence**8 * line.contrast
    text = max(votes, key=votes.__getitem__)
    for line in readings.values():
        is_longer = len(normalised(line.text)) > len(normalised(text)) + 1
        if is_longer and line.confidence >= _SURE and is_part(text, line.text):
            text = line.text
    read_in = min(at for at, line in readings.items() if line.text == text)
    return LineTrack(text, read_in, readings, stays)


def _is_real_text(track: LineTrack) -> bool:
    """Say whether a track is real text, and not just a clock or a texture misread as letters."""
    alike = [line for line in track.readings.values() if line.text == track.text]
    confidence = max(line.confidence for line in alike)
    if not normalised(track.text) or _ONLY_CLOCK.fullmatch(track.text):
        return False
    if len(alike) > 1:
        return confidence >= _LIKELY
    left, top, right, bottom = alike[0].box
    is_crawl = len(normalised(track.text)) >= _LONG_LINE and confidence >= _SURE
    if min(top, 1 - bottom) < _EDGE or (min(left, 1 - right) < _EDGE and not is_crawl):
        return False
    # What is fading in at the window's end will be read better in the next.
    is_risky = len(normalised(track.text)) < 6 or track.stays
    return confidence >= (_SURE if is_risky else _LIKELY)
