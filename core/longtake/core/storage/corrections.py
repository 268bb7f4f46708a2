"""Stores users' corrections of a stream's transcript, in a log apart from the journal.

The log's entries hold only times. The words are in files that are named by time, so that they are
deleted with their footage.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from longtake.core.ranges import Range
from longtake.core.schema.speech import Correction, CorrectionEntry, CorrectionSnapshot
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import number_path, stream_prefix, time_path

_LOGS_CACHED = 256


@dataclass(frozen=True)
class CorrectionHistory:
    """A log's entries so far. Their numbers count from 1."""

    entries: list[CorrectionEntry]

    def __len__(self) -> int:
        return len(self.entries)

    def entry(self, number: int) -> CorrectionEntry:
        return self.entries[number - 1]

    @cached_property
    def standing(self) -> list[int]:
        """The numbers of the corrections that have not been undone, oldest first."""
        undone = {entry.undoes for entry in self.entries}
        return [n for n, entry in enumerate(self.entries, 1) if entry.file and n not in undone]

    @cached_property
    def in_force(self) -> set[int]:
        """The number of each line's latest standing correction."""
        return set({self.entry(number).line: number for number in self.standing}.values())

    def near(self, span: Range) -> list[int]:
        """Return the numbers of the entries that touch a range, whether or not they still stand."""
        starts, longest = self._by_start
        first, stop = (bisect_left(starts, at) for at in [(span[0] - longest,), (span[1] + 1e-6,)])
        return sorted(n for _, n in starts[first:stop] if self.entry(n).end >= span[0])

    @cached_property
    def _by_start(self) -> tuple[list[tuple[float, int]], float]:
        starts = sorted((entry.start, number) for number, entry in enumerate(self.entries, 1))
        return starts, max((entry.end - entry.start for entry in self.entries), default=0)


class CorrectionLog:
    """One stream's log of corrections. It reads the snapshot once, and then only new entries."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prefix = stream_prefix(stream)
        self._snapshot_key = f"{self._prefix}/corrections/snapshot.json"
        saved = archive.read_result(self._snapshot_key, CorrectionSnapshot)
        self._history = CorrectionHistory(saved.entries if saved else [])

    def read(self) -> CorrectionHistory:
        history, new = self._history, list[CorrectionEntry]()
        while entry := self._at(len(history) + len(new)):
            new.append(entry)
        if new:
            self._history = history = CorrectionHistory([*history.entries, *new])
        return history

    def append(self, decide: Callable[[CorrectionHistory], CorrectionEntry]) -> int:
        """Append the entry that `decide` returns, and return its number.

        `decide` is called again if another writer appended first.
        """
        while True:
            position = len(before := self.read())
            entry = decide(before)
            if self._archive.create(self._key(position), entry) or self._at(position) == entry:
                break
        self._archive.replace(self._snapshot_key, CorrectionSnapshot(entries=self.read().entries))
        return position + 1

    def correction(self, entry: CorrectionEntry) -> Correction | None:
        """Return an entry's words, or None if it is an undo or its footage has expired."""
        return self._archive.read(self._file_key(entry), Correction) if entry.file else None

    def store(self, entry: CorrectionEntry, correction: Correction) -> None:
        """Store an entry's words. Call it before appending the entry."""
        self._archive.replace(self._file_key(entry), correction)

    def copy_from(self, other: "CorrectionLog") -> None:
        """Copy another stream's log, going on from where an interrupted copy stopped."""
        entries = other.read().entries
        for position in range(len(self.read()), len(entries)):
            if correction := other.correction(entries[position]):
                self.store(entries[position], correction)
            self._archive.create(self._key(position), entries[position])

    def _at(self, position: int) -> CorrectionEntry | None:
        return self._archive.read(self._key(position), CorrectionEntry)

    def _key(self, position: int) -> str:
        return f"{self._prefix}/corrections/{number_path(position)}.json"

    def _file_key(self, entry: CorrectionEntry) -> str:
        return f"{self._prefix}/corrected/{time_path(entry.end)}-{entry.file}.json"


@lru_cache(_LOGS_CACHED)
def correction_log(archive: Archive, stream: str) -> CorrectionLog:
    return CorrectionLog(archive, stream)
