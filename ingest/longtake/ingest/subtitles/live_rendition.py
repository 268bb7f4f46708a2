"""The subtitles of a live HLS playlist, fetched apart so that the footage never depends on them."""

import contextvars
import threading
import time
from contextlib import closing

from longtake.core.errors import LongtakeError
from longtake.core.schema.streams import Clip, Cue, Note
from longtake.core.subtitles.cues import LATEST_CUE_SECONDS
from longtake.ingest.hls.playlists import Segment, Subtitles, read_listing
from longtake.ingest.network.web import Web
from longtake.ingest.subtitles.cue_buffer import TOO_LATE, with_cues, with_notes
from longtake.ingest.subtitles.webvtt import Pages, counted_from

# A clip waits this long for a fresh look at the playlist. Later cues go with a later clip.
WAIT_SECONDS = 1.0
# An hour or so. Past this, fetching waits for the footage to catch up.
_MOST_CUES_HELD = 2000
_LOOK_BACK_SECONDS = 30.0
_POLL_SECONDS = 2.0


class LiveRendition:
    """Follows one connection, which begins at the time `aired` and stays within one `section`."""

    def __init__(
        self, web: Web, rendition: Subtitles, aired: float, section: int, closed: threading.Event
    ) -> None:
        self._web = web
        self._url = rendition.url
        self._pages = Pages(web, rendition)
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
        threading.Thread(
            target=contextvars.copy_context().run, args=(self._follow,), name="cues", daemon=True
        ).start()

    def fill(self, clip: Clip) -> Clip:
        if (stamp := clip.source_time) is None:
            return clip
        self._first_start = clip.start if self._first_start is None else self._first_start
        with self._changed:
            if self._answered == self._asked:  # Else it is slow, and has been waited for once.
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
                elif placed.end > -LATEST_CUE_SECONDS:
                    self._showing.append(cue)
                    self._has_cues = True
                elif clip.start + placed.end > self._first_start:
                    self._notes = [TOO_LATE]
        cues = [counted_from(stamp, cue) for cue in self._showing]
        clip = with_cues(clip, cues) if self._has_cues else clip
        return with_notes(clip, self._pages.notes + self._notes)

    def _follow(self) -> None:
        with closing(self._web):
            while not self._closed.is_set():
                asked = self._asked
                try:
                    self._fetch_what_is_new()
                except LongtakeError as error:
                    self._pages.warn(error)
                with self._changed:
                    self._answered = asked
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._asked > self._answered, _POLL_SECONDS)

    def _fetch_what_is_new(self) -> None:
        segments = read_listing(self._web, self._url).segments
        # Some publishers mark breaks in the pictures' playlist only.
        self._marks_sections |= any(each.section == self._section for each in segments)
        if self._seen is None:
            self._seen = set(map(_identity, self._too_old(segments)))
        self._seen &= set(map(_identity, segments))
        for segment in segments:
            if self._closed.is_set() or len(self._waiting) > _MOST_CUES_HELD:
                return
            if _identity(segment) not in self._seen:
                self._seen.add(_identity(segment))
                self._fetch(segment)

    def _fetch(self, segment: Segment) -> None:
        try:
            page = self._pages.read(segment)
        except LongtakeError as error:
            self._pages.warn(error)
            return
        with self._changed:
            self._waiting += [(segment.section, cue) for cue in page.cues]

    def _too_old(self, segments: list[Segment]) -> list[Segment]:
        old, start = [], time.time()
        for segment in reversed(segments):
            start = segment.aired or start - segment.seconds
            if start + segment.seconds < self._since:
                old.append(segment)
        return old


def _identity(segment: Segment) -> tuple[int, str]:
    """A publisher may begin its numbers again."""
    return segment.number, segment.part.url.partition("?")[0]
