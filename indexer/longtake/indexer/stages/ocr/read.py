"""READ's job: finds the text that is on screen in one window.

It samples about one frame a second (`sampling`), reads each sample's lines (`page_reader`), follows
lines from sample to sample (`tracks`), groups them (`blocks`, `tickers`), and finds the frames at
which each block comes and goes.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile

import cv2
import numpy as np

from longtake.core import ranges
from longtake.core.errors import BadMedia
from longtake.core.media.boxes import height, is_in_corner, same_place
from longtake.core.media.frames import StreamFrames, decode_clip, display_picture
from longtake.core.models.protocols import Models
from longtake.core.ranges import Range
from longtake.core.schema.base import Box, time_key
from longtake.core.schema.clips import Clip
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.storage.recording import RecordingReader
from longtake.core.vectors import pack
from longtake.indexer.stages.ocr import pixels
from longtake.indexer.stages.ocr.blocks import OcrBlock, group_into_blocks
from longtake.indexer.stages.ocr.page_reader import PageReader
from longtake.indexer.stages.ocr.pages import OcrPage, unread_spans
from longtake.indexer.stages.ocr.sampling import SampledFrame, is_cut, kept_before, sample_frames
from longtake.indexer.stages.ocr.tickers import Ticker, find_tickers
from longtake.indexer.stages.ocr.tracks import track_lines

WINDOW_SECONDS = 10
# The most blocks kept for a window. Fast credits have about half as many.
MAX_BLOCKS = 48
# The previous window is sure to have a sample within this long of its end.
_LEAD_SECONDS = 1.5
_TIMING_SIDE = 320

_Frames = list[tuple[float, pixels.Grey]]


def read(
    start: float, end: float, recording: RecordingReader, frames: StreamFrames, models: Models
) -> OcrResult:
    def sample_at(time: float) -> SampledFrame | None:
        return next(sample_frames(round(time, 3), start, recording, frames), None)

    def read_earlier(ticker: Ticker, time: float) -> OcrPage | None:
        if not (sample := sample_at(time)):
            return None
        fresh = PageReader(models.ocr, lambda: None)
        return fresh.read(sample, ticker.contains, [ticker.as_whole_row], thorough=True)

    reader = PageReader(models.ocr, partial(sample_at, start - _LEAD_SECONDS))
    pages = reader.pages
    before, gone = kept_before(start, recording, frames), list[Box]()
    for sample in sample_frames(start, end, recording, frames):
        is_last = sample.until >= end
        follows_a_cut = is_cut(before, sample.rough) if before else start > 0
        before = sample.rough
        known = find_tickers(pages)
        not_due = [t for t in known if not is_last and not t.is_due(sample.time, pages)]
        due = [ticker.as_whole_row for ticker in known if ticker not in not_due]
        wanted = partial(_is_outside, not_due)
        page = reader.read(sample, wanted, due, thorough=is_last, follows_a_cut=follows_a_cut)
        if is_last:
            gone = _gone_by_end(page, sample)
    crawling = find_tickers(pages)
    static = [_without_tickers(page, crawling) for page in pages]
    found = group_into_blocks(track_lines(static), static)
    for ticker in crawling:
        found += ticker.items(pages, partial(read_earlier, ticker))
    found.sort(key=_prominence, reverse=True)
    kept = with_exact_times(found[:MAX_BLOCKS], pages, gone, recording)
    dropped = [(block.start, block.end) for block in found[MAX_BLOCKS:]]
    kept.sort(key=lambda block: (block.start, block.box[1], block.box[0]))
    text_blocks = [
        TextBlock(
            id=f"{time_key(block.start)}-{number:02d}",
            vector=pack(models.text.embed(block.text)),
            **vars(block),
        )
        for number, block in enumerate(kept)
    ]
    return OcrResult(
        text_model=models.text.name,
        start=start,
        end=end,
        showings=text_blocks,
        unread=ranges.union([*unread_spans(pages), *dropped]),
        cuts=[page.time for page in pages if page.follows_a_cut],
    )


def _gone_by_end(page: OcrPage, sample: SampledFrame) -> list[Box]:
    """Return the boxes of the page's lines that have disappeared by the window's last frame."""
    clear = (line for line in page.lines if line.is_clear_text)
    lines = [line for line in clear if not (line.rise or is_in_corner(line.box))]
    if not (picture := sample.last_frame() if lines else None):
        return []
    grey = np.asarray(picture.convert("L"))
    stays = pixels.is_unchanged if is_cut(sample.rough, picture) else pixels.is_at
    return [line.box for line in lines if not stays(grey, line.box, line.pixels)]


def _without_tickers(page: OcrPage, crawling: list[Ticker]) -> OcrPage:
    """Remove a page's ticker lines, and collapse wide spaces, which matter only in a ticker."""
    lines = page.lines
    for ticker in crawling:
        lines = [line for line in map(ticker.label_part, lines) if not ticker.contains(line.box)]
    return replace(page, lines=[replace(line, text=" ".join(line.text.split())) for line in lines])


def _is_outside(crawling: list[Ticker], box: Box) -> bool:
    return not any(ticker.contains(box) for ticker in crawling)


def _prominence(block: OcrBlock) -> float:
    return (block.end - block.start) * height(block.box)


def with_exact_times(
    found: list[OcrBlock], pages: list[OcrPage], gone: list[Box], recording: RecordingReader
) -> list[OcrBlock]:
    """Refine each text block's start and end to the exact frame, by decoding between samples."""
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
        # `gone` holds the boxes of the lines that disappear after the window's last sample.
        if block.end == last.until and any(same_place(block.box, box) for box in gone):
            going[last.time, round(last.until - 0.001, 3)].append(number)
    exact = list(found)
    for span, frames in _played(sorted(coming.keys() | going.keys()), recording):
        for number in going[span]:
            if (count := _still_shown(frames, found[number].box)) < len(frames):
                exact[number] = replace(exact[number], end=frames[count][0])
        for number in coming[span]:
            if (count := _still_shown(frames[::-1], found[number].box)) < len(frames):
                exact[number] = replace(exact[number], start=frames[-count][0])
    return exact


def _still_shown(frames: _Frames, box: Box) -> int:
    """Count the leading frames in which the box is more like the first frame than the last."""
    patches = [pixels.patch(grey, box, 1) for _, grey in frames]
    shown, absent = patches[0], patches[-1]

    def shows_it(patch: pixels.Grey) -> bool:
        if patch.shape != shown.shape or patch.shape != absent.shape:
            return patch.shape == shown.shape
        return cv2.norm(patch, shown, cv2.NORM_L1) <= cv2.norm(patch, absent, cv2.NORM_L1)

    return len(list(takewhile(shows_it, patches)))


def _played(spans: list[Range], recording: RecordingReader) -> Iterator[tuple[Range, _Frames]]:
    """Yield each time span with its grey frames, starting with the one on screen at its start."""
    pictures: _Frames = []
    waiting = list(spans)
    # All the spans are read in one pass, so that each clip is decoded once.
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
            yield time, np.asarray(display_picture(clip, shown[1], _TIMING_SIDE).convert("L"))
        shown = coming
