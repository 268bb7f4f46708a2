"""Gives each chapter its kind, and decides which of them start a programme."""

from collections.abc import Iterator
from itertools import pairwise

from longtake.core import ranges
from longtake.query.outline.adverts import SalesPitches, find_adverts
from longtake.query.outline.chapters import Cues
from longtake.query.outline.records import ChapterKind, Division

# A programme shows no picture like one of the programme before, within this many seconds.
_RECALL_SECONDS, _NEAR_SECONDS = 150, 15
_NOTHING_RECURS, _WHOLLY_NEW = 0.19, 0.25
_MIN_PAUSE_SECONDS = 0.7


def divisions_at(starts: list[float], cues: Cues, pitches: SalesPitches) -> Iterator[Division]:
    spans = list(pairwise([*starts, cues.material.end]))
    adverts = find_adverts(spans, cues, pitches)
    before: ChapterKind | None = None
    for number, (start, end) in enumerate(spans):
        kind: ChapterKind = "advert" if number in adverts else "programme"
        if ranges.length(ranges.within([(start, end)], cues.graphics.credits)) > (end - start) / 2:
            kind = "credits"
        is_new = (before == "advert") != (kind == "advert")
        if before and not is_new and kind == "programme":
            is_new = _is_new_programme(start, cues, follows_credits=before == "credits")
        yield Division(time=start, kind=kind, starts_programme=is_new)
        before = kind


def _is_new_programme(time: float, cues: Cues, *, follows_credits: bool) -> bool:
    if any(start <= time + 1 < end for start, end in cues.programme_cards):
        return True
    if cues.pause(time) < _MIN_PAUSE_SECONDS:
        return False
    near = cues.pictures_apart(time, _NEAR_SECONDS)
    is_unrelated = cues.pictures_apart(time, _RECALL_SECONDS) >= _NOTHING_RECURS
    if follows_credits:
        return is_unrelated
    if cues.logos_in(time - _NEAR_SECONDS, time) & cues.logos_in(time, time + _NEAR_SECONDS):
        return False
    if cues.logo_changes(time):
        return is_unrelated or near >= _NOTHING_RECURS or cues.is_black(time)
    return is_unrelated and (near >= _WHOLLY_NEW or cues.is_black(time))
