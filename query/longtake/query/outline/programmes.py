"""Decides which chapters are adverts or credits, and which of them start a programme."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from longtake.core import ranges
from longtake.core.models.protocols import TextEncoder
from longtake.core.vectors import Array
from longtake.query.outline.chapters import Cues
from longtake.query.outline.graphics import WEB_ADDRESS
from longtake.query.outline.material import cosines
from longtake.query.outline.records import ChapterKind, Division

# The longest advert, and the longest break, in which adverts may not have been told apart.
_ADVERT_SECONDS, _BREAK_SECONDS = 65, 280
_CURRENCY = "[$\u00a3\u20ac\u00a5\u20b9\u5186\u5143]"
_PRICE = re.compile(rf"{_CURRENCY} ?\d|\d ?{_CURRENCY}|\d ?% off\b|-\d\d ?%", re.IGNORECASE)
_PHONE_NUMBER = re.compile(r"(?<![\d,.])(?:0|\+|1-8)\d(?:[ .-]?\d){6,12}\b|\b555[ -]\d{4}\b")
# The text model matches these by meaning, in any language that it knows.
_PITCHES = (
    "Buy yours today.",
    "Order now, and get free delivery.",
    "Call us now for a free quote.",
    "Book now at our website.",
    "Available now in all good stores.",
    "Visit your nearest store today.",
    "The sale ends on Sunday, so hurry.",
    "Now half price, for a limited time only.",
    "Terms and conditions apply.",
    "Download the app, and start your free trial.",
    "Switch today and save money.",
    "Try it today.",
)
_LIKE_A_PITCH = 0.55
# A programme shows no picture like one of the programme before, within this many seconds.
_RECALL_SECONDS, _NEAR_SECONDS = 150, 15
_NOTHING_RECURS, _WHOLLY_NEW = 0.19, 0.25
_MIN_PAUSE_SECONDS = 0.7


class SalesPitches:
    """Recognises a call to buy. The text model is loaded only once something may be an advert."""

    def __init__(self, model: TextEncoder) -> None:
        self._model = model

    @cached_property
    def _vectors(self) -> Array:
        return np.stack([self._model.embed(pitch) for pitch in _PITCHES])

    def is_among(self, vectors: list[Array]) -> bool:
        if not vectors or len(vectors[0]) != self._vectors.shape[1]:
            return False
        return bool(cosines(np.stack(vectors), self._vectors).max() >= _LIKE_A_PITCH)


def divisions_at(starts: list[float], cues: Cues, pitches: SalesPitches) -> Iterator[Division]:
    """Give each chapter its kind, and say whether it starts a programme."""
    before: ChapterKind | None = None
    for start, end in pairwise([*starts, cues.material.end]):
        kind = _kind(start, end, cues, pitches)
        is_new = (before == "advert") != (kind == "advert")
        if before and not is_new and kind == "programme":
            is_new = _is_new_programme(start, cues, follows_credits=before == "credits")
        yield Division(time=start, kind=kind, starts_programme=is_new)
        before = kind


def _kind(start: float, end: float, cues: Cues, pitches: SalesPitches) -> ChapterKind:
    if ranges.length(ranges.within(cues.graphics.credits, [(start, end)])) > (end - start) / 2:
        return "credits"
    return "advert" if _is_advert(start, end, cues, pitches) else "programme"


def _is_advert(start: float, end: float, cues: Cues, pitches: SalesPitches) -> bool:
    """Say whether a chapter sells something and stands apart from the programme around it.

    It needs two of three signs: an offer on screen, a call to buy, and being set apart by black or
    by the channel's logo going off. News has a ticker, and may quote a price.
    """
    earlier, later = start - _BREAK_SECONDS, end + _BREAK_SECONDS
    around = [
        all(ranges.within(spans, [side]) for side in ((earlier, start), (end, later)))
        for spans in cues.graphics.logos
    ]
    up = cues.logos_in(start, end)
    is_logo_off = any(around) and not any(around[number] for number in up)
    if end - start > (_BREAK_SECONDS if is_logo_off else _ADVERT_SECONDS):
        return False
    moving = ranges.union((text.start, text.end) for text in cues.material.shown if text.moving)
    if ranges.length(ranges.within(moving, [(start, end)])) > (end - start) / 2:
        return False
    shown = [text for text in cues.graphics.passing if start <= (text.start + text.end) / 2 < end]
    has_offer = any(
        pattern.search(text.text)
        for text in shown
        for pattern in (_PRICE, _PHONE_NUMBER, WEB_ADDRESS)
    )
    is_set_apart = is_logo_off or (cues.is_black(start) and cues.is_black(end))
    if has_offer and is_logo_off:
        return True
    vectors = [line.vector for line in cues.material.said if start <= line.start < end]
    vectors += (text.vector for text in shown if text.vector is not None)
    return (has_offer or is_set_apart) and pitches.is_among(vectors)


def _is_new_programme(time: float, cues: Cues, *, follows_credits: bool) -> bool:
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
