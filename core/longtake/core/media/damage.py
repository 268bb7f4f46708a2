"""Collects the ranges of a source that could not be read, in milliseconds, and describes them."""

from collections.abc import Iterable

# Faults closer than this are reported as one range.
_MERGE_WITHIN_MS = 2000
# The report is one line.
_MAX_STRETCHES_NAMED = 5
# Damage this near the end of a truncated file is part of the truncation, as frames are reordered.
TORN_ENDING_MS = 500


class DamageReport:
    def __init__(self, stretches: Iterable[tuple[int, int]] = ()) -> None:
        self.stretches = list(stretches)
        """The first few damaged ranges, which are all that the report needs."""
        self._cut_short_at: int | None = None
        self._whole_length: int | None = None

    def note(self, start: int, end: int | None = None) -> None:
        end = start if end is None else end
        apart = []
        for first, last in self.stretches:
            if first - _MERGE_WITHIN_MS <= end and start <= last + _MERGE_WITHIN_MS:
                start, end = min(start, first), max(end, last)
            else:
                apart.append((first, last))
        self.stretches = sorted([*apart, (start, end)])[: _MAX_STRETCHES_NAMED + 1]

    def note_cut_short(self, time: int, whole_length: int | None = None) -> None:
        self._cut_short_at, self._whole_length = time, whole_length

    def describe(self, what: str = "file") -> str | None:
        cut = self._cut_short_at
        places = [
            f"at {_seconds(start)}"
            if _seconds(start) == _seconds(end)
            else f"from {_seconds(start)} to {_seconds(end)}"
            for start, end in self.stretches
            # The torn packet at the end of a file that is cut short is not a second fault.
            if cut is None or start < cut - TORN_ENDING_MS
        ]
        if len(places) > _MAX_STRETCHES_NAMED:
            places[-1] = "and later"
        parts = [f"the {what} is damaged {', '.join(places)}"] if places else []
        if cut is not None:
            share = f" of {_seconds(self._whole_length)}" if self._whole_length else ""
            place = _seconds(cut) + share
            parts.append(f"the file is cut short: nothing after {place} could be read")
        return "; ".join(parts) or None


def _seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.1f} s"
