"""Picks evenly spaced items from a list."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def evenly(things: Sequence[T], most: int) -> list[T]:
    count = min(most, len(things))
    return [things[int((n + 0.5) * len(things) / count)] for n in range(count)]
