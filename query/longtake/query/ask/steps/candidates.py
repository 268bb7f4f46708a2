"""Even spacing, of things in a list and of moments in footage."""

from longtake.core import ranges
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import AskFootage

# One frame stands for no more of the footage around it than this.
_REACH_SECONDS = 2


def even_moments(footage: AskFootage, most: int) -> list[Segment]:
    """Spread moments over all the recorded pictures, at most one a second."""
    spans = [
        (window, *span)
        for window in footage.windows
        for span in ranges.minus(footage.recorded(window), window.progress.done.sound_only)
    ]
    total = sum(end - start for _, start, end in spans)
    count = min(most, max(1, int(total))) if total else 0
    offsets = [total * (n + 0.5) / count for n in range(count)]
    moments, passed = [], 0.0
    for window, start, end in spans:
        reach = min(_REACH_SECONDS, total / max(1, count) / 2)
        for time in (start + each - passed for each in offsets if 0 <= each - passed < end - start):
            first, last = max(start, time - reach), min(end, time + reach)
            moments.append(Segment(window, round(first, 3), round(last, 3), round(time, 3)))
        passed += end - start
    return moments
