"""Chooses the subtitle track or HLS rendition that best matches the spoken language."""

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
_NOT_TEXT = Note(
    kind="subtitles", text="subtitles that are pictures, teletext or a caption track are not read"
)


@dataclass(frozen=True)
class SubtitleCandidate(Generic[T]):
    """A subtitle track or rendition, with the facts by which it is ranked."""

    subtitles: T
    language: str | None
    title: str
    is_default: bool
    is_forced: bool


def choose_subtitles(
    offers: Iterable[SubtitleCandidate[T]], spoken: str | None, *, is_chosen: bool
) -> T | None:
    """Return the best complete subtitles. Forced ones are skipped: they hold only a few lines.

    A translation is accepted unless `is_chosen`, which means that the user picked the audio track.
    """
    spoken = tagged_language(spoken)

    def is_translation(offer: SubtitleCandidate[T]) -> bool:
        return spoken is not None and tagged_language(offer.language) not in (None, spoken)

    def preference(offer: SubtitleCandidate[T]) -> tuple[bool, ...]:
        is_spoken = spoken is not None and tagged_language(offer.language) == spoken
        return is_spoken, not is_translation(offer), offer.is_default

    whole = (offer for offer in offers if not (offer.is_forced or _PARTIAL.search(offer.title)))
    usable = (offer for offer in whole if not (is_chosen and is_translation(offer)))
    best = max(usable, key=preference, default=None)
    return best.subtitles if best else None


def unchosen_subtitle_notes(offers: Iterable[SubtitleCandidate[T]], taken: T | None) -> list[Note]:
    """Return a note on the languages whose subtitles are left out, or that all of them are."""
    offers = list(offers)
    own = [tagged_language(offer.language) for offer in offers if offer.subtitles == taken]
    others = {tagged_language(offer.language) for offer in offers} - {None, *own}
    listed = ", ".join(sorted(filter(None, others)))
    if own and others:
        text = f"subtitles in other languages ({listed}) are left out, since only one is read"
    elif offers and not own:
        text = "subtitles that are forced, are signs or commentary, or translate the chosen sound"
        text += " are left out"
    else:
        return []
    return [Note(kind="subtitles", text=text)]


def choose_subtitle_track(
    container: InputContainer, audio: av.AudioStream | None, *, is_chosen: bool
) -> SubtitleStream | None:
    """Return the best text subtitle track. `is_chosen` means that the user picked the audio."""
    spoken = audio.language if audio else None
    return choose_subtitles(_offers(container), spoken, is_chosen=is_chosen)


def unread_subtitle_notes(container: InputContainer, taken: SubtitleStream | None) -> list[Note]:
    """Return notes on the subtitle tracks left out, except those in the chosen language."""
    notes = unchosen_subtitle_notes(_offers(container), taken)
    own = (None, tagged_language(taken.language)) if taken else ()
    if any(
        not _is_text(track) and tagged_language(track.language) not in own
        for track in _tracks(container)
    ):
        notes.append(_NOT_TEXT)
    return notes


def _tracks(container: InputContainer) -> list[SubtitleStream]:
    """Return the subtitle tracks of the selected programme."""
    return [track for track in container.streams.subtitles if track.discard != Discard.all]


def _is_text(track: SubtitleStream) -> bool:
    """Say whether a track is text. QuickTime captions are not, though FFmpeg says that they are."""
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
