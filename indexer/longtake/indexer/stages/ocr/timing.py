"""Finds the exact frames, between two samples, at which each block appears and disappears."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

import cv2
import numpy as np

from longtake.core.errors import BadMedia
from longtake.core.media.boxes import same_place
from longtake.core.media.frames import decode_clip, display_picture
from longtake.core.ranges import Range
from longtake.core.schema.base import Box
from longtake.core.schema.clips import Clip
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.stages.ocr import pixels
from longtake.indexer.stages.ocr.blocks import OcrBlock
from longtake.indexer.stages.ocr.pages import OcrPage

_SIDE = 320

_Frames = list[tuple[float, pixels.Grey]]


def with_exact_times(
    found: list[OcrBlock], pages: list[OcrPage], gone: list[Box], recording: RecordingReader
) -> list[OcrBlock]:
    """Return the blocks with exact times. `gone` has the boxes that the last frame has lost."""
    coming: dict[Range, list[int]] = defaultdict(list)
    going: dict[Range, list[int]] = defaultdict(list)
    for number, block in enumerate(found):
        for before, after in pairwise(pages):
            # Moving text has no exact first frame, unless it comes in with a cut.
            if before.until != after.time or (block.moving and not after.follows_a_cut):
                continue
            if block.start == after.time:
                coming[before.time, after.time].append(number)
            if block.end == after.time:
                going[before.time, after.time].append(number)
        last = pages[-1]
        if block.end == last.until and any(same_place(block.box, box) for box in gone):
            going[last.time, round(last.until - 0.001, 3)].append(number)
    exact = list(found)
    for span, frames in _played(sorted(coming.keys() | going.keys()), recording):
        for number in going[span]:
            if (count := _still_shown(frames, found[number].box)) < len(frames):
                exact[number] = replace(exact[number], end=frames[count][0])
        for number in coming[span]:
            count = _still_shown(frames[::-1], found[number].box)
            if count < len(frames):
                exact[number] = replace(exact[number], start=frames[-count][0])
    return exact


def _still_shown(frames: _Frames, box: Box) -> int:
    """Count the frames that are more like the first, which shows a block, than like the last."""
    patches = [pixels.patch(grey, box, 1) for _, grey in frames]
    shown, absent = patches[0], patches[-1]

    def shows_it(patch: pixels.Grey) -> bool:
        if patch.shape != shown.shape or patch.shape != absent.shape:
            return patch.shape == shown.shape
        return cv2.norm(patch, shown, cv2.NORM_L1) <= cv2.norm(patch, absent, cv2.NORM_L1)

    return len(list(takewhile(shows_it, patches)))


def _played(spans: list[Range], recording: RecordingReader) -> Iterator[tuple[Range, _Frames]]:
    """Yield each span's frames, from the one on screen at its start, decoding a clip once."""
    pictures: _Frames = []
    waiting = list(spans)
    for time, grey in _greys(spans, recording):
        while waiting and time > waiting[0][1]:
            if pictures:
                yield waiting[0], pictures
            waiting.pop(0)
            pictures = pictures[-1:]
        if waiting:
            pictures = [*pictures, (time, grey)] if time > waiting[0][0] else [(time, grey)]
    if waiting and pictures and pictures[-1][0] > waiting[0][0]:
        yield waiting[0], pictures


def _greys(spans: list[Range], recording: RecordingReader) -> Iterator[tuple[float, pixels.Grey]]:
    clips = {clip.number: clip for span in spans for clip in recording.between(*span)}
    for clip in clips.values():
        inside = [(start, end) for start, end in spans if start < clip.end and end >= clip.start]
        if inside and not clip.is_sound_only:
            try:
                yield from _in_clip(clip, inside, recording.video(clip))
            except BadMedia:
                return  # Expired or damaged, as coverage says. The samples' times stand.


def _in_clip(clip: Clip, spans: list[Range], video: bytes) -> Iterator[tuple[float, pixels.Grey]]:
    frames = decode_clip(clip, video, hasty=True)
    shown = next(frames, None)
    while shown and shown[0] <= spans[-1][1]:
        coming = next(frames, None)
        time, until = shown[0], coming[0] if coming else clip.end
        if any(time <= end and until > start for start, end in spans):
            yield time, np.asarray(display_picture(clip, shown[1], _SIDE).convert("L"))
        shown = coming
