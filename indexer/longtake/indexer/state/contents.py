"""A table of contents for a stream's journal, so that a reader can skip most of its entries."""

from pydantic import BaseModel, Field

from longtake.core.ranges import Range
from longtake.core.schema.scans import MAX_SCENE_SECONDS

FIRST_CHAPTER_ENTRIES = 256
MOST_CHAPTERS = 2048


class TableOfContents(BaseModel):
    """Maps each chapter (a fixed number of journal entries) to the time that its scenes span.

    Chapters double in length as the journal grows, so that the table's size is bounded.
    """

    chapter_entries: int = Field(default_factory=lambda: FIRST_CHAPTER_ENTRIES)
    spans: dict[int, Range] = Field(default_factory=dict)
    first_entry: int = 0

    def note(self, position: int, span: Range) -> None:
        while position - self.first_entry >= self.chapter_entries * MOST_CHAPTERS:
            shorter, self.spans = self.spans, {}
            self.chapter_entries *= 2
            for chapter, short_span in shorter.items():
                self._widen(chapter // 2, short_span)
        self._widen(position // self.chapter_entries, span)

    def start_at(self, entry: int) -> None:
        self.first_entry, first = entry, entry // self.chapter_entries
        self.spans = {chapter: span for chapter, span in self.spans.items() if chapter >= first}

    def span_at(self, position: int) -> Range | None:
        return self.spans.get(position // self.chapter_entries)

    def entry_before(self, time: float) -> int:
        """Return a journal position, as late as is safe, that precedes all scenes after `time`."""
        entry, reached = self.first_entry, 0.0
        for chapter, (_, end) in sorted(self.spans.items()):
            # A scene is closed some way past its end, and a retry goes back to earlier ones.
            if end + MAX_SCENE_SECONDS > time:
                break
            if end > reached:
                entry, reached = max(entry, chapter * self.chapter_entries), end
        return entry

    def _widen(self, chapter: int, span: Range) -> None:
        start, end = self.spans.get(chapter, span)
        self.spans[chapter] = (min(start, span[0]), max(end, span[1]))
