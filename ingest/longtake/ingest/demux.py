"""Read a file's packets and put them on the timeline."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, cast

import av
from av.container import InputContainer

from longtake.core.damage import Damage
from longtake.core.names import printable, read_failure
from longtake.ingest.bitstream import Bitstream
from longtake.ingest.container import (
    MediaFile,
    Reading,
    open_container,
    opening_tables,
    packets_of,
    playlist_at,
)
from longtake.ingest.multiplex import take_programme
from longtake.ingest.notes import Notes
from longtake.ingest.packets import Picture, Sound, milliseconds
from longtake.ingest.selection import Tracks, choose_tracks
from longtake.ingest.sound_formats import SoundFormats
from longtake.ingest.subtitles.embedded import Embedded
from longtake.ingest.survey import Survey
from longtake.ingest.timeline import Timeline, place_sound
from longtake.ingest.tracks import audio_track
from longtake.ingest.truncation import is_cut_short

# A demuxer that fails this often in a row is not going to find its place again.
MOST_READ_ERRORS = 100
# Matroska's demuxer skips damage in silence. Its own framing between packets is far smaller.
MOST_FRAMING_BYTES = 1024
_TRANSPORT_FORMATS = ("mpegts", "hls")


@dataclass(frozen=True)
class SoundFeed:
    """All that cutting needs from a source with no pictures."""

    sounds: Sequence[av.AudioStream]
    items: Iterator[Picture | Sound]
    damage: Damage
    check_stop: Callable[[], None]
    subtitles: Embedded
    notes: Notes


@dataclass(frozen=True)
class Feed(SoundFeed):
    """All that cutting needs from a source with pictures."""

    video: av.VideoStream
    survey: Survey


@contextmanager
def open_feed(
    path: MediaFile,
    track: int | None,
    survey: Survey | None,
    check_stop: Callable[[], None],
    programme: int | None = None,
) -> Iterator[SoundFeed]:
    """Yield a `Feed` if there is a survey, which a source with no pictures does not have."""
    with ExitStack() as stack:
        header = stack.enter_context(open_container(path, programme=programme))
        container, name = _to_read_from(header, path, programme, stack), printable(path)
        taken = take_programme(header, opening_tables(header, path), programme, name)
        tracks = choose_tracks(header, name, track)
        audio = tracks.audio or audio_track(container, track)
        tracks = replace(tracks, audio=audio, notes=[*taken.notes, *tracks.notes])
        packets = _packets(container, path, check_stop)
        yield _Reader(header, packets, path, tracks, survey).feed(check_stop)


def feed_of(
    packets: "Iterator[av.Packet[Any]]",
    tracks: Tracks,
    survey: Survey | None,
    check_stop: Callable[[], None],
) -> SoundFeed:
    """For packets that someone else is reading."""
    container = next(track.container for track in (tracks.video, tracks.audio) if track)
    reader = _Reader(cast(InputContainer, container), packets, None, tracks, survey)
    return reader.feed(check_stop)


def _to_read_from(
    header: InputContainer, path: MediaFile, programme: int | None, stack: ExitStack
) -> InputContainer:
    """A transport stream's demuxer rewrites its tracks as it goes, so the header is kept apart."""
    if header.format.name not in _TRANSPORT_FORMATS:
        return header
    container = stack.enter_context(open_container(path, Reading.BOTH_ENDS, programme))
    if len(container.streams.video) > len(header.streams.video):
        return stack.enter_context(open_container(path, Reading.RENUMBERED, programme))
    return container


class _Reader:
    def __init__(
        self,
        container: InputContainer,
        packets: "Iterator[av.Packet[Any] | None]",
        path: MediaFile | None,
        tracks: Tracks,
        survey: Survey | None,
    ) -> None:
        self._container = container
        self._packets = packets
        self._path = path
        self._video = tracks.video
        self._sounds = tracks.sounds
        self._notes = Notes(tracks.notes)
        self._survey = survey
        self._subtitles = Embedded(tracks.text, tracks.video, survey)
        self._ended_badly = False
        self._is_matroska = "matroska" in container.format.name
        self._read_to: int | None = None
        self._furthest: defaultdict[int, int] = defaultdict(int)
        self._damage = Damage()
        missing = playlist.missing if path and (playlist := playlist_at(path)) else []
        for start, end in missing:
            self._damage.note(milliseconds(start), milliseconds(end))
        self._longest_hole = sum(end - start for start, end in missing)

    def feed(self, check_stop: Callable[[], None]) -> SoundFeed:
        survey, subtitles, damage = self._survey, self._subtitles, self._damage
        sounds, notes = self._sounds, self._notes
        if self._video and survey:
            timeline = Timeline(self._video, survey, self._longest_hole)
            items = self._noting_damage(timeline.place(self._unplaced()))
            return Feed(sounds, items, damage, check_stop, subtitles, notes, self._video, survey)
        placed = place_sound(self._unplaced(), self._container, self._longest_hole, len(sounds))
        return SoundFeed(sounds, self._noting_damage(placed), damage, check_stop, subtitles, notes)

    def _noting_damage(self, items: Iterator[Picture | Sound]) -> Iterator[Picture | Sound]:
        seen = heard = 0
        for item in items:
            if isinstance(item, Picture) or not item.track:
                self._subtitles.follow(item)
            reached = seen if isinstance(item, Picture) else heard
            if item.damaged:
                self._damage.note(min(reached, item.time), item.time)
            if isinstance(item, Picture):
                seen = max(seen, item.until)
                yield item
            elif item.format:
                heard = max(heard, item.until)
                yield item
            else:
                self._damage.note(item.time)
        self._subtitles.finish()
        track = self._video or next(iter(self._sounds), None)
        if self._ended_badly or (track and self._path and is_cut_short(self._path, track)):
            self._damage.note_cut_short(seen if self._video else heard)

    def _unplaced(self) -> Iterator[Picture | Sound]:
        video = self._video
        bitstream = Bitstream(video) if video else None
        sounds = {
            each.index: (place, each, SoundFormats(each)) for place, each in enumerate(self._sounds)
        }
        number = 0
        lost = skipped = torn = False
        for packet in self._packets:
            if packet is None:
                lost = True
                continue
            if self._is_left_over(packet):
                continue
            skipped |= self._skipped_before(packet)
            torn = packet.is_corrupt
            # Sound that comes apart from the pictures may have their index.
            is_sound = packet.stream.type == "audio"
            if packet.stream.type == "subtitle":
                self._subtitles.read(packet, number)
            elif is_sound and packet.stream_index in sounds:
                place, header, formats = sounds[packet.stream_index]
                if formats.is_padding(packet):
                    continue
                damaged = not video and (lost or skipped)
                yield Sound(packet, place, header, formats.follow(packet), damaged)
                if not video:
                    lost = skipped = False
            elif (
                video
                and bitstream
                and packet.stream_index == video.index
                and (number or packet.is_keyframe)
            ):
                access = bitstream.follow(packet)
                yield Picture(
                    packet,
                    number,
                    access,
                    bitstream.extradata,
                    bitstream.out_of_band,
                    bitstream.sizing,
                    damaged=lost or bitstream.is_torn(packet),
                    after_unread_bytes=skipped,
                )
                number += 1
                lost = skipped = False
        # A whole WAV file may end in a short packet too.
        self._ended_badly = lost or (torn and video is not None)

    def _is_left_over(self, packet: "av.Packet[Any]") -> bool:
        """A renumbered track's last packet under its old number comes out at the very end."""
        is_file = self._path and self._container.format.name in _TRANSPORT_FORMATS
        if packet.pos is None or not is_file:
            return False
        furthest = self._furthest[packet.stream_index]
        self._furthest[packet.stream_index] = max(furthest, packet.pos)
        return packet.pos < furthest

    def _skipped_before(self, packet: "av.Packet[Any]") -> bool:
        if packet.pos is None or not self._is_matroska:
            return False
        # Packets that share a block share its position.
        before = self._read_to or packet.pos
        self._read_to = max(before, packet.pos) + packet.size
        return packet.pos - before > MOST_FRAMING_BYTES


def _packets(
    container: InputContainer, path: MediaFile, check_stop: Callable[[], None]
) -> "Iterator[av.Packet[Any] | None]":
    """Yield None in place of whatever the demuxer could not read."""
    errors = 0
    while errors < MOST_READ_ERRORS:
        try:
            for packet in packets_of(container):
                check_stop()
                errors = 0
                yield packet
            return
        except av.FFmpegError:
            errors += 1
            yield None
        except OSError as error:
            raise read_failure(path, error) from error
