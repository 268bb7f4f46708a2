"""Reads subtitles from outside a source's packets: HLS WebVTT renditions, and sidecar files."""

import re
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from longtake.core.errors import LongtakeError, NotFound, Unavailable
from longtake.core.parallel import start_thread
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip, Cue
from longtake.core.schema.streams import Sidecar, Source
from longtake.core.subtitles import parsing
from longtake.core.subtitles.cues import MAX_CUE_DELAY_SECONDS
from longtake.core.subtitles.sidecars import recorded_cues
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.logs import log
from longtake.core.text.stream_names import printable
from longtake.ingest.demux.timeline import whole_wraps
from longtake.ingest.hls import playlists
from longtake.ingest.hls.playlists import PlaylistFetcher, PlaylistSegment, SubtitleRendition
from longtake.ingest.network.web import WebClient
from longtake.ingest.sources.container import MediaFile, playlist_at
from longtake.ingest.sources.local_playlist import LocalPlaylist
from longtake.ingest.sources.video_info import VideoInfo
from longtake.ingest.subtitles.cue_buffer import (
    LONGEST_CUE_SECONDS,
    TOO_LATE,
    CueBuffer,
    bounded,
    with_cues,
    with_notes,
)

_TICKS_PER_SECOND = 90_000
_MAP = re.compile(r"X-TIMESTAMP-MAP=.*")
_LOCAL, _MPEGTS = re.compile(rf"LOCAL:{parsing.TIME}"), re.compile(r"MPEGTS:(\d{1,20})")
_JOIN_SECONDS = 0.002

UNREAD_SEGMENTS = Note(
    kind="subtitles", text="some of the playlist's subtitles could not be read, and were left out"
)
# How far the playlists of one programme may disagree on when a section begins.
_DRIFT_SECONDS = 0.5
# A server that fails this often in a row is not asked again, since the footage is waiting.
_MOST_FAILURES = 3
# A clip waits this long for a fresh look at the playlist. Later cues go with a later clip.
WAIT_SECONDS = 1.0
# About an hour of cues. Past this, fetching waits for the footage to catch up.
_MOST_CUES_HELD = 2000
_LOOK_BACK_SECONDS = 30.0
_POLL_SECONDS = 2.0


class WebVttReader:
    """Reads the segments of an HLS WebVTT rendition in order. All failures share one note."""

    def __init__(self, fetcher: PlaylistFetcher, rendition: SubtitleRendition) -> None:
        self._fetcher = fetcher
        self._language = rendition.language
        self.notes: list[Note] = []
        self._before: dict[str, tuple[Cue, Cue | None]] = {}
        """The previous segment's cues by their text, each as received and as `read` returned it."""
        self._last: Cue | None = None

    def read(self, segment: PlaylistSegment) -> tuple[list[Cue], bool]:
        """Return a segment's new cues on the source's clock, and whether it has a timestamp map."""
        name = f"a subtitle segment of {self._fetcher.name}"
        parts = filter(None, (segment.header, segment.part))
        limit = parsing.MAX_SUBTITLE_BYTES
        content = (self._fetcher.read(part.url, limit, part.byte_range)[0] for part in parts)
        text = b"\n".join(content).decode(errors="replace")
        mapping = _MAP.search(text)
        shift = _shift(mapping[0]) if mapping else 0
        labelled = {"language": self._language}
        read = parsing.parse_subtitles(text, lambda flaw, _: self.warn(f"{name} {flaw}"))
        cues = [cue.moved(shift).model_copy(update=labelled) for cue in read]
        return self._without_repeats(cues), bool(mapping)

    def warn(self, error: LongtakeError | str) -> None:
        if not self.notes:
            log.warning("subtitles_left_out", cause=str(error))
        self.notes = [UNREAD_SEGMENTS]

    def _without_repeats(self, cues: list[Cue]) -> list[Cue]:
        """Drop the repeats of a cue that crosses a segment's edge, and is sent in both segments."""
        before, self._before, new = self._before, {}, []
        for cue in cues:
            whole, given = before.get(cue.text, (None, None))
            if whole and whole.start <= cue.start <= whole.end + _JOIN_SECONDS:
                # The cue is returned again with its new end, and readers merge the two copies.
                end = {"end": max(whole.end, cue.end)}
                whole, given = whole.model_copy(update=end), given and given.model_copy(update=end)
            else:
                whole, given = cue, parsing.without_repeated_text(cue, self._last)
            self._before[cue.text], self._last = (whole, given), whole
            if given and (whole, given) != before.get(cue.text):
                new.append(bounded(given))
        return new


def counted_from(stamp: float, cue: Cue) -> Cue:
    """Return a cue with its times relative to `stamp`, on a clock that wraps every 26.5 hours."""
    return cue.moved(whole_wraps(stamp - cue.start) - stamp)


def _shift(mapping: str) -> float:
    local, ticks = _LOCAL.search(mapping), _MPEGTS.search(mapping)
    stamp = int(ticks[1]) / _TICKS_PER_SECOND if ticks else 0
    return stamp - (parsing.seconds_of(*local.groups()) if local else 0)


class FinishedSubtitles:
    """Adds a finished HLS subtitle playlist's cues to clips, reading its segments as needed."""

    def __init__(self, fetcher: PlaylistFetcher, rendition: SubtitleRendition) -> None:
        self._reader = WebVttReader(fetcher, rendition)
        self._cue_buffer = CueBuffer()
        self._has_cues = False
        self._failures = 0
        self._section = 0
        try:
            segments = playlists.read_media_playlist(fetcher, rendition.url).segments
        except LongtakeError as error:
            self._reader.warn(error)
            segments = []
        starts = accumulate((segment.seconds for segment in segments), initial=0.0)
        self._unread = deque(zip(starts, segments, strict=False))

    def fill(self, clip: Clip) -> Clip:
        while self._unread and self._failures < _MOST_FAILURES:
            start, segment = self._unread[0]
            if start <= clip.start + _DRIFT_SECONDS:
                self._section = segment.section
            # After a discontinuity the source has a new clock, which only a later clip gives.
            if start > clip.end + MAX_CUE_DELAY_SECONDS or segment.section != self._section:
                break
            self._unread.popleft()
            if start + segment.seconds + LONGEST_CUE_SECONDS > clip.start:
                for cue in self._placed(segment, start, clip):
                    self._cue_buffer.add(cue)
                    self._has_cues = True
        clip = self._cue_buffer.fill(clip) if self._has_cues else clip
        return with_notes(clip, self._reader.notes)

    def _placed(self, segment: PlaylistSegment, start: float, clip: Clip) -> list[Cue]:
        beat()
        try:
            cues, is_mapped = self._reader.read(segment)
        except LongtakeError as error:
            self._reader.warn(error)
            self._failures += isinstance(error, Unavailable)
            return []
        self._failures = 0
        # FFmpeg writes no timestamp map, and times its cues from the playlist's start.
        first, last = start - LONGEST_CUE_SECONDS, start + segment.seconds + MAX_CUE_DELAY_SECONDS
        is_plain = not is_mapped and all(first < cue.start < last for cue in cues)
        if is_plain or clip.source_time is None:
            return cues
        return [counted_from(clip.source_time - clip.start, cue) for cue in cues]


class LiveSubtitles:
    """Adds a live HLS playlist's cues to clips. A thread fetches them, so video never waits long.

    It serves one connection, which begins at `aired` and stays within one discontinuity `section`.
    """

    def __init__(
        self,
        web: WebClient,
        rendition: SubtitleRendition,
        aired: float,
        section: int,
        closed: threading.Event,
    ) -> None:
        self._web = web
        self._url = rendition.url
        self._reader = WebVttReader(web, rendition)
        self._since = aired - _LOOK_BACK_SECONDS
        self._section = section
        self._closed = closed
        self._seen: set[tuple[int, str]] | None = None
        self._changed = threading.Condition()
        self._waiting: list[tuple[int, Cue]] = []
        self._showing: list[Cue] = []
        self._has_cues = self._marks_sections = False
        self._asked = self._answered = 0
        self._first_start: float | None = None
        self._notes: list[Note] = []
        start_thread("cues", self._follow)

    def fill(self, clip: Clip) -> Clip:
        if (stamp := clip.source_time) is None:
            return clip
        self._first_start = clip.start if self._first_start is None else self._first_start
        with self._changed:
            if self._answered == self._asked:  # A slow fetch is waited for only once.
                self._asked += 1
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._answered == self._asked, WAIT_SECONDS)
            self._showing = [cue for cue in self._showing if counted_from(stamp, cue).end > 0]
            waiting, self._waiting = self._waiting, []
            for section, cue in waiting:
                if self._marks_sections and section != self._section:
                    continue
                placed = counted_from(stamp, cue)
                if placed.start >= clip.end - clip.start:
                    self._waiting.append((section, cue))
                elif placed.end > -MAX_CUE_DELAY_SECONDS:
                    self._showing.append(cue)
                    self._has_cues = True
                elif clip.start + placed.end > self._first_start:
                    self._notes = [TOO_LATE]
        cues = [counted_from(stamp, cue) for cue in self._showing]
        clip = with_cues(clip, cues) if self._has_cues else clip
        return with_notes(clip, self._reader.notes + self._notes)

    def _follow(self) -> None:
        with closing(self._web):
            while not self._closed.is_set():
                asked = self._asked
                try:
                    self._fetch_what_is_new()
                except LongtakeError as error:
                    self._reader.warn(error)
                with self._changed:
                    self._answered = asked
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._asked > self._answered, _POLL_SECONDS)

    def _fetch_what_is_new(self) -> None:
        playlist = playlists.read_media_playlist(self._web, self._url)
        segments, aired = playlist.segments, playlist.aired()
        # Some publishers mark breaks in the pictures' playlist only.
        self._marks_sections |= any(segment.section == self._section for segment in segments)
        if self._seen is None:
            too_old = (old for old in segments if aired[old.number] + old.seconds < self._since)
            self._seen = set(map(_identity, too_old))
        self._seen &= set(map(_identity, segments))
        for segment in segments:
            if self._closed.is_set() or len(self._waiting) > _MOST_CUES_HELD:
                return
            if _identity(segment) in self._seen:
                continue
            self._seen.add(_identity(segment))
            try:
                cues, _ = self._reader.read(segment)
            except LongtakeError as error:
                self._reader.warn(error)
                continue
            with self._changed:
                self._waiting += [(segment.section, cue) for cue in cues]


def _identity(segment: PlaylistSegment) -> tuple[int, str]:
    """Return a segment's number and URL path. The number alone repeats if a publisher restarts."""
    return segment.number, segment.part.url.partition("?")[0]


def external_subtitles(
    source: Source, path: MediaFile, info: VideoInfo | None
) -> Callable[[Clip], Clip]:
    """Return a function that replaces a clip's cues with any sidecar's or local playlist's."""
    if source.sidecar:
        unshown = info.unshown if info else 0
        cues, notes = recorded_cues(path, source.sidecar)
        cue_buffer = CueBuffer(cue.moved(-unshown) for cue in cues)
        return partial(_from_file, cue_buffer, notes, source.sidecar)
    if playlist := playlist_at(path):
        folder = _FolderFetcher(playlist, printable(path))
        try:
            if rendition := playlists.choose_renditions(folder, source.audio_track).subtitles:
                return FinishedSubtitles(folder, rendition).fill
        except LongtakeError as error:
            log.warning("subtitles_left_out", cause=str(error))
            return lambda clip: with_notes(clip, [UNREAD_SEGMENTS])
    return lambda clip: clip


def _from_file(cue_buffer: CueBuffer, notes: list[Note], file: Sidecar, clip: Clip) -> Clip:
    replaced = {cue.language for cue in clip.cues} - {None, file.language}
    text = "its own subtitles ({}) are left out, since a subtitle file is read in their place"
    own = [Note(kind="subtitles", text=text.format(language)) for language in replaced]
    return with_notes(cue_buffer.fill(clip), notes + own)


@dataclass
class _FolderFetcher:
    """A `PlaylistFetcher` that reads from a local playlist's folder."""

    playlist: LocalPlaylist
    name: str
    url: str = ""

    def read(self, url: str, limit: int, byte_range: str | None = None) -> tuple[bytes, str]:
        if url == self.url:
            return self.playlist.text.encode(), url
        missing = NotFound(f"{self.name} names subtitles that are not in its folder; copy them")
        if not (path := self.playlist.file_named(url)):
            raise missing
        first, last = map(int, byte_range.split("-")) if byte_range else (0, limit)
        try:
            with path.open("rb") as file:
                file.seek(first)
                return file.read(min(last - first, limit) + 1), url
        except OSError as error:
            raise missing from error
