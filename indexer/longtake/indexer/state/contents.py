"""A journal's table of contents, so that a retry need not read all of it."""

from pydantic import BaseModel, Field

from longtake.core.ranges import Range

MAX_SCENE_SECONDS = 30


FIRST_CHAPTER_ENTRIES = 256
MOST_CHAPTERS = 2048


class TableOfContents(BaseModel):
    """The time that the scenes of each chapter span. Chapters lengthen as the journal does."""

    chapter_entries: int = Field(default_factory=lambda: FIRST_CHAPTER_ENTRIES)
    spans: dict[int, Range] = Field(default_factory=dict)
    first_entry: int = 0

    def note(self, position: int, span: Range) -> None:
        while position - self.first_entry >= self.chapter_entries * MOST_CHAPTERS:
            shorter, self.spans = self.spans, {}
            self.chapter_entries *= 2
            for chapter, each in shorter.items():
                self._widen(chapter // 2, each)
        self._widen(position // self.chapter_entries, span)

    def start_at(self, entry: int) -> None:
        self.first_entry, first = entry, entry // self.chapter_entries
        self.spans = {chapter: span for chapter, span in self.spans.items() if chapter >= first}

    def span_at(self, position: int) -> Range | None:
        return self.spans.get(position // self.chapter_entries)

    def entry_before(self, time: float) -> int:
        """Find a late entry that comes ahead of all those about later footage."""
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
