"""The footage that a tool may read, and the check of a call's stream and times against it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from longtake.core import ranges
from longtake.core.errors import InputError
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.stages import StageSignal
from longtake.core.text.times import clock, clock_range, parse_time
from longtake.query.people.finding import PeopleFinder, coverage_with_people
from longtake.query.reading.coverage import coverage_ranges
from longtake.query.reading.windows import Window, no_wall_clock, seconds_in
from longtake.query.schemas.base import Signal
from longtake.query.schemas.tools import MAX_LOOK_FRAMES, RangeArguments, RowKind, ToolRow
from longtake.query.search.people_filter import PeopleFilter

DEFAULT_CHARACTERS = 6000
# Each row is also sent with a number and a line break.
_ROW_OVERHEAD = 6
_STREAMS_REMARKED_ON = 3


@dataclass(frozen=True)
class ToolScope:
    """What the caller of a tool allowed. No argument reaches past it."""

    index: Index
    models: Models
    windows: Sequence[Window]
    hidden: Collection[str] = ()
    """The signals that are switched off."""
    characters: int = DEFAULT_CHARACTERS
    """The most text in a result's rows."""
    pictures: int = MAX_LOOK_FRAMES
    """The most pictures in a result. A contact sheet is one."""

    def narrowed(self, arguments: RangeArguments) -> list[Window]:
        """Return the parts of the windows that the arguments name. Raise if there are none."""
        windows = [w for w in self.windows if arguments.stream in (None, w.stream.name)]
        if not windows:
            # The same words for a stream that exists elsewhere, so as not to reveal it.
            raise InputError("there is no such stream here; `outline` lists them")
        found = [part for window in windows if (part := _part_of(window, arguments))]
        if not found:
            start, end = extent_of(windows[0])
            there = clock_range(start, end) if start < end else "empty"
            raise InputError(f"that range has no footage; the stream here is {there}")
        return found

    def one(self, arguments: RangeArguments) -> Window:
        if arguments.stream is None and len(self.windows) > 1:
            raise InputError("there are several streams, so name one; `outline` lists them")
        return self.narrowed(arguments)[0]

    def signals(self, wanted: Signal | None, usual: Sequence[Signal]) -> list[Signal]:
        found = [signal for signal in ([wanted] if wanted else usual) if signal not in self.hidden]
        if not found:
            raise InputError("that signal is switched off for this question")
        return found

    def people_filter(
        self, windows: Sequence[Window], person: str | None, speaker: str | None
    ) -> PeopleFilter | None:
        """Return a filter of some of the windows, for people who may be in any of the scope's."""
        if not (person or speaker):
            return None
        finder = PeopleFinder(self.windows)
        seen = finder.find(person, "face") if person else None
        heard = finder.find(speaker, "voice") if speaker else None
        return PeopleFilter(self.index, self.models, PeopleFinder(windows), seen, heard)

    def fitting(self, rows: Iterable[ToolRow]) -> tuple[list[ToolRow], ToolRow | None]:
        """Return the first rows that fit in a result, and the first that does not, if any."""
        return self.page(rows, -1)

    def page(self, rows: Iterable[ToolRow], since: float) -> tuple[list[ToolRow], ToolRow | None]:
        """Like `fitting`, but keep the rows of the second `since`, so the next page is later."""
        kept, room = list[ToolRow](), self.characters
        for row in rows:
            room -= len(row.as_line(with_stream=len(self.windows) > 1)) + _ROW_OVERHEAD
            if room < 0 and kept and int(row.start) > since:
                return kept, row
            kept.append(row)
        return kept, None


def row_in(window: Window, start: float, end: float, kind: RowKind, text: str) -> ToolRow:
    start, end = window.trim(start, end)
    return ToolRow(
        stream=window.stream.name,
        start=start,
        end=max(start, end),
        kind=kind,
        text=text,
        wall_clock=window.wall_clock(start),
    )


def extent_of(window: Window) -> ranges.Range:
    return window.trim(0, window.newest)


def pictured(window: Window) -> ranges.Ranges:
    """Return the parts of a window that were recorded with a picture, indexed yet or not."""
    covered = coverage_ranges(window)
    return ranges.within(ranges.minus(covered["recorded"], covered["sound_only"]), [window.span])


def more_from(time: float) -> str:
    return f"There is more: call again with since={clock(time)}."


def missing_from(windows: Sequence[Window], signals: Sequence[StageSignal]) -> list[str]:
    """Return a few sentences on what these signals lack in the windows."""
    partial = [found for w in windows if not (found := coverage_with_people(w, signals)).whole]
    notes = [
        f"[{coverage.stream}] {remark}" if len(windows) > 1 else remark
        for coverage in partial[:_STREAMS_REMARKED_ON]
        for remark in coverage.remarks
    ]
    rest = len(partial) - _STREAMS_REMARKED_ON
    return [*notes, f"{rest:,} more streams are only partly indexed."] if rest > 0 else notes


def _part_of(window: Window, arguments: RangeArguments) -> Window | None:
    if arguments.since is None and arguments.until is None:
        return window
    first, last = extent_of(window)
    times = [None if t is None else parse_time(t) for t in (arguments.since, arguments.until)]
    if not window.aired and any(isinstance(time, datetime) for time in times):
        if arguments.stream is None:
            return None
        raise no_wall_clock()
    # A time such as -10m counts back from the end of the window, and not from what lies past it.
    since, until = (seconds_in(time, replace(window, newest=last)) for time in times)
    if since is not None and until is not None and since >= until:
        raise InputError("that range is empty; until must be later than since")
    start = max(first, since or 0)
    end = window.until if until is None else min(until, window.end)
    is_empty = start >= (last if end is None else min(end, last))
    return None if is_empty else replace(window, since=start, until=end)
