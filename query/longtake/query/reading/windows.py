"""Turns a request's streams and times into windows. A window is a time range of one stream."""

import math
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import quote

from longtake.core import ranges
from longtake.core.errors import InputError
from longtake.core.index import Index, Kind, Where
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Stream
from longtake.core.stages import OPTIONAL
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import progress_bodies, read_progress
from longtake.core.storage.recording import ClipSource, RecordingReader
from longtake.core.storage.transcript import all_items
from longtake.core.text.times import When, parse_time
from longtake.query.reading.coverage import coverage_of
from longtake.query.schemas.base import Scope
from longtake.query.schemas.coverage import Coverage
from longtake.query.schemas.streams import State

_MAX_CACHED_WINDOWS = 1_000
# No sentence, text or caption becomes known this long after it has ended.
_MAX_DELAY_SECONDS = 120
# A cut is decided from the frames just after it, so one this close to `as_of` would leak them.
CUT_DELAY_SECONDS = 1.0


@dataclass(frozen=True)
class Window:
    """A time range of one stream, with a snapshot of that stream's indexing progress."""

    stream: Stream
    archive: Archive
    recording: RecordingReader
    progress: Progress
    newest: float
    """The end of what has been recorded."""
    aired: bool
    """Some of the stream was recorded live, and so has wall-clock times."""
    since: float | None = None
    until: float | None = None
    """The end of the range. It is never later than `as_of`."""
    shared_names: bool = True
    """If false, each scene's entities keep the names that its own caption gave them."""
    names_from: frozenset[str] | None = None
    """The ids of the only streams whose footage may name people, or None for all."""
    as_of: float | None = None
    """Hides every result that depends on footage after this time."""
    damage: str | None = None
    """Why the stream's manifests cannot be read. What is in the index can still be used."""
    known_until: dict[str, float] = field(default_factory=dict)
    """By coverage list, the time at which `as_of` cuts off an optional stage's results."""
    activity: tuple[State, str | None] | None = None
    """The stream's state and the reason for it. None if finished, or if not looked up."""
    has_ended: bool = False
    """The source had ended when the snapshot was taken, so nothing lies after `newest`."""

    @property
    def end(self) -> float:
        return math.inf if self.until is None else self.until

    @property
    def known_by(self) -> float:
        return math.inf if self.as_of is None else self.as_of

    @property
    def span(self) -> ranges.Range:
        return self.since or 0, self.end

    @property
    def route(self) -> str:
        return f"/v1/streams/{quote(self.stream.name, safe='')}"

    @cached_property
    def progress_body(self) -> dict[str, Any]:
        """The progress as it is stored, without the fields that an older version did not write."""
        return self.progress.model_dump(mode="json", exclude_unset=True)

    def where(self, kind: Kind) -> Where:
        return Where(kind, [self.stream.id], self.since, self.until, self.as_of)

    def between(self, since: float, until: float | None) -> "Window":
        return replace(self, since=max(since, self.since or 0), until=until)

    def known_at(self, time: float) -> "Window":
        """Return the window as it would have been if the stream had ended at this time."""
        return replace(self, until=min(time, self.end), as_of=min(time, self.known_by))

    def settled(self) -> "Window":
        """Return the window with `as_of` moved back, to hide cuts that relied on later frames."""
        return self if self.as_of is None else self.known_at(max(0, self.as_of - CUT_DELAY_SECONDS))

    def trim(self, start: float, end: float) -> tuple[float, float]:
        """Cut a range down to the part that is in the window and has not expired."""
        start = max(start, self.since or 0, self.progress.expired.everything.time)
        return start, min(end, self.end)

    def open_scene(self) -> ranges.Range | None:
        """Return the range so far of the scene that has not ended yet, if there is one."""
        done = self.progress.done
        if not done.searchable:
            return None
        start, end = done.searchable[-1]
        start = max(start, done.in_scenes[-1][1] if done.in_scenes else 0)
        return (start, end) if start < end <= self.known_by else None

    def wall_clock(self, time: float) -> datetime | None:
        clip = None
        # One damaged manifest must not fail a search of every stream.
        with suppress(UnreadableRecord):
            clip = next(self.recording.between(time, time), None) if self.aired else None
        if clip is None or clip.wall_clock is None:
            return None
        return clip.wall_clock + timedelta(seconds=time - clip.start)

    def unrecorded(self) -> float:
        """Return how many seconds of the source are still to be recorded."""
        stream = self.stream
        if self.damage or self.has_ended:
            return 0
        if not stream.live:
            return max(0, (stream.source.duration or 0) - self.newest)
        last = self.recording.last()
        waited = datetime.now(UTC) - ((last and last.wall_clock) or stream.created)
        return max(0, waited.total_seconds() - (last.end - last.start if last else 0))

    def unscanned(self) -> float:
        """Return how many recorded seconds the index does not know of yet."""
        recorded = self.progress.done.recorded
        return max(0, self.newest - (recorded[-1][1] if recorded else 0))

    def coverage(self) -> Coverage:
        """Return the coverage with its summary and remarks. `coverage_ranges` costs less."""
        return coverage_of(self)


def whole_window(clips: ClipSource, index: Index, stream: Stream) -> Window:
    recording = clips.open(stream.id)
    archive = recording.archive
    progress = read_progress(index, stream.id)
    try:
        has_ended = recording.ending() is not None  # Read first, so that `last` is then final.
        first, last = recording.clip(recording.first()), recording.last()
    except UnreadableRecord as error:
        newest = progress.done.recorded[-1][1] if progress.done.recorded else 0
        return Window(stream, archive, recording, progress, newest, stream.live, damage=str(error))
    aired = stream.live or any(clip and clip.wall_clock for clip in (first, last))
    newest = last.end if last else 0
    return Window(stream, archive, recording, progress, newest, aired, has_ended=has_ended)


class WindowCache:
    """Caches finished streams' windows, until a stream's catalog entry or its progress changes."""

    def __init__(self) -> None:
        self._finished: dict[str, Window] = {}
        """Windows by stream id. The dict is replaced, never mutated, so threads can share it."""

    def whole(
        self, archive: Archive, clips: ClipSource, index: Index, streams: list[Stream]
    ) -> list[Window]:
        cached = self._finished
        seen = (stream for stream in streams if stream.id in cached)
        same = [stream.id for stream in seen if cached[stream.id].stream == stream]
        bodies = progress_bodies(index, same) if same else {}
        windows = {id_: cached[id_] for id_ in same if cached[id_].progress_body == bodies.get(id_)}
        others = [stream for stream in streams if stream.id not in windows]
        for window in archive.map_reads(lambda stream: whole_window(clips, index, stream), others):
            windows[window.stream.id] = window
        known = cached | windows if len(cached) < _MAX_CACHED_WINDOWS else windows
        finished = (window for window in known.values() if window.progress.finished)
        self._finished = {window.stream.id: window for window in finished if not window.damage}
        return [windows[stream.id] for stream in streams]


def windows_for(
    archive: Archive,
    clips: ClipSource,
    index: Index,
    scope: Scope,
    cache: WindowCache | None = None,
) -> list[Window]:
    asked = (scope.since, scope.until, scope.as_of)
    since, until, as_of = times = [None if typed is None else parse_time(typed) for typed in asked]
    catalog = Catalog(archive)
    named = [catalog.named(name) for name in scope.streams]
    streams = list({stream.id: stream for stream in named or catalog.streams()}.values())
    windows = (cache or WindowCache()).whole(archive, clips, index, streams)
    if windows and any(isinstance(time, datetime) for time in times):
        windows = [window for window in windows if window.aired]
        if not windows:
            raise no_wall_clock()
    for end, word, typed in ((until, "until", scope.until), (as_of, "as of", scope.as_of)):
        if type(since) is type(end) and since is not None and _order(since) >= _order(end):
            raise InputError(f"the range from {scope.since} {word} {typed} is empty; swap its ends")
    if all(time is None for time in times):
        return windows
    return [_with_known_until(index, _narrowed(window, since, until, as_of)) for window in windows]


def no_wall_clock() -> InputError:
    return InputError("only a live stream has wall-clock times; use a time such as 1:30")


def _narrowed(window: Window, since: When | None, until: When | None, as_of: When | None) -> Window:
    try:
        known = seconds_in(as_of, window)
        then = window if known is None else replace(window, newest=min(known, window.newest))
        start, end = seconds_in(since, then), seconds_in(until, then)
    except UnreadableRecord as error:
        return replace(window, since=0, until=0, damage=str(error))
    if known is not None:
        end = known if end is None else min(end, known)
    if start is not None and end is not None and start >= end:
        start = max(window.newest, start)  # The range is empty, so no item may overlap it.
    return replace(window, since=start, until=end, as_of=known)


def _with_known_until(index: Index, window: Window) -> Window:
    if (as_of := window.as_of) is None:
        return window
    known, since = {}, as_of - _MAX_DELAY_SECONDS
    for stage in OPTIONAL:
        name, kind = stage.coverage, stage.signal
        if stage.opt_in and not window.progress.done.of(name):
            continue
        latest = all_items(index, Where(kind, [window.stream.id], since, as_of))
        settled = as_of - CUT_DELAY_SECONDS if kind == "caption" else as_of
        known[name] = next((item.start for item in latest if item.known_at > settled), as_of)
    return replace(window, known_until=known)


def _order(when: When | None) -> float:
    if isinstance(when, datetime):
        return when.timestamp()
    return -when.total_seconds() if isinstance(when, timedelta) else when or 0


def seconds_in(when: When | None, window: Window) -> float | None:
    """Convert a time counted from the end, or a wall-clock time, to seconds on the stream."""
    if isinstance(when, timedelta):
        return max(0, window.newest - when.total_seconds())
    if not isinstance(when, datetime):
        return when

    # A stream may have been begun live and finished as a file, or the other way round.
    first = window.recording.first()
    began_live = bool((oldest := window.recording.clip(first)) and oldest.wall_clock)
    unaired = datetime.max.replace(tzinfo=UTC) if began_live else window.stream.created

    def aired(number: int) -> datetime:
        clip = window.recording.clip(number)
        return (clip and clip.wall_clock) or unaired

    number = bisect_right(range(window.recording.count()), when, first, key=aired) - 1
    clip = window.recording.clip(number) if number >= first else None
    return min(clip.end, clip.start + (when - aired(number)).total_seconds()) if clip else 0
