"""The ranges of footage that an exported video or timeline is made of."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from longtake.core.errors import InputError
from longtake.core.schema.clips import Clip
from longtake.core.text.times import clock_range
from longtake.query.reading.windows import Window
from longtake.query.schemas.search import Hit

# A word may be timed as an instant, and still has to be seen.
_MIN_HIT_SECONDS = 0.1


@dataclass(frozen=True)
class ExportCut:
    window: Window
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return round(self.end - self.start, 3)

    def clips(self) -> Iterator[Clip]:
        clips = self.window.recording.between(self.start, self.end)
        return takewhile(lambda clip: clip.start < self.end, clips)

    def __str__(self) -> str:
        return f"{self.window.stream.name!r} {clock_range(self.start, self.end)}"

    def not_recorded_error(self) -> InputError:
        return InputError(f"nothing of {self} is recorded; see the stream's coverage")


def range_cut(window: Window, start: float, end: float | None) -> ExportCut:
    """Return the recorded part of a range. Raise if it starts past the newest footage."""
    asked = ExportCut(window, round(start, 3), round(max(start, end or 0), 3))
    recorded_end = window.newest if end is None else min(asked.end, window.newest)
    cut = ExportCut(window, asked.start, recorded_end)
    if cut.seconds <= 0:
        raise asked.not_recorded_error()
    return cut


def hit_cut(window: Window, hit: Hit) -> ExportCut:
    return range_cut(window, hit.start, max(hit.end, hit.start + _MIN_HIT_SECONDS))
