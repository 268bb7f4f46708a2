"""Selects the video, audio and subtitle tracks to record, and notes those that are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import av
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream

from longtake.core.schema.base import Note
from longtake.core.text.languages import tagged_language
from longtake.ingest.sources.skip_notes import left_out_notes, track_label
from longtake.ingest.sources.subtitle_tracks import choose_subtitle_track, unread_subtitle_notes
from longtake.ingest.sources.tracks import (
    audio_tracks,
    choose_audio_track,
    choose_video_track,
    commentary_kind,
    title_of,
    video_tracks,
)

_NO_LANGUAGE = {"", "und", "unk", "mis", "mul", "zxx"}
_SURROUND = 6
_DUB = re.compile(r"\bdub(?:bed|bing)?\b", re.IGNORECASE)


@dataclass(frozen=True)
class SelectedTracks:
    """The tracks of one programme that are recorded, with notes on those that are not."""

    video: av.VideoStream | None
    audio: av.AudioStream | None
    """The main audio track."""
    text: SubtitleStream | None
    other_audio: Sequence[av.AudioStream] = ()
    """Further audio that plays along with it, such as each microphone of a call."""
    notes: Sequence[Note] = ()

    @property
    def main(self) -> av.VideoStream | av.AudioStream:
        main = self.video or self.audio
        assert main
        return main

    @property
    def sounds(self) -> list[av.AudioStream]:
        return [self.audio, *self.other_audio] if self.audio else []


def choose_tracks(container: InputContainer, name: str, track: int | None) -> SelectedTracks:
    """Select a container's tracks. If `track` is given, only that audio track is recorded."""
    video, audio = choose_video_track(container, name), choose_audio_track(container, track)
    others: list[av.AudioStream] = []
    unwanted: list[str] = []
    notes: list[Note] = []
    for number, other in enumerate(audio_tracks(container), 1):
        if not other.codec_context:
            text = (
                f"sound track {track_label(number, title_of(other))} is left out, since its codec "
            )
            notes.append(Note(kind="sound_track", text=text + "cannot be decoded"))
        elif other is not audio:
            kind = _alternative_kind(other, audio) if audio else None
            if kind or track:
                unwanted.append(track_label(number, title_of(other), _language(other), kind))
            else:
                others.append(other)
    notes += left_out_notes("sound_track", "sound track", unwanted, option="--audio-track")
    unseen = [
        track_label(number, title_of(other))
        for number, other in enumerate(video_tracks(container), 1)
        if other is not video
    ]
    notes += left_out_notes("picture_track", "video track", unseen, option=None)
    text_of = choose_subtitle_track(container, audio, is_chosen=track is not None)
    notes += unread_subtitle_notes(container, text_of)
    return SelectedTracks(video, audio, text_of, others, notes)


def _alternative_kind(track: av.AudioStream, main: av.AudioStream) -> str | None:
    """Describe a track that plays instead of the main audio, such as a dub. Else return None."""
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
    if track.container.format.name == "hls" and (
        track.metadata.get("comment") != main.metadata.get("comment")
    ):
        return "another rendition"
    return None


def _is_dub(track: av.AudioStream) -> bool:
    return bool(track.disposition & Disposition.dub or _DUB.search(title_of(track)))


def _language(track: av.AudioStream) -> str | None:
    # A broadcast lists one for each channel.
    tag = (track.language or "").lower().partition(",")[0]
    return None if tag in _NO_LANGUAGE else tagged_language(tag) or tag
