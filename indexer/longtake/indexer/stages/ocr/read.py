"""READ's job: finds the text that is on screen in one window.

It samples about one frame a second (`sampling`), reads each sample's lines (`page_reader`), follows
lines from sample to sample (`tracks`), groups them (`blocks`, `tickers`), and finds the frames at
which each block comes and goes (`timing`).
"""

from dataclasses import replace
from functools import partial

import numpy as np

from longtake.core import ranges
from longtake.core.media.boxes import height, is_in_corner
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Models
from longtake.core.schema.base import Box, time_key
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.storage.recording import RecordingReader
from longtake.core.vectors import pack
from longtake.indexer.stages.ocr.blocks import OcrBlock, group_into_blocks
from longtake.indexer.stages.ocr.page_reader import PageReader
from longtake.indexer.stages.ocr.pages import OcrPage, unread_spans
from longtake.indexer.stages.ocr.pixels import is_at, is_unchanged
from longtake.indexer.stages.ocr.sampling import SampledFrame, is_cut, kept_before, sample_frames
from longtake.indexer.stages.ocr.tickers import Ticker, find_tickers
from longtake.indexer.stages.ocr.timing import with_exact_times
from longtake.indexer.stages.ocr.tracks import track_lines

WINDOW_SECONDS = 10
# The most blocks kept for a window. Fast credits have about half as many.
MAX_BLOCKS = 48
# The previous window is sure to have a sample within this long of its end.
_LEAD_SECONDS = 1.5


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
    """Return the boxes of the last sample's lines that are gone in the window's last frame."""
    clear = (line for line in page.lines if line.is_clear_text)
    lines = [line for line in clear if not (line.rise or is_in_corner(line.box))]
    if not (picture := sample.last_frame() if lines else None):
        return []
    grey = np.asarray(picture.convert("L"))
    stays = is_unchanged if is_cut(sample.rough, picture) else is_at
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
