"""The `skim` and `look` tools: a range as contact sheets, or a few seconds as large frames."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import groupby, pairwise

from PIL import Image, ImageDraw, ImageOps

from longtake.core import ranges
from longtake.core.errors import BadMedia, InputError
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import from_jpeg, to_jpeg
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.keys import PER_FOLDER
from longtake.core.text.times import clock_ranges, clock_tenths
from longtake.query.reading.scenes import bare_scene
from longtake.query.reading.windows import Window
from longtake.query.schemas.tools import LookArguments, SkimArguments, ToolPicture, ToolResult
from longtake.query.tools.scope import ToolScope, pictured

FRAMES_PER_SHEET = 16
_ACROSS = 4
# Four across make 1,536 pixels, which the common models take without scaling down.
_TILE_SIDE = 384
_LABEL_HEIGHT, _BORDER = 22, 2
_SKIMMED_PER_SECOND, _LOOKS_PER_SECOND = 2, 4
_ONE_FRAME_SECONDS = 0.04
# A stored keyframe saves decoding, and is used if it lies within this share of a frame's slot.
_SLOT_SHARE = 0.35
_MAX_SHIFT_SECONDS = 30
_SLIVER_SECONDS = 0.5


def skim(scope: ToolScope, arguments: SkimArguments) -> ToolResult:
    window = scope.one(arguments)
    most = min(arguments.frames, scope.pictures * FRAMES_PER_SHEET)
    slots, shots_left_out = _slots(scope, window, most, _SKIMMED_PER_SECOND)
    frames, damaged = _frames(window, slots)
    sheets = [
        ToolPicture(stream=window.stream.name, times=[t for t, _ in part], jpeg=_sheet(part))
        for at in range(0, len(frames), FRAMES_PER_SHEET)
        if (part := frames[at : at + FRAMES_PER_SHEET])
    ]
    return ToolResult(pictures=sheets, notes=[_spacing(slots, shots_left_out)], damaged=damaged)


def look(scope: ToolScope, arguments: LookArguments) -> ToolResult:
    window = scope.one(arguments)
    if arguments.until is None:
        start = window.since or 0
        window = window.between(start, min(window.end, start + _ONE_FRAME_SECONDS))
    most = min(arguments.frames, scope.pictures)
    slots, shots_left_out = _slots(scope, window, most, _LOOKS_PER_SECOND)
    frames, damaged = _frames(window, slots)
    pictures = [
        ToolPicture(stream=window.stream.name, times=[time], jpeg=jpeg) for time, jpeg in frames
    ]
    notes = [_spacing(slots, shots_left_out)] if len(slots) > 1 else []
    return ToolResult(pictures=pictures, notes=notes, damaged=damaged)


def _slots(
    scope: ToolScope, window: Window, most: int, per_second: int
) -> tuple[list[ranges.Range], bool]:
    """Divide a window into a range for each frame, and say whether some shots may get none.

    Each scene gets a frame if there are enough, and the rest go to the longest.
    """
    spans = pictured(window)
    if not spans:
        raise InputError("no picture was recorded in that range")
    count = max(1, min(most, math.ceil(ranges.length(spans) * per_second)))
    scenes = scope.index.ordered(window.settled().where("scene"), count + 1)
    cuts = [time for scene in scenes for time in (scene.start, scene.end)]
    parts = [part for span in spans for part in _split(span, cuts)]
    # Times are given to the second, so a range often takes in the very edge of the next shot.
    edges = (spans[0][0], spans[-1][1])
    slivers = [p for p in parts if set(p) & set(edges) and ranges.length([p]) <= _SLIVER_SECONDS]
    parts = [part for part in parts if part not in slivers or set(part) <= set(cuts)] or parts
    if len(scenes) > count or len(parts) > count:
        return _even_slots(spans, count), True
    shares = [1] * len(parts)
    for _ in range(count - len(parts)):
        shares[max(range(len(parts)), key=lambda n: ranges.length([parts[n]]) / shares[n])] += 1
    slots = [s for part, n in zip(parts, shares, strict=True) for s in _even_slots([part], n)]
    uncut = ranges.minus(parts, ranges.union((scene.start, scene.end) for scene in scenes))
    return slots, ranges.length(uncut) > _SLIVER_SECONDS


def _split(span: ranges.Range, cuts: Sequence[float]) -> list[ranges.Range]:
    edges = sorted({*span, *(cut for cut in cuts if span[0] < cut < span[1])})
    return list(pairwise(edges))


def _even_slots(spans: ranges.Ranges, count: int) -> list[ranges.Range]:
    """Return slots whose middles are evenly spread over the spans, and that lie within them."""
    size = ranges.length(spans) / count
    slots, passed = list[ranges.Range](), 0.0
    for start, end in spans:
        while len(slots) < count and (middle := start + (len(slots) + 0.5) * size - passed) < end:
            half = min(size / 2, middle - start, end - middle)
            slots.append((middle - half, middle + half))
        passed += end - start
    return slots


def _frames(
    window: Window, slots: Sequence[ranges.Range]
) -> tuple[list[tuple[float, bytes]], list[str]]:
    """Return a frame from near the middle of each slot with its time, and what was unreadable."""
    stored = StreamFrames(window.recording)

    @cache
    def keyframes(folder: int) -> list[float]:
        return stored.keyframe_times(
            bare_scene(folder * PER_FOLDER, (folder + 1) * PER_FOLDER - 0.001)
        )

    found: dict[float, bytes] = {}
    undecoded = []
    for start, end in slots:
        interruptible_sleep(0)
        middle = (start + end) / 2
        times = keyframes(int(middle // PER_FOLDER))
        at = bisect_left(times, middle)
        near = min(times[max(0, at - 1) : at + 1], key=lambda t: abs(t - middle), default=math.inf)
        is_near = abs(near - middle) <= min(_SLOT_SHARE * (end - start), _MAX_SHIFT_SECONDS)
        if is_near and (jpeg := stored.kept(near)) and _is_readable(jpeg):
            found[near] = jpeg
        else:
            undecoded.append(math.floor(middle * 1000) / 1000)
    damaged = []
    for _, group in groupby(undecoded, lambda time: time // window.stream.clip_seconds):
        times = list(group)
        interruptible_sleep(0)
        try:
            found |= zip(times, stored.several(times), strict=True)
        except (BadMedia, UnreadableRecord):
            damaged.append((times[0], times[-1] + 1))
    lost = f"The pictures at {clock_ranges(ranges.union(damaged))} cannot be read."
    return sorted(found.items()), [lost] if damaged else []


def _is_readable(jpeg: bytes) -> bool:
    try:
        from_jpeg(jpeg)
    except OSError:
        return False
    return True


def _spacing(slots: Sequence[ranges.Range], shots_left_out: bool) -> str:
    widest = max(end - start for start, end in slots)
    shots = "Some shots may have no frame" if shots_left_out else "Every shot has a frame"
    return f"{len(slots)} frames, up to {widest:.1f} s apart. {shots}."


def _sheet(frames: Sequence[tuple[float, bytes]]) -> bytes:
    """Lay frames out in rows, each under its time, so that the label hides none of the picture."""
    tiles = [ImageOps.contain(from_jpeg(jpeg), (_TILE_SIDE, _TILE_SIDE)) for _, jpeg in frames]
    width, height = max(t.width for t in tiles), max(t.height for t in tiles) + _LABEL_HEIGHT
    size = (width * min(_ACROSS, len(tiles)), height * math.ceil(len(tiles) / _ACROSS))
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for number, ((time, _), tile) in enumerate(zip(frames, tiles, strict=True)):
        left, top = number % _ACROSS * width, number // _ACROSS * height
        sheet.paste(tile.crop((_BORDER, 0, *tile.size)), (left + _BORDER, top + _LABEL_HEIGHT))
        draw.text((left + 2 * _BORDER, top), clock_tenths(time), "black", font_size=18)
    return to_jpeg(sheet)
