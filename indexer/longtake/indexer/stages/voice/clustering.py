"""Groups the prints of short pieces of speech by their speaker."""

from collections.abc import Sequence

import numpy as np

from longtake.core.vectors import Array, Vector


def cluster(prints: Vector, least: float) -> list[list[int]]:
    """Group rows by average linkage, for as long as two groups' mean similarity reaches `least`."""
    groups, means = [[row] for row in range(len(prints))], prints.copy()
    while len(groups) > 1:
        similarity = np.einsum("ad,bd->ab", means, means)
        similarity[np.tril_indices(len(groups))] = -np.inf
        one, other = np.unravel_index(similarity.argmax(), similarity.shape)
        if similarity[one, other] < least:
            break
        groups[one] += groups.pop(other)
        means[one] = prints[groups[one]].mean(axis=0)
        means = np.delete(means, other, axis=0)
    return groups


def best_path(scores: Array, penalties: Sequence[float]) -> list[int]:
    """Choose a column for each row by Viterbi. A change costs the penalty of the row after it."""
    totals, came_from = scores[0], []
    for row, penalty in zip(scores[1:], penalties[1:], strict=True):
        changed = totals.max() - penalty
        came_from.append(np.where(totals >= changed, np.arange(len(totals)), totals.argmax()))
        totals = np.maximum(totals, changed) + row
    path = [int(totals.argmax())]
    for choices in reversed(came_from):
        path.append(int(choices[path[-1]]))
    return path[::-1]
