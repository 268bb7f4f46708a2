"""READ: the text that is on screen in one window."""

from dataclasses import replace
from functools import partial

import numpy as np

from longtake.core import ranges
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Models
from longtake.core.schema.base import Box, time_key
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.storage.recording import RecordingReader
from longtake.core.vectors import pack
from longtake.indexer.stages.ocr.blocks import OcrBlock, blocks
from longtake.indexer.stages.ocr.page_reader import PageReader
from longtake.indexer.stages.ocr.pages import OcrPage, unread
from longtake.indexer.stages.ocr.pixels import is_at, is_unchanged
from longtake.indexer.stages.ocr.sampling import SampledFrame, is_cut, kept_before, sample_frames
from longtake.indexer.stages.ocr.similarity import height
from longtake.indexer.stages.ocr.tickers import Ticker, tickers
from longtake.indexer.stages.ocr.timing import timed
from longtake.indexer.stages.ocr.tracks import tracks
from longtake.indexer.state.memory import is_in_corner

WINDOW_SECONDS = 10
# Fast credits have about half as many.
MAX_SHOWINGS = 48
# The window before has had a glance since then.
_LEAD_SECONDS = 1.5


def read(
    start: float, end: float, recording: RecordingReader, frames: StreamFrames, models: Models
) -> OcrResult:
    def glance_at(time: float) -> SampledFrame | None:
        return next(sample_frames(round(time, 3), start, recording, frames), None)

    def recall(ticker: Ticker, time: float) -> OcrPage | None:
        glance = glance_at(time)
        afresh = PageReader(models.ocr, lambda: None)
        return afresh.read(glance, ticker.holds, [ticker.whole], thorough=True) if glance else None

    reader = PageReader(models.ocr, partial(glance_at, start - _LEAD_SECONDS))
    pages = reader.pages
    before, gone = kept_before(start, recording, frames), list[Box]()
    for glance in sample_frames(start, end, recording, frames):
        is_last = glance.until >= end
        follows_a_cut = is_cut(before, glance.rough) if before else start > 0
        before = glance.rough
        known = tickers(pages)
        resting = [each for each in known if not is_last and not each.is_due(glance.time, pages)]
        due = [each.whole for each in known if each not in resting]
        wanted = partial(_is_outside, resting)
        page = reader.read(glance, wanted, due, thorough=is_last, follows_a_cut=follows_a_cut)
        if is_last:
            gone = _gone(page, glance)
    crawling = tickers(pages)
    standing = [_standing(page, crawling) for page in pages]
    found = blocks(tracks(standing), standing)
    for ticker in crawling:
        found += ticker.items(pages, partial(recall, ticker))
    found.sort(key=_prominence, reverse=True)
    kept = timed(found[:MAX_SHOWINGS], pages, gone, recording)
    dropped = [(block.start, block.end) for block in found[MAX_SHOWINGS:]]
    kept.sort(key=lambda block: (block.start, block.box[1], block.box[0]))
    showings = [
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
        showings=showings,
        unread=ranges.union([*unread(pages), *dropped]),
        cuts=[page.time for page in pages if page.follows_a_cut],
    )


def _gone(page: OcrPage, glance: SampledFrame) -> list[Box]:
    """Return the places of the last page's lines that the window's last frame does not show."""
    lines = [
        line for line in page.lines if line.is_wording and not (line.rise or is_in_corner(line.box))
    ]
    if not (picture := glance.closing() if lines else None):
        return []
    grey = np.asarray(picture.convert("L"))
    stays = is_unchanged if is_cut(glance.rough, picture) else is_at
    return [line.box for line in lines if not stays(grey, line.box, line.pixels)]


def _standing(page: OcrPage, crawling: list[Ticker]) -> OcrPage:
    """Only in a ticker does a wide space mean more than a narrow one."""
    lines = page.lines
    for ticker in crawling:
        lines = [line for line in map(ticker.standing_part, lines) if not ticker.holds(line.box)]
    return replace(page, lines=[replace(line, text=" ".join(line.text.split())) for line in lines])


def _is_outside(crawling: list[Ticker], box: Box) -> bool:
    return not any(ticker.holds(box) for ticker in crawling)


def _prominence(block: OcrBlock) -> float:
    return (block.end - block.start) * height(block.box)
