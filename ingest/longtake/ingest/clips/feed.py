"""Opens a source as a `PacketFeed`, which is what the cutter reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain

import av

from longtake.core.errors import BadMedia
from longtake.core.media.damage import DamageReport
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip
from longtake.core.text.stream_names import printable
from longtake.ingest.clips.packet_buffer import LONGEST_SOUND_LAG_MS
from longtake.ingest.demux.audio_shifts import apply_shifts, merge_audio_track
from longtake.ingest.demux.file_reader import DemuxItem, ReadOptions, Unpacker, read_file
from longtake.ingest.demux.packets import AudioPacket, MediaPacket, VideoPacket, milliseconds
from longtake.ingest.demux.timeline import AUDIO_MOVED, TimelineBuilder, place_audio_only
from longtake.ingest.sources.container import MediaFile, playlist_at
from longtake.ingest.sources.tracks import SelectedTracks
from longtake.ingest.sources.truncation import TruncationCheck
from longtake.ingest.sources.video_info import TimestampKind, VideoInfo
from longtake.ingest.subtitles.cue_buffer import with_notes
from longtake.ingest.subtitles.embedded import EmbeddedSubtitles

_ARRIVED_DAMAGED = Note(kind="source", text="some of the footage arrived damaged")
_SOUND_TOO_LATE = Note(
    kind="sound_track", text="some sound is left out, since it comes long after its pictures"
)


class DecodeFailures:
    """Collects the time ranges, in milliseconds, that failed to decode, and adds them to clips.

    A resumed recording does not decode earlier footage again, so it reads them from its last clip.
    """

    def __init__(self, report: DamageReport) -> None:
        self._report = report
        self._so_far = DamageReport()
        self._pending: list[tuple[int, int]] = []
        self._resumed_at = 0

    def resume(self, time: int, so_far: Ranges) -> None:
        """Restore the failures `so_far`. Ignore new ones before `time`, which seeking causes."""
        self._resumed_at = time
        for start, end in so_far:
            self._so_far.note(round(start * 1000), round(end * 1000))
            self._report.note(round(start * 1000), round(end * 1000))

    def note(self, start: int, end: int | None = None) -> None:
        if start >= self._resumed_at:
            self._pending.append((start, end or start))
            self._report.note(start, end)

    def fill(self, clip: Clip, *, on_air: bool) -> Clip:
        """Add the failed ranges to a clip, or only a note if live, as its times will change."""
        failed = [span for span in self._pending if span[0] < clip.end * 1000]
        self._pending = [span for span in self._pending if span[0] >= clip.end * 1000]
        if on_air:
            return with_notes(clip, [_ARRIVED_DAMAGED]) if failed else clip
        for start, end in failed:
            self._so_far.note(start, end)
        so_far = [(start / 1000, end / 1000) for start, end in self._so_far.stretches]
        return clip.model_copy(update={"damage_so_far": so_far})


class PacketFeed:
    """A source's timed packets (`items`), and the damage, notes and subtitles found among them.

    `info` is None if the source has only audio. `file` is None for a live source.
    """

    def __init__(
        self,
        reads: Iterable[DemuxItem],
        tracks: SelectedTracks,
        info: VideoInfo | None,
        check_stop: Callable[[], None],
        file: MediaFile | None = None,
        shift_audio: Callable[[Iterator[MediaPacket]], Iterator[MediaPacket]] = iter,
    ) -> None:
        self.sounds = tracks.sounds
        """The audio tracks that the source starts with."""
        self.info = info
        self.has_display_times = info is not None and info.stamps is TimestampKind.SHOWN
        self.check_stop = check_stop
        self._notes = dict.fromkeys(info.notes if info else (), 0)
        """Each note about the source, and the millisecond from which it applies."""
        self._subtitles = EmbeddedSubtitles(tracks.text, tracks.video, info)
        self.damage = DamageReport()
        self.decode_failures = DecodeFailures(self.damage)
        self._seen = 0
        self._heard: defaultdict[int, int] = defaultdict(int)
        playlist = playlist_at(file) if file else None
        single = None if playlist else file
        self._end = TruncationCheck(single, tracks.main, check_stop) if single else None
        missing = playlist.missing if playlist else []
        for start, end in missing:
            self.damage.note(milliseconds(start), milliseconds(end))
        self._unpacker = Unpacker(bool(info), bool(file), self._note_tracks, self._subtitles.read)
        untimed = shift_audio(self._unpacker.items(filter(self._is_filled, reads)))
        container, hole = tracks.main.container, sum(end - start for start, end in missing)
        self.items = self._observed(
            TimelineBuilder(container, info, hole).place(untimed)
            if info
            else place_audio_only(untimed, container, hole, len(self.sounds))
        )

    def fill(self, clip: Clip, *, on_air: bool) -> Clip:
        """Add cues, damage and all notes so far to a clip, since earlier clips may expire."""
        clip = self._subtitles.fill(clip)
        notes = [note for note, since in self._notes.items() if since < clip.end * 1000]
        clip = clip.model_copy(update={"notes": [*notes, *clip.notes]})
        return self.decode_failures.fill(clip, on_air=on_air)

    def _is_filled(self, read: DemuxItem) -> bool:
        """Say whether an item is real data, and not the zeros that end an unfinished download."""
        return not (self._end and isinstance(read, av.Packet) and self._end.read_packet(read))

    @property
    def _reached(self) -> int:
        return self._seen if self.info else max(self._heard.values(), default=0)

    def _note_tracks(self, tracks: SelectedTracks) -> None:
        for note in tracks.notes:
            self._notes.setdefault(note, self._reached)

    def _observed(self, items: Iterator[MediaPacket]) -> Iterator[MediaPacket]:
        for item in items:
            if isinstance(item, VideoPacket) or not item.track:
                self._subtitles.place_cues(item)
            if item.damaged:
                self.damage.note(min(self._reached, item.time), item.time)
            if isinstance(item, VideoPacket):
                self._seen = max(self._seen, item.until)
                yield item
            elif item.format:
                self._observe_audio(item)
                yield item
            else:
                self.damage.note(item.time)
        self._subtitles.finish()
        end, longest = self._end, max([self._seen, *self._heard.values()])
        if self._unpacker.ended_badly or (end and end.is_cut_short(longest)):
            self.damage.note_cut_short(self._reached, end.whole_length if end else None)

    def _observe_audio(self, sound: AudioPacket) -> None:
        self._heard[sound.track] = max(self._heard[sound.track], sound.until)
        if sound.is_moved:
            self._notes.setdefault(AUDIO_MOVED, sound.time)
        if sound.time < self._seen - LONGEST_SOUND_LAG_MS:
            self._notes.setdefault(_SOUND_TOO_LATE, self._seen - 1)


@contextmanager
def open_feed(options: ReadOptions, info: VideoInfo | None) -> Iterator[PacketFeed]:
    """Open a file as a `PacketFeed`. With no `info`, only its audio is read."""
    with ExitStack() as stack:
        reads, opening = stack.enter_context(read_file(options)), []
        for tracks in reads:
            opening.append(tracks)
            if isinstance(tracks, SelectedTracks) and (tracks.video or not info):
                break
        else:
            name = printable(options.path)
            raise BadMedia(f"{name} holds neither video nor sound; get another copy")

        def shift_audio(items: Iterator[MediaPacket]) -> Iterator[MediaPacket]:
            moves = info.audio_shifts if info else {}
            items = apply_shifts(items, moves)
            for place in (place for place, move in moves.items() if move.is_apart):
                second = stack.enter_context(read_file(options))
                again = Unpacker(has_pictures=False, is_file=True).items(second)
                items = merge_audio_track(items, apply_shifts(again, moves), place)
            return items

        reads = chain(opening, reads)
        del opening
        yield PacketFeed(reads, tracks, info, options.check_stop, options.path, shift_audio)
