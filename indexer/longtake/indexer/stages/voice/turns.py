"""Makes speakers' turns out of their stretches of unbroken speech."""

from itertools import pairwise
from math import inf

import numpy as np

from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.ranges import Range, Ranges

# A turn goes on over a pause of up to this long.
LONGEST_PAUSE_SECONDS = 1.5
# The speaker of a shorter stretch is unsure, so it is not joined over more than this.
SHORT_SECONDS = 0.5
# Detection is late for a soft first sound, and early for a last one.
PADDING_SECONDS = 0.15
_QUIET_SECONDS = 0.08
_STEP_SECONDS = 0.02


def turns_of(stretches: list[tuple[Range, int]]) -> dict[int, Ranges]:
    """Join each speaker's stretches over short pauses, and pad them into the other pauses."""
    joined = stretches[:1]
    for (before, other), ((start, end), speaker) in pairwise(stretches):
        is_short = min(before[1] - before[0], end - start) < SHORT_SECONDS
        longest = SHORT_SECONDS if is_short else LONGEST_PAUSE_SECONDS
        if speaker == other and start - before[1] <= longest:
            start = joined.pop()[0][0]
        joined.append(((start, end), speaker))
    halfway = [(one[1] + other[0]) / 2 for (one, _), (other, _) in pairwise(joined)]
    limits = pairwise([-inf, *halfway, inf])
    turns: dict[int, Ranges] = {}
    for ((start, end), speaker), (first, last) in zip(joined, limits, strict=True):
        padded = max(first, start - PADDING_SECONDS), min(last, end + PADDING_SECONDS)
        turns.setdefault(speaker, []).append(padded)
    return turns


def quietest(samples: Samples, start: float, end: float) -> float:
    """Return the time between two others around which the sound is quietest."""
    times = np.arange(start, end, _STEP_SECONDS)
    firsts = np.round((times - _QUIET_SECONDS / 2) * SAMPLE_RATE).astype(int)
    count = round(_QUIET_SECONDS * SAMPLE_RATE)
    return float(times[np.argmin([np.square(samples[at : at + count]).sum() for at in firsts])])
