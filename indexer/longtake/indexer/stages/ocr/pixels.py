"""Cheap comparisons of grey pictures, which avoid most calls to the OCR model."""

import cv2
import numpy as np
from numpy.typing import NDArray

from longtake.core.schema.base import Box

Grey = NDArray[np.uint8]

# Grey levels, above the noise of compression.
NOISE = 24
_CHANGED_PIXELS = 4
_SLACK_PIXELS = 2
# The least correlations for a match. A line moved by part of a pixel never matches exactly.
_FOUND, _CONFIRMED = 0.8, 0.6
_ROLL_SAMPLES, _QUORUM = 10, 3


def patch(grey: Grey, box: Box, margin: int = 0) -> Grey:
    left, top, right, bottom = np.rint(np.multiply(box, grey.shape[::-1] * 2)).astype(int)
    rows = slice(max(0, top - margin), max(0, bottom + margin))
    return grey[rows, max(0, left - margin) : right + margin]


def contrast(pixels: Grey) -> float:
    dark, light = np.percentile(pixels, (3, 97))
    return float(light - dark)


def changes(one: Grey, other: Grey, noise: float = NOISE) -> NDArray[np.bool_]:
    changed = np.asarray(cv2.absdiff(cv2.blur(one, (3, 3)), cv2.blur(other, (3, 3))) > noise)
    return changed if np.count_nonzero(changed) >= _CHANGED_PIXELS else np.zeros_like(changed)


def is_unchanged(grey: Grey, box: Box, pixels: Grey) -> bool:
    """Say whether a box still has these pixels. One new digit in a long line is a change."""
    now = patch(grey, box)
    noise = max(NOISE / 2, contrast(pixels) / 6)
    return now.shape == pixels.shape and not changes(now, pixels, noise).any()


def is_at(grey: Grey, box: Box, pixels: Grey) -> bool:
    """Say whether `pixels` appear in the picture at this box, give or take a small shift."""
    return bool(_matches(patch(grey, box, _SLACK_PIXELS), pixels).max() >= _CONFIRMED)


def rise(grey: Grey, lines: list[tuple[Box, Grey]]) -> float:
    """Return how far up these lines have moved together, as a share of the picture, or 0."""
    # A name that comes twice in the credits is found at both places, so each place has a vote.
    votes, scores = np.zeros((2, 2 * len(grey) + 1))
    found = 0
    for box, pixels in sorted(lines, key=lambda line: -line[1].shape[1])[:_ROLL_SAMPLES]:
        matches = _matches(patch(grey, (box[0], 0, box[2], 1), 1), pixels)
        rows = np.flatnonzero(matches >= _FOUND)
        places = len(grey) + round(box[1] * len(grey)) - rows
        scores[places] += matches[rows]
        votes[np.unique(np.clip(places[:, None] + (-1, 0, 1), 0, len(votes) - 1))] += 1
        found += bool(len(rows))
    best = int(np.lexsort((scores, votes))[-1])
    is_clear = votes[best] >= _QUORUM or 2 * votes[best] > found > 0
    moved = best - len(grey)
    return moved / len(grey) if is_clear and abs(moved) > _SLACK_PIXELS else 0


def inked(grey: Grey, box: Box) -> Box | None:
    """Trim the blank left and right ends off a text row's box. Return None if it is all blank."""
    area = patch(grey, box)
    quarter = len(area) // 4
    columns = np.flatnonzero(np.ptp(area[quarter : len(area) - quarter], axis=0) > 2 * NOISE)
    if not len(columns):
        return None
    left, right = (columns[[0, -1]] + (-quarter, quarter + 1)) / grey.shape[1] + box[0]
    return max(box[0], float(left)), box[1], min(box[2], float(right)), box[3]


def _matches(area: Grey, pixels: Grey) -> NDArray[np.float32]:
    """Slide `pixels` over `area`, and return the best correlation at each vertical position."""
    if area.shape[0] < pixels.shape[0] or area.shape[1] < pixels.shape[1]:
        return np.zeros(1, np.float32)
    return np.asarray(cv2.matchTemplate(area, pixels, cv2.TM_CCOEFF_NORMED).max(axis=1))
