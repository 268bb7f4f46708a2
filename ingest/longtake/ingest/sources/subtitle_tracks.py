"""Choose the subtitles that are nearest to what is said."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from longtake.core.schema.streams import Note
from longtake.core.text.language_tags import tagged_language

T = TypeVar("T")
_PARTIAL = re.compile(r"\b(?:forced|signs|commentary)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Offer(Generic[T]):
    subtitles: T
    language: str | None
    title: str
    is_default: bool
    is_forced: bool


def best_of(offers: Iterable[Offer[T]], spoken: str | None, *, is_chosen: bool) -> T | None:
    """A translation will do, unless the user has chosen the sound in order to get its words.

    Forced subtitles hold a few lines only, which are often signs.
    """
    spoken = tagged_language(spoken)

    def is_translation(offer: Offer[T]) -> bool:
        return spoken is not None and tagged_language(offer.language) not in (None, spoken)

    def preference(offer: Offer[T]) -> tuple[bool, ...]:
        is_spoken = spoken is not None and tagged_language(offer.language) == spoken
        return is_spoken, not is_translation(offer), offer.is_default

    whole = (each for each in offers if not (each.is_forced or _PARTIAL.search(each.title)))
    usable = (each for each in whole if not (is_chosen and is_translation(each)))
    best = max(usable, key=preference, default=None)
    return best.subtitles if best else None


def passed_over(offers: Iterable[Offer[T]], taken: T | None) -> list[Note]:
    """Name the languages whose subtitles are left out, or say that all are."""
    offers = list(offers)
    own = [tagged_language(each.language) for each in offers if each.subtitles == taken]
    others = {tagged_language(each.language) for each in offers} - {None, *own}
    listed = ", ".join(sorted(filter(None, others)))
    if own and others:
        text = f"subtitles in other languages ({listed}) are left out, since only one is read"
    elif offers and not own:
        text = "subtitles that are forced, are signs or commentary, or translate the chosen sound"
        text += " are left out"
    else:
        return []
    return [Note(kind="subtitles", text=text)]
