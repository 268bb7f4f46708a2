"""Selects the programme and the tracks to record, and writes notes on those that are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.subtitles.stream import SubtitleStream

from longtake.core.errors import BadMedia
from longtake.core.media.frames import MAX_FRAME_PIXELS
from longtake.core.schema.base import Note
from longtake.core.text.languages import tagged_language
from longtake.core.text.stream_names import printable
from longtake.ingest.formats.mpegts import MpegTsTables, ProgrammeMap

T = TypeVar("T")
Track = av.VideoStream | av.AudioStream

# Still images are opened only so that the error can say that they are still images.
STILL_FORMATS = frozenset(name for name in av.formats_available if name.endswith("_pipe"))
_STILL_BRANDS = {"avif", "heic", "heix", "mif1"}
_ARTWORK = Disposition.attached_pic | Disposition.timed_thumbnails
_DESCRIPTION = Disposition.visual_impaired | Disposition.descriptions
# What British and French broadcasters give as the language of an audio description.
_DESCRIPTION_LANGUAGES = ("nar", "qad")
_DESCRIPTION_TITLE = re.compile(
    r"audio.?des[ck]ri|descriptive|described|visually.impaired|(?-i:\b(?:AD|DVS)\b)", re.IGNORECASE
)
_COMMENTARY_TITLE = re.compile(r"[ck]omm?ent(?:ar|air)", re.IGNORECASE)
# The names that muxers give to every track of an MP4.
_STOCK_HANDLER = re.compile(r"handle|core media|produced by|^$", re.IGNORECASE)
_PARTIAL = re.compile(r"\b(?:forced|signs|commentary)\b", re.IGNORECASE)
_NOT_TEXT = Note(
    kind="subtitles", text="subtitles that are pictures, teletext or a caption track are not read"
)
_NONE_COMPLETE = Note(
    kind="subtitles",
    text="subtitles that are forced, are signs or commentary, or translate the chosen sound are "
    "left out",
)
_NO_LANGUAGE = {"", "und", "unk", "mis", "mul", "zxx"}
_SURROUND = 6
_DUB = re.compile(r"\bdub(?:bed|bing)?\b", re.IGNORECASE)

_LONGEST_LABEL = 40
# A note is one line. A cable multiplex has about this many programmes.
_MOST_NAMED = 16
_Skippable = Literal["sound_track", "picture_track", "programme"]
_NOUNS_AND_OPTIONS = {
    "sound_track": ("sound track", "--audio-track"),
    "picture_track": ("video track", None),
    "programme": ("programme", "--programme"),
}


def select_programme(
    container: InputContainer, tables: MpegTsTables, number: int | None, name: str
) -> tuple[ProgrammeMap | None, list[Note]]:
    """Select one programme (channel) of MPEG-TS, and mark the others' tracks as discarded.

    `number` counts from 1. Without it, the first programme with video is selected.
    Return its map, or None outside MPEG-TS, and a note that names the others.
    """
    streams = container.streams
    # A recording of one channel may keep the tables of all, and a channel may be scrambled.
    seen = tables.sent.intersection(track.id for track in streams.video)
    heard = tables.sent.intersection(track.id for track in streams.audio)
    playable = {track.id for track in (*streams.video, *streams.audio)}
    listed = tables.programmes if container.format.name == "mpegts" else []
    programmes = [programme for programme in listed if playable.intersection(programme.pids)]
    if number and number > max(1, len(programmes)):
        count = len(programmes)
        remedy = f"choose one from 1 to {count}" if count > 1 else "choose none"
        raise BadMedia(f"{name} has no programme {number}, since it has {count or 1}; {remedy}")
    if len(programmes) < 2:
        return next(iter(programmes), None), []

    def preference(programme: ProgrammeMap) -> tuple[bool, ...]:
        return not seen.isdisjoint(programme.pids), not heard.isdisjoint(programme.pids)

    taken = programmes[number - 1] if number else max(programmes, key=preference)
    keep_only(container, taken)
    others = [
        track_label(place, tables.names.get(programme.id))
        for place, programme in enumerate(programmes, 1)
        if programme is not taken and any(preference(programme))
    ]
    return taken, left_out_notes("programme", others)


def keep_only(container: InputContainer, programme: ProgrammeMap) -> None:
    for track in container.streams:
        track.discard = Discard.default if track.id in programme.pids else Discard.all


def codec_of(track: Track) -> str:
    return track.codec_context.codec.canonical_name


def title_of(track: Track) -> str:
    tags = track.metadata
    handler = tags.get("handler_name", "")
    rendition = tags.get("comment") if track.container.format.name == "hls" else None
    named = tags.get("title") or tags.get("name") or rendition
    return named or ("" if _STOCK_HANDLER.search(handler) else handler)


def commentary_kind(track: av.AudioStream) -> str | None:
    """Return "a commentary" or "an audio description" if the track is one, or else None."""
    kind, title = track.disposition, title_of(track)
    if kind & Disposition.comment or _COMMENTARY_TITLE.search(title):
        return "a commentary"
    describes = kind & _DESCRIPTION or track.language in _DESCRIPTION_LANGUAGES
    return "an audio description" if describes or _DESCRIPTION_TITLE.search(title) else None


def video_tracks(container: InputContainer) -> list[av.VideoStream]:
    """Return the video tracks of the selected programme, without cover art."""
    own = (track for track in container.streams.video if track.discard != Discard.all)
    return [track for track in own if not track.disposition & _ARTWORK]


def audio_tracks(container: InputContainer) -> list[av.AudioStream]:
    """Return the audio tracks of the selected programme."""
    return [track for track in container.streams.audio if track.discard != Discard.all]


def choose_video_track(container: InputContainer, path: object) -> av.VideoStream | None:
    """Return the default video track, or None if there is none. An unusable one raises."""
    name = printable(path)
    brand = container.metadata.get("major_brand")
    if container.format.name in STILL_FORMATS or brand in _STILL_BRANDS:
        raise still_image(path)
    if not (tracks := video_tracks(container)):
        return None
    track = max(tracks, key=lambda track: bool(track.disposition & Disposition.default))
    if not (header := track.codec_context):
        raise BadMedia(f"{name} uses a video codec that cannot be decoded; convert it to H.264")
    if header.width * header.height > MAX_FRAME_PIXELS:
        raise BadMedia(
            f"{name} has pictures of {header.width}x{header.height}, over the limit of "
            f"{MAX_FRAME_PIXELS // 10**6} megapixels; scale it down"
        )
    return track


def choose_audio_track(
    container: InputContainer, number: int | None = None
) -> av.AudioStream | None:
    """Return audio track `number`, counted from 1, or else the one that a player would pick."""

    def preference(track: av.AudioStream) -> tuple[bool, ...]:
        # A track that is announced but not sent, or not yet, has no sample rate.
        sent, kind = bool(track.sample_rate), track.disposition
        return sent, not commentary_kind(track), bool(kind & Disposition.default)

    tracks = audio_tracks(container)[number - 1 : number] if number else audio_tracks(container)
    return max((track for track in tracks if track.codec_context), key=preference, default=None)


def no_such_track(path: object, number: int, count: int) -> BadMedia:
    name = printable(path)
    if number <= count:
        return BadMedia(f"sound track {number} of {name} cannot be decoded; choose another")
    remedy = f"choose one from 1 to {count}" if count > 1 else "leave out --audio-track"
    return BadMedia(f"{name} has no sound track {number}, since it has {count or 'none'}; {remedy}")


def still_image(path: object) -> BadMedia:
    return BadMedia(f"{printable(path)} is a still image; name a video file")


@dataclass(frozen=True)
class SubtitleCandidate(Generic[T]):
    """A subtitle track or rendition, with the facts by which it is ranked."""

    subtitles: T
    language: str | None
    title: str
    is_default: bool
    is_forced: bool


def choose_subtitles(
    offers: Sequence[SubtitleCandidate[T]], spoken: str | None, *, is_chosen: bool
) -> tuple[T | None, list[Note]]:
    """Return the best complete subtitles, and a note on those that are left out.

    Forced ones are skipped: they hold only a few lines. A translation is accepted unless
    `is_chosen`, which means that the user picked the audio track.
    """
    spoken = tagged_language(spoken)

    def is_translation(offer: SubtitleCandidate[T]) -> bool:
        return spoken is not None and tagged_language(offer.language) not in (None, spoken)

    def preference(offer: SubtitleCandidate[T]) -> tuple[bool, ...]:
        is_spoken = spoken is not None and tagged_language(offer.language) == spoken
        return is_spoken, not is_translation(offer), offer.is_default

    whole = (offer for offer in offers if not (offer.is_forced or _PARTIAL.search(offer.title)))
    usable = (offer for offer in whole if not (is_chosen and is_translation(offer)))
    if not (best := max(usable, key=preference, default=None)):
        return None, [_NONE_COMPLETE] if offers else []
    own = [tagged_language(offer.language) for offer in offers if offer.subtitles == best.subtitles]
    others = {tagged_language(offer.language) for offer in offers} - {None, *own}
    listed = ", ".join(sorted(filter(None, others)))
    text = f"subtitles in other languages ({listed}) are left out, since only one is read"
    return best.subtitles, [Note(kind="subtitles", text=text)] if others else []


def _choose_subtitle_track(
    container: InputContainer, audio: av.AudioStream | None, *, is_chosen: bool
) -> tuple[SubtitleStream | None, list[Note]]:
    """Return the best text subtitle track, and notes on the others that are not in its language."""
    tracks = [track for track in container.streams.subtitles if track.discard != Discard.all]
    offers = [
        SubtitleCandidate(
            track,
            track.language,
            track.metadata.get("title") or track.metadata.get("name", ""),
            is_default=bool(track.disposition & Disposition.default),
            is_forced=bool(track.disposition & (Disposition.forced | Disposition.comment)),
        )
        for track in filter(_is_text, tracks)
    ]
    taken, notes = choose_subtitles(offers, audio.language if audio else None, is_chosen=is_chosen)
    own = (None, tagged_language(taken.language)) if taken else ()
    if any(not _is_text(track) and tagged_language(track.language) not in own for track in tracks):
        notes.append(_NOT_TEXT)
    return taken, notes


def _is_text(track: SubtitleStream) -> bool:
    """Say whether a subtitle track is text. QuickTime captions are not, whatever FFmpeg says."""
    header = track.codec_context
    return header is not None and header.codec.text_sub and header.name != "cc_dec"


@dataclass(frozen=True)
class SelectedTracks:
    """The tracks of one programme that are recorded, with notes on those that are not."""

    video: av.VideoStream | None
    sounds: Sequence[av.AudioStream]
    """The main audio track, then any that play along with it, such as each microphone of a call."""
    text: SubtitleStream | None = None
    notes: Sequence[Note] = ()

    @property
    def main(self) -> Track:
        main = self.video or self.audio
        assert main
        return main

    @property
    def audio(self) -> av.AudioStream | None:
        return next(iter(self.sounds), None)


def choose_tracks(container: InputContainer, name: str, track: int | None) -> SelectedTracks:
    """Select a container's tracks. If `track` is given, only that audio track is recorded."""
    video, audio = choose_video_track(container, name), choose_audio_track(container, track)
    others: list[av.AudioStream] = []
    unwanted: list[str] = []
    notes: list[Note] = []
    for number, other in enumerate(audio_tracks(container), 1):
        if not other.codec_context:
            label = track_label(number, title_of(other))
            text = f"sound track {label} is left out, since its codec cannot be decoded"
            notes.append(Note(kind="sound_track", text=text))
        elif other is not audio:
            kind = _alternative_kind(other, audio) if audio else None
            if kind or track:
                unwanted.append(track_label(number, title_of(other), _language(other), kind))
            else:
                others.append(other)
    notes += left_out_notes("sound_track", unwanted)
    unseen = [
        track_label(number, title_of(other))
        for number, other in enumerate(video_tracks(container), 1)
        if other is not video
    ]
    notes += left_out_notes("picture_track", unseen)
    subtitles, unread = _choose_subtitle_track(container, audio, is_chosen=track is not None)
    return SelectedTracks(video, [audio, *others] if audio else [], subtitles, notes + unread)


def _alternative_kind(track: av.AudioStream, main: av.AudioStream) -> str | None:
    """Say how an audio track is an alternative to the main one, such as "a dub", or return None."""
    if kind := commentary_kind(track):
        return kind
    if _language(track) not in (None, _language(main)):
        return "another language"
    if _is_dub(track) != _is_dub(main):
        return "a dub" if _is_dub(track) else "the original"
    # MPEG-PS cannot name a DVD's languages, and each surround mix is whole by itself.
    if track.container.format.name == "mpeg" or min(track.channels, main.channels) >= _SURROUND:
        return "another version"
    # FFmpeg keeps a rendition's name as its comment.
    is_renamed = track.metadata.get("comment") != main.metadata.get("comment")
    return "another rendition" if is_renamed and track.container.format.name == "hls" else None


def _is_dub(track: av.AudioStream) -> bool:
    return bool(track.disposition & Disposition.dub or _DUB.search(title_of(track)))


def _language(track: av.AudioStream) -> str | None:
    # A broadcast lists one language for each channel.
    tag = (track.language or "").lower().partition(",")[0]
    return None if tag in _NO_LANGUAGE else tagged_language(tag) or tag


def track_label(number: int, *labels: str | None) -> str:
    """Return a label such as "2 (fr, a dub)". Text from the source is shortened and cleaned."""
    plain = ("".join(filter(str.isprintable, label or "")).strip() for label in labels)
    said = ", ".join(label[:_LONGEST_LABEL] for label in plain if label)
    return f"{number} ({said})" if said else str(number)


def left_out_notes(kind: _Skippable, named: Sequence[str]) -> list[Note]:
    """Return a note that these tracks or programmes are left out, or no note if there are none."""
    noun, option = _NOUNS_AND_OPTIONS[kind]
    if not named:
        return []
    if len(named) > _MOST_NAMED:
        named = [*named[:_MOST_NAMED], f"{len(named) - _MOST_NAMED} more"]
    *first, last = named
    what = f"{noun}s {', '.join(first)} and {last} are" if first else f"{noun} {last} is"
    one, number = ("one", "N") if first else ("it", last.split()[0])
    how = f"use {option} {number} and another name" if option else "put it in a file of its own"
    return [Note(kind=kind, text=f"{what} left out (to index {one}, {how})")]
