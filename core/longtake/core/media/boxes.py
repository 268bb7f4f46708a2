"""Geometry of boxes: left, top, right and bottom, as fractions of a picture."""

from collections.abc import Iterable

from longtake.core.schema.base import Box


def width(box: Box) -> float:
    return box[2] - box[0]


def height(box: Box) -> float:
    return box[3] - box[1]


def raised(box: Box, rise: float) -> Box:
    return box[0], box[1] - rise, box[2], box[3] - rise


def shared_width(one: Box, other: Box) -> float:
    """Return how wide two boxes' horizontal overlap is. A gap between them gives a negative."""
    return min(one[2], other[2]) - max(one[0], other[0])


def shared_height(one: Box, other: Box) -> float:
    return min(one[3], other[3]) - max(one[1], other[1])


def same_row(one: Box, other: Box) -> bool:
    return shared_height(one, other) >= 0.6 * min(height(one), height(other))


def same_place(one: Box, other: Box) -> bool:
    return same_row(one, other) and shared_width(one, other) >= 0.6 * min(width(one), width(other))


def around(boxes: Iterable[Box]) -> Box:
    """Return the smallest box that holds all of these."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def area(box: Box) -> float:
    return width(box) * height(box)


def shared_area(one: Box, other: Box) -> float:
    return max(0, shared_width(one, other)) * max(0, shared_height(one, other))


def iou(one: Box, other: Box) -> float:
    """Return two boxes' intersection over their union."""
    shared = shared_area(one, other)
    return shared and shared / (area(one) + area(other) - shared)


def is_in_corner(box: Box) -> bool:
    left, top, right, bottom = box
    return (right < 0.25 or left > 0.75) and (bottom < 0.2 or top > 0.8)
