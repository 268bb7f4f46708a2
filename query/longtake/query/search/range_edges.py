"""Decides whether frames and on-screen texts near a range's start or end count as inside it.

One frame's vector represents a run of similar pictures. It is taken part-way through the run, and
the run's stored end may be a few frames after the cut that really ends it.
"""

from dataclasses import replace

from longtake.core import ranges
from longtake.core.index import Index, Item, Where
from longtake.core.storage.transcript import MIN_VISIBLE_SECONDS
from longtake.query.reading.windows import Window

# Times are whole milliseconds.
INSTANT = 0.001
# A run's vector is taken from its first or second keyframe, and a run is shorter than this.
LONGEST_RUN_SECONDS = 4


def frames_where(where: Where) -> Where:
    """Extend a filter's end, so that it finds the frame that represents the range's last moment."""
    if where.until is None:
        return where
    return replace(where, until=where.until + LONGEST_RUN_SECONDS)


def frame_span(index: Index, window: Window, frame: Item) -> ranges.Range | None:
    """Return the footage that a frame represents, or None if none of that is in the window."""
    since, until = window.span
    if since >= until:
        return None
    if frame.start < since:
        is_same_scene = scene_lasts_until(index, window, frame.start, since)
        return (frame.start, frame.end) if is_same_scene else None
    if frame.start < until:
        return frame.start, frame.end
    stream, last = window.stream.id, round(until - INSTANT, 3)
    if not ranges.covers(window.progress.done.searchable, last, frame.start):
        return None
    scene = index.span_at("scene", stream, frame.start, None) or window.open_scene()
    scene_start = scene[0] if scene and scene[0] <= frame.start else 0
    earlier = index.ordered(Where("frame", [stream], last, frame.start), 2)
    is_first = scene_start < until and all(other.start < scene_start for other in earlier)
    return (last, frame.end) if is_first else None


def is_shown_after(index: Index, window: Window, end: float, since: float) -> bool:
    """Say whether an on-screen text whose stored end is `end` is really still shown at `since`."""
    if end <= since or end - since >= MIN_VISIBLE_SECONDS:
        return end > since
    return scene_lasts_until(index, window, end - MIN_VISIBLE_SECONDS, since)


def scene_lasts_until(index: Index, window: Window, time: float, later: float) -> bool:
    """Say whether the scene at `time` is still going on at `later`."""
    scene = index.span_at("scene", window.stream.id, time, window.as_of)
    return scene is None or scene[1] > later
