"""The subtitles of an HLS playlist that has ended, on the web or on disk."""

from collections import deque
from itertools import accumulate

from longtake.core.errors import LongtakeError, Unavailable
from longtake.core.schema.streams import Clip, Cue
from longtake.core.subtitles.cues import LATEST_CUE_SECONDS
from longtake.core.telemetry.heartbeat import beat
from longtake.ingest.hls.playlists import Segment, Site, Subtitles, read_listing
from longtake.ingest.subtitles.cue_buffer import LONGEST_CUE_SECONDS, Shelf, with_notes
from longtake.ingest.subtitles.webvtt import Pages, counted_from

# The playlists of one programme disagree a little on when each of its parts begins.
_DRIFT_SECONDS = 0.5
# A server that fails this often in a row is not asked again, since the footage is waiting.
_MOST_FAILURES = 3


class FinishedRendition:
    """Each segment is read when the clips come near it, and timed by the clip at hand."""

    def __init__(self, site: Site, rendition: Subtitles) -> None:
        self._pages = Pages(site, rendition)
        self._shelf = Shelf()
        self._has_cues = False
        self._failures = 0
        self._section = 0
        try:
            segments = read_listing(site, rendition.url).segments
        except LongtakeError as error:
            self._pages.warn(error)
            segments = []
        starts = accumulate((each.seconds for each in segments), initial=0.0)
        self._unread = deque(zip(starts, segments, strict=False))

    def fill(self, clip: Clip) -> Clip:
        while self._unread and self._failures < _MOST_FAILURES:
            start, segment = self._unread[0]
            if start <= clip.start + _DRIFT_SECONDS:
                self._section = segment.section
            # After a break the source's clock is another, which only a later clip can tell.
            if start > clip.end + LATEST_CUE_SECONDS or segment.section != self._section:
                break
            self._unread.popleft()
            if start + segment.seconds + LONGEST_CUE_SECONDS > clip.start:
                for cue in self._placed(segment, start, clip):
                    self._shelf.add(cue)
                    self._has_cues = True
        return with_notes(self._shelf.fill(clip) if self._has_cues else clip, self._pages.notes)

    def _placed(self, segment: Segment, start: float, clip: Clip) -> list[Cue]:
        beat()
        try:
            page = self._pages.read(segment)
        except LongtakeError as error:
            self._pages.warn(error)
            self._failures += isinstance(error, Unavailable)
            return []
        self._failures = 0
        # FFmpeg writes no map, and counts from the playlist's start.
        first, last = start - LONGEST_CUE_SECONDS, start + segment.seconds + LATEST_CUE_SECONDS
        is_plain = not page.is_mapped and all(first < cue.start < last for cue in page.cues)
        if is_plain or clip.source_time is None:
            return page.cues
        return [counted_from(clip.source_time - clip.start, cue) for cue in page.cues]
