"""Parses the times that users type, and formats times for them to read."""

import re
from datetime import datetime, timedelta

from longtake.core.errors import InputError
from longtake.core.ranges import Ranges

_NUMBER = r"\d{1,9}(?:\.\d{1,20})?"
_CLOCK = re.compile(r"(?:(\d{1,6}):(?=[0-5]\d:))?(\d{1,7}):([0-5]\d(?:\.\d{1,9})?)")
_UNITS = re.compile(rf"(?:({_NUMBER})d)?(?:({_NUMBER})h)?(?:({_NUMBER})m)?(?:({_NUMBER})s?)?")
_RANGES_SHOWN = 3

When = float | timedelta | datetime
"""A time: seconds from a stream's start, a duration back from its newest footage, or a date."""


def parse_time(text: str | float) -> When:
    typed = str(text).strip()
    span = typed.removeprefix("-").lower()
    if match := _CLOCK.fullmatch(span):
        seconds = _total(match, (3600, 60, 1))
    elif span and (match := _UNITS.fullmatch(span)):
        seconds = _total(match, (86400, 3600, 60, 1))
    else:
        try:
            return datetime.fromisoformat(typed).astimezone()
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"{typed[:40]!r} is not a time; use 90, 1:30, 1:02:03, -10m or 2026-12-25T18:00"
            ) from error
    return timedelta(seconds=min(seconds, 1e10)) if typed.startswith("-") else seconds


def clock(seconds: float) -> str:
    """Format seconds as `1:30` or `1:02:03`."""
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02d}:{second:02d}" if hours else f"{minute}:{second:02d}"


def clock_tenths(seconds: float) -> str:
    """Format seconds as `1:30.5`, which tells apart the frames of one second."""
    return f"{clock(seconds)}.{int(round(seconds * 10, 3)) % 10}"


def clock_range(start: float, end: float) -> str:
    return f"{clock(start)}-{clock(end)}"


def clock_ranges(spans: Ranges) -> str:
    """Format time ranges as `0:10-0:20, ...`: the first few, followed by a count of the rest."""
    listed = ", ".join(clock_range(*span) for span in spans[:_RANGES_SHOWN]) or "none"
    return f"{listed} and {len(spans) - _RANGES_SHOWN:,} more" if spans[_RANGES_SHOWN:] else listed


def _total(match: re.Match[str], units: tuple[int, ...]) -> float:
    return sum(float(count or 0) * unit for count, unit in zip(match.groups(), units, strict=True))
