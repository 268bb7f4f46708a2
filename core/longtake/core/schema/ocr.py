"""What READ stores. A change here is a change of the archive's format."""

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Blob, Box, Record


class TextBlock(Record):
    """One block of text, for as long as it stays on screen."""

    id: str
    start: float
    end: float
    time: float
    """When it is easiest to read."""
    text: str
    """Its lines, from top to bottom."""
    box: Box
    vector: Blob
    known_at: float
    moving: bool = False
    """It crawls or rolls, as a ticker or credits do."""
    is_over: bool = False
    """The picture has been cut since it went, so the same words would be a new showing."""


class OcrResult(Record):
    """READ's result for one window."""

    text_model: str
    start: float
    end: float
    showings: list[TextBlock]
    unread: Ranges = []
    """Where, between `start` and `end`, text was seen and could not be read."""
    cuts: list[float] = []
    """The first glance after each change of the whole picture."""
