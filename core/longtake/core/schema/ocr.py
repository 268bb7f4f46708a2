"""The OCR stage's stored results: text that was recognised on screen."""

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Blob, Box, Record


class TextBlock(Record):
    """One block of text, for as long as it stays on screen."""

    id: str
    start: float
    end: float
    time: float
    """The time at which the text is easiest to read."""
    text: str
    """Its lines, from top to bottom."""
    box: Box
    vector: Blob
    known_at: float
    moving: bool = False
    """Whether the text scrolls, as a ticker or credits do."""
    is_over: bool = False
    """Whether a cut has come since the text went, so that the same words would be a new block."""


class OcrResult(Record):
    """READ's result for one window."""

    text_model: str
    start: float
    end: float
    showings: list[TextBlock]
    unread: Ranges = []
    """The ranges of the window in which text was detected but could not be read."""
    cuts: list[float] = []
    """The time of the first sampled frame after each change of the whole picture."""
