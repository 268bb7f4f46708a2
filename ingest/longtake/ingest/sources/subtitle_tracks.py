"""Choose the subtitles that are nearest to what is said."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.subtitles.stream import SubtitleStream

from longtake.core.schema.base import Note
from longtake.core.text.languages import tagged_language

T = TypeVar("T")
_PARTIAL = re.compile(r"\b(?:forced|signs|commentary)\b", re.IGNORECASE)


@dataclass(frozen=True)
class SubtitleCandidate(Generic[T]):
    subtitles: T
    language: str | None
    title: str
    is_default: bool
    is_forced: bool


def choose_subtitles(
    offers: Iterable[SubtitleCandidate[T]], spoken: str | None, *, is_chosen: bool
) -> T | None:
    """A translation will do, unless the user has chosen the sound in order to get its words.

    Forced subtitles hold a few lines only, which are often signs.
    """
    spoken = tagged_language(spoken)

    def is_translation(offer: SubtitleCandidate[T]) -> bool:
        return spoken is not None and tagged_language(offer.language) not in (None, spoken)

    def preference(offer: SubtitleCandidate[T]) -> tuple[bool, ...]:
        is_spoken = spoken is not None and tagged_language(offer.language) == spoken
        return is_spoken, not is_translation(offer), offer.is_default

    whole = (each for each in offers if not (each.is_forced or _PARTIAL.search(each.title)))
    usable = (each for each in whole if not (is_chosen and is_translation(each)))
    best = max(usable, key=preference, default=None)
    return best.subtitles if best else None


def unchosen_subtitle_notes(offers: Iterable[SubtitleCandidate[T]], taken: T | None) -> list[Note]:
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


_NOT_TEXT = Note(
    kind="subtitles", text="subtitles that are pictures, teletext or a caption track are not read"
)


def choose_subtitle_track(
    container: InputContainer, audio: av.AudioStream | None, *, is_chosen: bool
) -> SubtitleStream | None:
    """`is_chosen` says that the user chose this sound."""
    spoken = audio.language if audio else None
    return choose_subtitles(_offers(container), spoken, is_chosen=is_chosen)


def unread_subtitle_notes(container: InputContainer, taken: SubtitleStream | None) -> list[Note]:
    """Name the subtitle tracks that are left out, unless the one that is taken stands for them."""
    notes = unchosen_subtitle_notes(_offers(container), taken)
    own = (None, tagged_language(taken.language)) if taken else ()
    if any(not _is_text(e) and tagged_language(e.language) not in own for e in _tracks(container)):
        notes.append(_NOT_TEXT)
    return notes


def _tracks(container: InputContainer) -> list[SubtitleStream]:
    """Those of other programmes are discarded."""
    return [track for track in container.streams.subtitles if track.discard != Discard.all]


def _is_text(track: SubtitleStream) -> bool:
    """QuickTime's caption tracks are not text, though FFmpeg counts them so."""
    header = track.codec_context
    return header is not None and header.codec.text_sub and header.name != "cc_dec"


def _offers(container: InputContainer) -> list[SubtitleCandidate[SubtitleStream]]:
    return [
        SubtitleCandidate(
            track,
            track.language,
            track.metadata.get("title") or track.metadata.get("name", ""),
            is_default=bool(track.disposition & Disposition.default),
            is_forced=bool(track.disposition & (Disposition.forced | Disposition.comment)),
        )
        for track in filter(_is_text, _tracks(container))
    ]
