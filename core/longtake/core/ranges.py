"""Set operations on time ranges. A set is a sorted list of `(start, end)` that do not touch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

Range = tuple[float, float]
Ranges = list[Range]


def add(ranges: Ranges, start: float, end: float) -> Ranges:
    if end <= start:
        return ranges
    first = bisect_left(ranges, start, key=lambda span: span[1])
    last = bisect_right(ranges, end, key=lambda span: span[0])
    if first < last:
        start, end = min(start, ranges[first][0]), max(end, ranges[last - 1][1])
    return [*ranges[:first], (start, end), *ranges[last:]]


def union(ranges: Iterable[Range]) -> Ranges:
    joined: Ranges = []
    for start, end in sorted(ranges):
        joined[-1:] = add(joined[-1:], start, end)
    return joined


def covers(ranges: Ranges, start: float, end: float) -> bool:
    found = bisect_right(ranges, start, key=lambda span: span[0]) - 1
    return found >= 0 and ranges[found][1] >= end


def remove(ranges: Ranges, start: float, end: float) -> Ranges:
    return [*before(ranges, start), *((max(a, end), b) for a, b in ranges if b > end)]


def minus(ranges: Ranges, others: Ranges) -> Ranges:
    left: Ranges = []
    for start, end in ranges:
        at = bisect_right(others, start, key=lambda span: span[1])
        while at < len(others) and others[at][0] < end:
            if others[at][0] > start:
                left.append((start, others[at][0]))
            start, at = others[at][1], at + 1
        if start < end:
            left.append((start, end))
    return left


def within(ranges: Ranges, others: Ranges) -> Ranges:
    """Return the intersection of two sets."""
    return minus(ranges, minus(ranges, others))


def before(ranges: Ranges, until: float) -> Ranges:
    return [(start, min(end, until)) for start, end in ranges if start < until]


def length(ranges: Ranges) -> float:
    return round(sum(end - start for start, end in ranges), 3)
