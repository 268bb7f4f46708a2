"""Reads a stream's journal and stage results for watches, and defines a watch's match."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, TypeVar

from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.schema.base import Record
from longtake.core.schema.journal import Entry
from longtake.core.schema.ocr import OcrResult
from longtake.core.schema.scans import Scan
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.corrections import CorrectionHistory, correction_log
from longtake.core.storage.journal import Journal
from longtake.core.storage.keys import number_path, result_key, time_path
from longtake.core.storage.progress import read_progress
from longtake.query.reading.windows import Window

R = TypeVar("R", bound=Record)

ENTRIES_PER_PASS = 64


class Pending(Exception):
    """What a check needs is not indexed or linked yet. The check resumes when it is."""


class WatchedStream:
    """Reads a stream's journal entries and stage results, with a cache that its watches share."""

    def __init__(self, index: Index, models: Models, window: Window) -> None:
        self.index = index
        self.models = models
        self.window = window
        self._entry = lru_cache(ENTRIES_PER_PASS)(Journal(window.archive, window.stream.id).at)
        self.scan = lru_cache(ENTRIES_PER_PASS)(self._scan)
        self.ocr_result = lru_cache(ENTRIES_PER_PASS)(self._ocr_result)

    @cached_property
    def corrections(self) -> CorrectionHistory:
        if not self.window.progress.corrections:
            return CorrectionHistory([])
        return correction_log(self.window.archive, self.window.stream.id).read()

    def entries(self, start: int) -> Iterator[tuple[int, Entry]]:
        """Yield journal entries from position `start`, up to the last that is searchable."""
        progress, stream = self.window.progress, self.window.stream
        for position in range(max(start, progress.expired.everything.entry), progress.position):
            if entry := self._entry(position):
                yield position, entry
            elif position >= read_progress(self.index, stream.id).expired.everything.entry:
                raise UnreadableRecord(
                    f"entry {position} of the journal of {stream.name!r} is missing; restore it "
                    "from a backup, or remove the stream"
                )

    def _scan(self, clip: int) -> Scan | None:
        return self._result("scan", number_path(clip), Scan)

    def _ocr_result(self, start: float) -> OcrResult | None:
        return self._result("read", time_path(start), OcrResult)

    def _result(self, stage: Literal["scan", "read"], name: str, kind: type[R]) -> R | None:
        window = self.window
        if not (recipe := window.progress.plan and window.progress.plan.recipe(stage)):
            return None
        return window.archive.read_result(result_key(window.stream.id, recipe.key, name), kind)


@dataclass(frozen=True)
class WatchMatch:
    """A place where footage matches a watch. Matches that are close together are one event."""

    start: float
    end: float
    time: float
    evidence: str
    is_sure: bool = True
    """A match that is not sure can extend an event, but cannot start one."""
    text: str | None = None
    """For a match in on-screen text, the whole block of text."""
    moving: bool = False
    speech_start: float | None = None
