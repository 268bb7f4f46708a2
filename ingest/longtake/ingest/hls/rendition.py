"""Follows one HLS media playlist, and yields its segments as one stream of bytes."""

import threading
import time
from collections.abc import Iterator
from statistics import median
from zlib import crc32

from longtake.core.errors import BadMedia, LongtakeError, NotFound, Stopped, Unavailable
from longtake.core.media.damage import DamageReport
from longtake.ingest.demux.packets import milliseconds
from longtake.ingest.formats.packed_audio import PackedAudio
from longtake.ingest.hls import playlists
from longtake.ingest.hls.playlists import MediaPlaylist, PlaylistResource, PlaylistSegment
from longtake.ingest.network.web import WebClient

MOST_SEGMENT_BYTES = 500_000_000
# Recording starts this many segments before the newest, as a player would.
_SEGMENTS_FROM_THE_EDGE = 3
# FFmpeg indexes every MP4 sample that it reads, so the demuxer is reopened after this many.
_SEGMENTS_PER_RUN = 900
_SEGMENTS_BEFORE_A_RETRY = 5
_TRIES_PER_SEGMENT = 4
# A live playlist is reloaded after this share of a segment's length.
RELOAD_SHARE = 0.5
# A publisher may send sound well ahead of its pictures, which puts it in earlier segments.
_SOUND_LEAD_SECONDS = 15


class PlaylistCursor:
    """A position in a live HLS playlist. It outlives a connection, so a reconnect resumes there."""

    next_number: int | None = None
    tries: int = 0
    """How often reading the next segment has failed. Outages of the playlist do not count."""
    last_read: tuple[int, int, float] | None = None
    """The number of the segment last read, the checksum of its content, and when it was read."""

    def move_past(self, segment: PlaylistSegment) -> None:
        self.next_number, self.tries = segment.number + 1, 0


class RenditionReader:
    """Reads one media playlist: all of a finished one (`whole`), or a live one (`join`, `run`)."""

    def __init__(
        self,
        web: WebClient,
        closed: threading.Event,
        stall_seconds: float,
        url: str,
        cursor: PlaylistCursor,
    ) -> None:
        self.has_ended = False
        self.section = 0
        """The discontinuity sequence number of the segment that `join` chose to start at."""
        self.goes_on = False
        """True if `join` resumed the playlist where the previous connection left off."""
        self.missing = DamageReport()
        self.has_skipped = False
        self._packed = PackedAudio()
        self._joined_at = 0
        self._segments_left = _SEGMENTS_PER_RUN
        self._web = web
        self._url = url
        self._cursor = cursor
        self._closed = closed
        self._playlist: MediaPlaylist = playlists.read_media_playlist(web, url)
        self.segment_seconds = self._playlist.target_seconds
        self.patience = max(stall_seconds, 3 * self.segment_seconds)

    def whole(self) -> Iterator[bytes]:
        """Yield all segments of a finished playlist, and record absent ones in `missing`."""
        header, start, absence = None, 0, None
        for segment in self._playlist.segments:
            end = start + milliseconds(segment.seconds)
            try:
                yield self._content(segment, with_header=segment.header != header)
                header, self.has_ended = segment.header, True
            except NotFound as error:
                self.missing.note(start, end)
                absence = error
            start = end
        if absence and not self.has_ended:
            raise BadMedia(f"{self._web.name} lists only segments that are missing") from absence
        self.has_ended = True

    def end_soon(self) -> None:
        self._segments_left = min(self._segments_left, _SEGMENTS_BEFORE_A_RETRY)

    def join(self, since: float | None) -> float | None:
        """Choose the first segment: the next unread, else that at `since`, else a recent one.

        Return when that segment was broadcast, or None if the playlist has ended before it.
        """
        wanted, segments = self._cursor.next_number, self._playlist.segments
        if wanted is not None and self._has_restarted(wanted):
            wanted = None
        self.goes_on = wanted is not None
        if wanted is None:
            if not (segments and segments[-1].aired):
                # The playlist states no times, so wait for a new segment, whose arrival gives one.
                self._wait_for(edge := segments[-1].number + 1 if segments else 0)
                if self.has_ended and since:
                    self._cursor.next_number = edge
                    return None
            wanted = self._number_at(since)
        self._cursor.next_number = wanted
        if segment := self._wait_for(wanted):
            self._cursor.next_number, self.section = segment.number, segment.section
            self._joined_at = segment.number
            return self._playlist.aired()[segment.number]
        if self._cursor.next_number is None:
            raise Unavailable(f"{self._web.name} has begun again")
        return None

    def join_beside(self, pictures: "RenditionReader", aired: float) -> float:
        """Start this audio rendition a little before the video. Return that lead in seconds."""
        if self.join(aired - _SOUND_LEAD_SECONDS) is None:
            return 0
        later = [
            segment for segment in self._playlist.segments if segment.number >= self._joined_at
        ]
        # Skip audio from before the video's last discontinuity, since it is on another clock.
        first = next((found for found in later if found.section == pictures.section), later[0])
        if first.section < pictures.section and later[-1].number + 1 == pictures._joined_at:
            first = self._wait_for(later[-1].number + 1) or first  # The audio is a segment behind.
        self._cursor.next_number = first.number
        times = self._playlist.aired()
        if not first.aired and pictures._joined_at in times:
            aired = times[pictures._joined_at]  # Two estimates may each be out by a segment.
        return aired - times[first.number]

    def run(self, pictures: "RenditionReader | None" = None) -> Iterator[bytes]:
        """Yield segments up to a discontinuity or a gap, after which a new demuxer is needed.

        For an audio rendition, `pictures` is the video's reader. The audio then goes on as long as
        it can, since the video decides where the run ends.
        """
        before: PlaylistSegment | None = None
        while pictures or self._segments_left:
            self._segments_left -= 1
            wanted = self._cursor.next_number
            if wanted is None or not (segment := self._wait_for(wanted)):
                return
            if before and not (
                segment.header == before.header if pictures else segment.follows(before)
            ):
                return
            try:
                content = self._content(segment, with_header=before is None)
            except LongtakeError as error:
                self._cursor.tries += 1
                is_lost = isinstance(error, NotFound) or self._cursor.tries >= _TRIES_PER_SEGMENT
                if pictures or is_lost:
                    self._cursor.move_past(segment)
                if pictures:
                    self.has_skipped = True
                    continue
                raise
            self._cursor.move_past(segment)
            before = segment
            yield content

    def _has_restarted(self, wanted: int) -> bool:
        """Say whether the publisher has restarted, so that old numbers now name new segments."""
        segments = self._playlist.segments
        if segments and segments[-1].number + 1 < wanted:
            return True
        if self._cursor.last_read is None or not self._wait_for(wanted):
            return False
        number, checksum, read_at = self._cursor.last_read
        again = next((found for found in self._playlist.segments if found.number == number), None)
        # A restarted publisher cannot have reached the same number so soon.
        if again is None or time.monotonic() - read_at < again.seconds:
            return False
        try:
            return crc32(self._read(again.part)) != checksum
        except NotFound:
            return False

    def _number_at(self, since: float | None) -> int:
        segments, aired = self._playlist.segments, self._playlist.aired()
        if not segments:
            return 0
        if since is None:
            return segments[-_SEGMENTS_FROM_THE_EDGE:][0].number
        # A time that was only estimated may be out by a segment. What overlaps is dropped later.
        since -= 0 if segments[-1].aired else self.segment_seconds
        later = (s.number for s in segments if aired[s.number] + s.seconds > since + 0.1)
        return next(later, segments[-1].number + 1)

    def _wait_for(self, number: int) -> PlaylistSegment | None:
        """Reload the playlist until it has segment `number` or later. Return None if it won't."""
        deadline = time.monotonic() + self.patience
        while True:
            segments = self._playlist.segments
            if found := next((segment for segment in segments if segment.number >= number), None):
                return found
            if segments and segments[-1].number + 1 < number:
                self._cursor.next_number = None
                return None
            if self._playlist.has_ended:
                self.has_ended = True
                return None
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"{self._web.name} has had no new segment for {self.patience:g} s; check its "
                    "publisher"
                )
            # Not the stated target duration, which one long segment raises permanently.
            usual = median([segment.seconds for segment in segments] or [self.segment_seconds])
            if self._closed.wait(max(0.25, usual * RELOAD_SHARE)):
                raise Stopped("the source was closed")
            self._playlist = playlists.read_media_playlist(self._web, self._url)

    def _content(self, segment: PlaylistSegment, *, with_header: bool) -> bytes:
        header = self._read(segment.header) if segment.header and with_header else b""
        content = self._read(segment.part)
        self._cursor.last_read = segment.number, crc32(content), time.monotonic()
        return header + self._packed.unpacked(content)

    def _read(self, part: PlaylistResource) -> bytes:
        return self._web.read(part.url, MOST_SEGMENT_BYTES, part.byte_range)[0]
