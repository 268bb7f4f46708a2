"""Writes a stream's HLS media playlist, with one segment for each clip."""

import math

from longtake.core.parallel import parallel_map
from longtake.core.schema.clips import Clip
from longtake.query.reading.windows import Window

# About an hour, and about two minutes, of the usual clips.
MAX_CLIPS, SLIDING_CLIPS = 900, 30


def playlist(window: Window, since: str | None, query: str = "", *, is_active: bool) -> str:
    """Return a window's HLS playlist. `since` is the raw parameter; `query` ends each URL."""
    ending = window.recording.ending()
    numbers = _clip_numbers(window)
    has_ended = ending is not None and window.recording.count() >= ending.clips
    is_running = is_active and not has_ended
    slides = is_running and window.stream.live and since is None and window.until is None
    listed = numbers[-SLIDING_CLIPS:] if slides else numbers[:MAX_CLIPS]
    is_full = not slides and len(listed) == MAX_CLIPS
    is_reached = window.until is not None and window.until <= window.newest
    is_final = not is_running or is_full or is_reached
    clips = [clip for clip in parallel_map(window.recording.clip, listed) if clip]
    moves = not is_final and (slides or (since or "").startswith("-"))
    lines = _playlist_lines(window, clips, query, moves=moves)
    if is_final:
        lines.append("#EXT-X-ENDLIST")
    if clips and not slides and len(numbers) > MAX_CLIPS:
        lines.append(f"# This playlist is full. Ask with since={clips[-1].end:.3f} for more.")
    return "\n".join(lines) + "\n"


def _clip_numbers(window: Window) -> range:
    recording = window.recording
    # Count the clips first. Any that arrive meanwhile are left for the next request.
    stop = recording.count()
    first = recording.number_at(max(window.since or 0, window.progress.expired.video.time))
    if window.until is not None:
        number = recording.number_at(window.until)
        clip = recording.clip(number)
        stop = min(stop, number + bool(clip and clip.start < window.until))
    return range(first, stop)


def _playlist_lines(window: Window, clips: list[Clip], query: str, *, moves: bool) -> list[str]:
    first = clips[0].number if clips else 0
    longest = max([window.stream.clip_seconds, *(clip.end - clip.start for clip in clips)])
    lines = [
        "#EXTM3U",
        "#EXT-X-VERSION:7",
        f"#EXT-X-TARGETDURATION:{math.ceil(round(longest, 3))}",
        f"#EXT-X-MEDIA-SEQUENCE:{first}",
        # A sliding playlist must say how many discontinuities came before its start. Counting them
        # would read the whole stream, so it marks one between every two clips.
        f"#EXT-X-DISCONTINUITY-SEQUENCE:{first if moves else 0}",
        "#EXT-X-INDEPENDENT-SEGMENTS",
    ]
    for before, clip in zip([None, *clips], clips, strict=False):
        if before and (moves or not _is_continuous(before, clip)):
            lines.append("#EXT-X-DISCONTINUITY")
        if clip.wall_clock:
            aired = clip.wall_clock.isoformat(timespec="milliseconds")
            lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{aired}")
        lines += [
            f'#EXT-X-MAP:URI="clips/{clip.number}/init.mp4{query}"',
            f"#EXTINF:{clip.end - clip.start:.3f},{clip.start:.3f}",
            f"clips/{clip.number}/media.m4s{query}",
        ]
    return lines


def _is_continuous(before: Clip, clip: Clip) -> bool:
    form = {"width", "height", "rotation", "mirrored", "copied", "frame_rate"}
    is_alike = before.model_dump(include=form) == clip.model_dump(include=form)
    return is_alike and before.end == clip.start
