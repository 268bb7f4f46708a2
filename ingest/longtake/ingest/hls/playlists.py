"""Parses HLS playlists into records, and chooses among a master playlist's renditions."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from typing import Any, Protocol
from urllib.parse import urljoin

import m3u8

from longtake.core.errors import BadMedia
from longtake.core.schema.base import Note
from longtake.core.text.languages import tagged_language
from longtake.ingest.sources.local_playlist import MOST_PLAYLIST_BYTES, PLAYLIST_MARK
from longtake.ingest.sources.tracks import (
    SubtitleCandidate,
    choose_subtitles,
    left_out_notes,
    no_such_track,
    track_label,
)


class PlaylistFetcher(Protocol):
    """Reads a playlist and the files that it names, from the web or from a folder."""

    url: str
    name: str

    def read(self, url: str, limit: int, byte_range: str | None = None) -> tuple[bytes, str]: ...


@dataclass(frozen=True)
class PlaylistResource:
    """A file, or a byte range of one, that a playlist names."""

    url: str
    byte_range: str | None


@dataclass(frozen=True)
class PlaylistSegment:
    number: int
    part: PlaylistResource
    header: PlaylistResource | None
    seconds: float
    aired: float | None
    """When the segment was broadcast, in seconds since the epoch, if the playlist says."""
    is_discontinuity: bool
    section: int
    """The segment's discontinuity sequence number, which is the same in every rendition."""

    def follows(self, before: "PlaylistSegment") -> bool:
        same = (self.number, self.header) == (before.number + 1, before.header)
        return same and not self.is_discontinuity


@dataclass(frozen=True)
class MediaPlaylist:
    segments: list[PlaylistSegment]
    target_seconds: float
    has_ended: bool

    def aired(self) -> dict[int, float]:
        """Return each segment's broadcast time by number, counting back from now if unstated."""
        times, edge = {}, time.time()
        for segment in reversed(self.segments):
            times[segment.number] = edge = segment.aired or edge - segment.seconds
        return times


@dataclass(frozen=True)
class SubtitleRendition:
    url: str
    language: str | None


@dataclass(frozen=True)
class ChosenRenditions:
    """The URLs of the media playlists to record, with notes on those that are left out."""

    main: str
    sound: str | None = None
    """The audio playlist, if it is separate from the video's."""
    track: int | None = None
    """The number of the audio track to take from within the segments."""
    subtitles: SubtitleRendition | None = None
    notes: Sequence[Note] = ()


def looks_like_playlist(head: bytes) -> bool:
    return head.decode("utf-8-sig", errors="replace").lstrip().startswith(PLAYLIST_MARK)


def choose_renditions(web: PlaylistFetcher, track: int | None = None) -> ChosenRenditions:
    """Choose the variant of highest bandwidth. `track` picks among its audio renditions."""
    master, base = _parsed(web, web.url)
    if not (variants := master["playlists"]):
        return ChosenRenditions(web.url, track=track)
    best = max(variants, key=lambda variant: variant["stream_info"].get("bandwidth") or 0)
    sounds = _media_of(master, best, "AUDIO")
    is_chosen = track is not None
    if track and len(sounds) > 1:
        if track > len(sounds):
            raise no_such_track(web.name, track, len(sounds))
        sound, track = sounds[track - 1], None
    else:
        sound = max(sounds, key=_preference, default={})
    apart = sound.get("uri") not in (None, best["uri"])
    try:
        main, sound_url = urljoin(base, best["uri"]), urljoin(base, sound["uri"]) if apart else None
    except ValueError:
        raise _malformed(web) from None
    offers = list(_subtitle_offers(_media_of(master, best, "SUBTITLES"), base))
    subtitles, unread = choose_subtitles(offers, sound.get("language"), is_chosen=is_chosen)
    angles = _media_of(master, best, "VIDEO")
    seen = next((angle for angle in angles if angle.get("uri") in (None, best["uri"])), None)
    notes = left_out_notes("sound_track", _labels_except(sound, sounds))
    notes += left_out_notes("picture_track", _labels_except(seen, angles)) + unread
    return ChosenRenditions(main, sound_url, track, subtitles, notes)


def _preference(sound: dict[str, Any]) -> tuple[bool, bool]:
    is_description = "describes-video" in sound.get("characteristics", "")
    return sound.get("default") == "YES", not is_description


def _labels_except(taken: dict[str, Any] | None, media: list[dict[str, Any]]) -> list[str]:
    return [
        track_label(number, entry.get("name"), entry.get("language"))
        for number, entry in enumerate(media, 1)
        if entry is not taken and len(media) > 1
    ]


def _subtitle_offers(
    media: list[dict[str, Any]], base: str
) -> Iterator[SubtitleCandidate[SubtitleRendition]]:
    for entry in media:
        with suppress(ValueError, KeyError):  # With no usable URL it is not on offer.
            language = tagged_language(entry.get("language"))
            yield SubtitleCandidate(
                SubtitleRendition(urljoin(base, entry["uri"]), language),
                language,
                entry.get("name", ""),
                is_default=entry.get("default") == "YES",
                is_forced=entry.get("forced") == "YES",
            )


def _media_of(master: dict[str, Any], variant: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    group = variant["stream_info"].get(kind.lower())
    media = master["media"]
    return [entry for entry in media if (entry.get("type"), entry.get("group_id")) == (kind, group)]


def read_media_playlist(web: PlaylistFetcher, url: str) -> MediaPlaylist:
    playlist, base = _parsed(web, url)
    if any(key and key.get("method") != "NONE" for key in playlist["keys"]):
        raise BadMedia(f"{web.name} has encrypted segments; relay it through ffmpeg or MediaMTX")
    segments: list[PlaylistSegment] = []
    # The last of a low-latency playlist is unfinished, and has no URI.
    whole = (entry for entry in playlist["segments"] if entry.get("uri"))
    section = playlist.get("discontinuity_sequence") or 0
    try:
        for number, entry in enumerate(whole, playlist.get("media_sequence") or 0):
            header, aired = entry.get("init_section"), entry.get("current_program_date_time")
            segment = PlaylistSegment(
                number,
                _part(entry, base, segments[-1].part if segments else None),
                header and _part(header, base, None),
                entry["duration"],
                aired and aired.replace(tzinfo=aired.tzinfo or UTC).timestamp(),
                entry["discontinuity"],
                section := section + entry["discontinuity"],
            )
            if not entry.get("gap_tag"):
                segments.append(segment)
    except (ValueError, KeyError):
        raise _malformed(web) from None
    return MediaPlaylist(segments, playlist.get("targetduration") or 1, playlist["is_endlist"])


def _part(entry: dict[str, Any], base: str, before: PlaylistResource | None) -> PlaylistResource:
    url = urljoin(base, entry["uri"])
    if not entry.get("byterange"):
        return PlaylistResource(url, None)
    length, _, offset = entry["byterange"].partition("@")
    follows = int(before.byte_range.partition("-")[2]) + 1 if before and before.byte_range else 0
    start = int(offset) if offset else follows
    return PlaylistResource(url, f"{start}-{start + int(length) - 1}")


def _parsed(web: PlaylistFetcher, url: str) -> tuple[dict[str, Any], str]:
    content, base = web.read(url, MOST_PLAYLIST_BYTES)
    if not looks_like_playlist(content) or b"#EXT-X-" not in content:
        raise _malformed(web)
    try:
        return m3u8.parse(content.decode("utf-8-sig", errors="replace")), base
    except (ValueError, LookupError, TypeError, OverflowError):
        raise _malformed(web) from None


def _malformed(web: PlaylistFetcher) -> BadMedia:
    return BadMedia(f"{web.name} is not a sound HLS playlist; check it in a player")
