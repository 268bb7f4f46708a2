"""Picks the video and audio tracks that a player would play, or says why none can be used."""

import re

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from longtake.core.errors import BadMedia
from longtake.core.media.frames import MAX_FRAME_PIXELS
from longtake.core.text.stream_names import printable
from longtake.ingest.sources.container import STILL_FORMATS, MediaFile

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


def codec_of(track: av.VideoStream | av.AudioStream) -> str:
    return track.codec_context.codec.canonical_name


def title_of(track: av.VideoStream | av.AudioStream) -> str:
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


def choose_video_track(container: InputContainer, path: MediaFile | str) -> av.VideoStream | None:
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


def no_such_track(path: MediaFile | str, number: int, count: int) -> BadMedia:
    name = printable(path)
    if number <= count:
        return BadMedia(f"sound track {number} of {name} cannot be decoded; choose another")
    remedy = f"choose one from 1 to {count}" if count > 1 else "leave out --audio-track"
    return BadMedia(f"{name} has no sound track {number}, since it has {count or 'none'}; {remedy}")


def still_image(path: MediaFile | str) -> BadMedia:
    return BadMedia(f"{printable(path)} is a still image; name a video file")
