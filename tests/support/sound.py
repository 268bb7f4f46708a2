"""Reads a recording's sound as a player would play it."""

import numpy as np

from longtake.core.media.sound import SAMPLE_RATE, stream_sound


def read_sound(recording, start, end):
    """Return the mono mix of all tracks from `start` to `end`, as it would be played."""
    count = max(0, round((end - start) * SAMPLE_RATE))
    blocks = stream_sound(recording, start, count, SAMPLE_RATE, "mono")
    return np.concatenate([np.zeros(0, np.float32), *(block[0] for block in blocks)])
