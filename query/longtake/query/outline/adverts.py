"""Decides which chapters are adverts. No one sign is enough, since news also quotes prices."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from longtake.core import ranges
from longtake.core.models.protocols import TextEncoder
from longtake.core.vectors import Vector
from longtake.query.outline.chapters import Cues
from longtake.query.outline.graphics import WEB_ADDRESS
from longtake.query.outline.material import unit

# What each sign counts for, and what an advert needs.
_OFFER, _LOGO_OFF, _PITCH, _BLACK_AROUND, _BESIDE_ADVERT, _BETWEEN_ADVERTS = 2, 2, 1, 1, 1, 3
_END_CARD, _NEEDED = 1, 3
# An end card is an offer in the middle of the picture, in the last seconds of a short chapter.
_END_SECONDS, _SHORT_SECONDS = 1.5, 35
# The longest advert, and the longest break, in which adverts may not have been told apart.
_ADVERT_SECONDS, _BREAK_SECONDS = 65, 280
# News has a ticker or a headline up for this share of a story.
_NEWS_SHARE = 0.4

_CURRENCY = "[$\u00a3\u20ac\u00a5\u20b9\u5186\u5143]"
_PRICE = rf"{_CURRENCY} ?\d(?![\d.,]* ?(?:m|bn|million|billion)\b)|\d ?{_CURRENCY}|\d ?% off\b"
_PHONE_NUMBER = r"(?<![\d,.])(?:0|\+|1-8)\d(?:[ .-]?\d){6,12}\b|\btext \w+ to \d{5}\b"
_OFFER_TEXT = re.compile(f"{_PRICE}|{_PHONE_NUMBER}|{WEB_ADDRESS.pattern}", re.IGNORECASE)

# Speech is a pitch if its meaning leans from the second list towards the first, in any language
# that the text model knows.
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
    "Discover our new range, made for you.",
    "You'll love the taste, and you'll love the price.",
    "Join thousands of happy customers.",
    "Please give just five pounds a month.",
)
_OTHER_TALK = (
    "Where were you last night?",
    "I don't know what to tell her.",
    "We have to leave now.",
    "Come on, hurry up!",
    "Good evening, and welcome to the programme.",
    "The minister said that talks would go on tomorrow.",
    "Prices rose by three per cent last month.",
    "The company has announced job cuts.",
    "Police have arrested two men.",
    "It will be cloudy, with rain later.",
    "They won the match in the last minute.",
    "Let's look at the next example.",
    "Then add the onions, and stir.",
    "It was built in the nineteenth century.",
    "Thank you for joining us.",
    "That was the hardest year of my life.",
)
_LIKE_A_PITCH = 0.08


class SalesPitches:
    """Recognises sales talk. The text model is loaded only once something may be an advert."""

    def __init__(self, model: TextEncoder) -> None:
        self._model = model

    @cached_property
    def _direction(self) -> Vector:
        pitch, other = (
            np.mean([self._model.embed(text) for text in texts], axis=0)
            for texts in (_PITCHES, _OTHER_TALK)
        )
        return unit(pitch - other)

    def is_pitch(self, sentences: Sequence[Vector]) -> bool:
        # A stream that another text model indexed has vectors that cannot be compared.
        if not sentences or len(sentences[0]) != len(self._direction):
            return False
        return float((np.mean(sentences, axis=0) * self._direction).sum()) >= _LIKE_A_PITCH


def find_adverts(spans: Sequence[ranges.Range], cues: Cues, pitches: SalesPitches) -> set[int]:
    """Return the numbers of those consecutive chapters that are adverts."""
    signs = {
        number: found
        for number, span in enumerate(spans)
        if (found := _signs(span, cues)) is not None
    }
    adverts: set[int] = set()

    def is_advert(number: int) -> bool:
        seen, has_offer = signs[number]
        beside = len(adverts & {number - 1, number + 1})
        total = seen + (0, _BESIDE_ADVERT, _BETWEEN_ADVERTS)[beside]
        if total >= _NEEDED and (has_offer or beside):
            return True
        start, end = spans[number]
        said = [line.vector for line in cues.material.said if start <= line.start < end]
        return total + _PITCH >= _NEEDED and pitches.is_pitch(said)

    while more := set(filter(is_advert, signs.keys() - adverts)):
        adverts |= more
    return adverts


def _signs(span: ranges.Range, cues: Cues) -> tuple[int, bool] | None:
    """Return what a chapter's pictures count for, and whether they show an offer.

    Return None if it cannot be an advert.
    """
    (start, end), graphics = span, cues.graphics
    sides = (start - _BREAK_SECONDS, start), (end, end + _BREAK_SECONDS)
    around = {
        number
        for number, spans in enumerate(graphics.logos)
        if all(ranges.within([side], spans) for side in sides)
    }
    is_logo_off = bool(around) and around.isdisjoint(cues.logos_in(start, end))
    if end - start > (_BREAK_SECONDS if is_logo_off else _ADVERT_SECONDS):
        return None
    news = [(text.start, text.end) for text in cues.material.shown if text.moving]
    straps = (h for h in graphics.headings if not (h.is_card or _OFFER_TEXT.search(h.shown.text)))
    news += (span for strap in straps if not is_logo_off for span in strap.spans)
    if ranges.length(ranges.within([span], ranges.union(news))) > _NEWS_SHARE * (end - start):
        return None
    shown = (text for text in graphics.passing if start <= (text.start + text.end) / 2 < end)
    offers = [text for text in shown if _OFFER_TEXT.search(text.text)]
    cards = (text for text in offers if text.box[0] < 0.5 < text.box[2] and text.box[1] < 0.5)
    has_end_card = end - start <= _SHORT_SECONDS and any(t.end > end - _END_SECONDS for t in cards)
    total = _OFFER * bool(offers) + _END_CARD * has_end_card + _LOGO_OFF * is_logo_off
    return total + _BLACK_AROUND * (cues.is_black(start) and cues.is_black(end)), bool(offers)
