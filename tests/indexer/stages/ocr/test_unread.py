"""Which doubtful lines make their time unread."""

import numpy as np
import pytest

from longtake.indexer.stages.ocr.pages import OcrLine, OcrPage, unread_spans

STAR = "\u2605", (0.35, 0.03, 0.38, 0.13)
# A column of stars, as the recogniser reads it.
COLUMN = "\u5973\u957f\u957f", (0.33, 0.12, 0.37, 0.33)


@pytest.mark.parametrize(
    ("found", "is_unread"),
    [
        ([STAR], False),
        ([STAR, COLUMN], False),
        ([COLUMN], True),
        ([STAR, (COLUMN[0], (0.8, 0.12, 0.84, 0.33))], True),
        ([STAR, (COLUMN[0], (0.38, 0.03, 0.52, 0.13))], True),
        ([STAR, (COLUMN[0] * 2, COLUMN[1])], True),
        ([STAR, ("", COLUMN[1])], True),
    ],
    ids=["a star", "a flag", "no star", "far off", "a word", "a long column", "another script"],
)
def test_stars_are_not_unread_text_but_what_stands_beside_them_may_be(found, is_unread):
    patch = np.zeros((8, 8), np.uint8)
    lines = [OcrLine(text, 0.5, box, 1, patch, is_partial=True) for text, box in found]
    legible = [line for line in lines if line.text]
    pages = [OcrPage(time, time + 1, 16 / 9, legible, lines) for time in range(2)]
    assert list(unread_spans(pages)) == [(0, 1), (1, 2)] * is_unread
