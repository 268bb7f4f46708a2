"""One stream's journal and results, read once for all the watches that are being checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeVar

from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.schema.base import Record
from longtake.core.schema.journal import Entry
from longtake.core.schema.ocr import OcrResult
from longtake.core.schema.scans import Scan
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.journal import Journal
from longtake.core.storage.keys import number_path, time_path
from longtake.core.storage.progress import read_progress
from longtake.query.reading.results import result_of
from longtake.query.reading.windows import Window

R = TypeVar("R", bound=Record)

ENTRIES_PER_PASS = 64


class WatchedStream:
    def __init__(self, index: Index, models: Models, window: Window) -> None:
        self.index = index
        self.models = models
        self.window = window
        self._entry = lru_cache(ENTRIES_PER_PASS)(Journal(window.archive, window.stream.id).at)
        self.scan = lru_cache(ENTRIES_PER_PASS)(self._scan)
        self.reading = lru_cache(ENTRIES_PER_PASS)(self._reading)

    def entries(self, start: int) -> Iterator[tuple[int, Entry]]:
        """Go as far as the index has got, so that what is caught can also be found."""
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

    def _reading(self, start: float) -> OcrResult | None:
        return self._result("read", time_path(start), OcrResult)

    def _result(self, stage: Literal["scan", "read"], name: str, kind: type[R]) -> R | None:
        window = self.window
        return result_of(window.archive, window.stream.id, window.progress.plan, stage, name, kind)


@dataclass(frozen=True)
class WatchMatch:
    """One match. Those that are close together make one event."""

    start: float
    end: float
    time: float
    evidence: str
    is_sure: bool = True
    """A doubtful one keeps an event going, and cannot begin one."""
    text: str | None = None
    """The whole block, if it is text on screen."""
    moving: bool = False
    opening: float | None = None
    """Where to begin listening, if it is speech."""
