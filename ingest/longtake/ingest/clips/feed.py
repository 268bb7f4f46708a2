"""Put a source's packets on the timeline, and keep what is found out on the way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import av

from longtake.core.errors import BadMedia
from longtake.core.media.damage import DamageReport
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip
from longtake.core.text.stream_names import printable
from longtake.ingest.clips.packet_buffer import LONGEST_SOUND_LAG_MS
from longtake.ingest.demux.audio_clock import AUDIO_MOVED
from longtake.ingest.demux.audio_shifts import apply_shifts, merge_audio_track
from longtake.ingest.demux.file_reader import DemuxItem, ReadOptions, read_file
from longtake.ingest.demux.packets import AudioPacket, VideoPacket, milliseconds
from longtake.ingest.demux.timeline import TimelineBuilder, place_audio_only
from longtake.ingest.demux.unpacking import Unpacker
from longtake.ingest.sources.container import MediaFile, playlist_at
from longtake.ingest.sources.selection import SelectedTracks
from longtake.ingest.sources.truncation import TruncationCheck
from longtake.ingest.sources.video_info import VideoInfo
from longtake.ingest.subtitles.embedded import EmbeddedSubtitles

_ARRIVED_DAMAGED = Note(kind="source", text="some of the footage arrived damaged")


class DecodeFailures:
    """Times are milliseconds."""

    def __init__(self, report: DamageReport) -> None:
        self._report = report
        self._so_far = DamageReport()
        self._pending: list[tuple[int, int]] = []
        self._resumed_at = 0

    def resume(self, time: int, so_far: Ranges) -> None:
        """What fails before `time` is only the decoder finding its place."""
        self._resumed_at = time
        for start, end in so_far:
            self._so_far.note(round(start * 1000), round(end * 1000))
            self._report.note(round(start * 1000), round(end * 1000))

    def note(self, start: int, end: int | None = None) -> None:
        if start >= self._resumed_at:
            self._pending.append((start, end or start))
            self._report.note(start, end)

    def fill(self, clip: Clip, *, on_air: bool) -> Clip:
        """A source on air has no ending to report in, and its clips get their times later."""
        own = [each for each in self._pending if each[0] < clip.end * 1000]
        self._pending = [each for each in self._pending if each[0] >= clip.end * 1000]
        if on_air:
            return (
                clip.model_copy(update={"notes": [*clip.notes, _ARRIVED_DAMAGED]}) if own else clip
            )
        for start, end in own:
            self._so_far.note(start, end)
        so_far = [(start / 1000, end / 1000) for start, end in self._so_far.stretches]
        return clip.model_copy(update={"damage_so_far": so_far})


class SourceNotes:
    """Every clip repeats them, since any one clip may be dropped or may expire."""

    def __init__(self, known: Iterable[Note]) -> None:
        self._since = dict.fromkeys(known, 0)

    def add(self, note: Note, time: int) -> None:
        """`time` is the millisecond from which it is true."""
        self._since.setdefault(note, time)

    def fill(self, clip: Clip) -> Clip:
        notes = [note for note, since in self._since.items() if since < clip.end * 1000]
        return clip.model_copy(update={"notes": [*notes, *clip.notes]}) if notes else clip


_SOUND_TOO_LATE = Note(
    kind="sound_track", text="some sound is left out, since it comes long after its pictures"
)


@dataclass(frozen=True)
class PacketFeed:
    """All that cutting needs from a source with no pictures."""

    sounds: Sequence[av.AudioStream]
    """Those with which it starts."""
    items: Iterator[VideoPacket | AudioPacket]
    damage: DamageReport
    undecodable: DecodeFailures
    check_stop: Callable[[], None]
    subtitles: EmbeddedSubtitles
    notes: SourceNotes


@dataclass(frozen=True)
class VideoFeed(PacketFeed):
    """All that cutting needs from a source with pictures."""

    survey: VideoInfo


@contextmanager
def open_feed(
    path: MediaFile,
    track: int | None,
    survey: VideoInfo | None,
    check_stop: Callable[[], None],
    programme: int | None = None,
) -> Iterator[PacketFeed]:
    """Yield a `VideoFeed` if there is a survey, which a source with no pictures does not have."""
    wanted = ReadOptions(path, track, programme, check_stop)
    with ExitStack() as stack:
        reads, opening = stack.enter_context(read_file(wanted)), []
        for tracks in reads:
            opening.append(tracks)
            if isinstance(tracks, SelectedTracks) and (tracks.video or not survey):
                break
        else:
            raise BadMedia(f"{printable(path)} holds neither video nor sound; get another copy")
        reader = _FeedBuilder(tracks, path, survey, check_stop)
        items = reader.unpacker.items(filter(reader.is_filled, chain(opening, reads)))
        del opening
        if moves := survey and survey.sound_moves:
            items = apply_shifts(items, moves)
            for place in (place for place, move in moves.items() if move.is_apart):
                second = stack.enter_context(read_file(wanted))
                again = Unpacker(has_pictures=False, is_file=True).items(second)
                items = merge_audio_track(items, apply_shifts(again, moves), place)
        yield reader.feed(items, check_stop)


def feed_from_packets(
    packets: "Iterator[av.Packet[Any]]",
    tracks: SelectedTracks,
    survey: VideoInfo | None,
    check_stop: Callable[[], None],
) -> PacketFeed:
    """For packets that someone else is reading."""
    reader, opening = _FeedBuilder(tracks, None, survey, check_stop), list[DemuxItem]([tracks])
    return reader.feed(reader.unpacker.items(chain(opening, packets)), check_stop)


class _FeedBuilder:
    def __init__(
        self,
        tracks: SelectedTracks,
        path: MediaFile | None,
        survey: VideoInfo | None,
        check_stop: Callable[[], None],
    ) -> None:
        self._tracks = tracks
        self._survey = survey
        self._notes = SourceNotes(survey.notes if survey else ())
        self._subtitles = EmbeddedSubtitles(tracks.text, tracks.video, survey)
        self._seen = 0
        self._heard: defaultdict[int, int] = defaultdict(int)
        self._damage = DamageReport()
        playlist = playlist_at(path) if path else None
        self._end = (
            TruncationCheck(path, tracks.main, check_stop) if path and not playlist else None
        )
        missing = playlist.missing if playlist else []
        for start, end in missing:
            self._damage.note(milliseconds(start), milliseconds(end))
        self._longest_hole = sum(end - start for start, end in missing)
        self.unpacker = Unpacker(
            has_pictures=survey is not None,
            is_file=path is not None,
            on_tracks=self._note_tracks,
            on_subtitle=self._subtitles.read,
        )

    def feed(
        self, unplaced: Iterator[VideoPacket | AudioPacket], check_stop: Callable[[], None]
    ) -> PacketFeed:
        survey, subtitles, damage = self._survey, self._subtitles, self._damage
        sounds, notes, container = self._tracks.sounds, self._notes, self._tracks.main.container
        undecodable = DecodeFailures(damage)
        if survey:
            items = self._following(
                TimelineBuilder(container, survey, self._longest_hole).place(unplaced)
            )
            return VideoFeed(
                sounds, items, damage, undecodable, check_stop, subtitles, notes, survey
            )
        placed = place_audio_only(unplaced, container, self._longest_hole, len(sounds))
        return PacketFeed(
            sounds, self._following(placed), damage, undecodable, check_stop, subtitles, notes
        )

    def is_filled(self, read: DemuxItem) -> bool:
        """Say whether it is more than the zeros at the end of an unfinished download."""
        return not (self._end and isinstance(read, av.Packet) and self._end.is_unfilled(read))

    @property
    def _reached(self) -> int:
        return self._seen if self._survey else max(self._heard.values(), default=0)

    def _note_tracks(self, tracks: SelectedTracks) -> None:
        for note in tracks.notes:
            self._notes.add(note, self._reached)

    def _following(
        self, items: Iterator[VideoPacket | AudioPacket]
    ) -> Iterator[VideoPacket | AudioPacket]:
        for item in items:
            if isinstance(item, VideoPacket) or not item.track:
                self._subtitles.follow(item)
            if item.damaged:
                self._damage.note(min(self._reached, item.time), item.time)
            if isinstance(item, VideoPacket):
                self._seen = max(self._seen, item.until)
                yield item
            elif item.format:
                self._hear(item)
                yield item
            else:
                self._damage.note(item.time)
        self._subtitles.finish()
        end, longest = self._end, max([self._seen, *self._heard.values()])
        if self.unpacker.ended_badly or (end and end.is_cut_short(longest)):
            self._damage.note_cut_short(self._reached, end.whole_length if end else None)

    def _hear(self, sound: AudioPacket) -> None:
        self._heard[sound.track] = max(self._heard[sound.track], sound.until)
        if sound.is_moved:
            self._notes.add(AUDIO_MOVED, sound.time)
        if sound.time < self._seen - LONGEST_SOUND_LAG_MS:
            self._notes.add(_SOUND_TOO_LATE, self._seen - 1)
