"""Takes the numbers in a model's reply for what they may be: repeated, made up or out of range."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def numbered(numbers: Iterable[int], things: Sequence[T]) -> list[T]:
    """Return the things that these numbers, counted from 1, stand for."""
    return [things[n - 1] for n in dict.fromkeys(numbers) if 1 <= n <= len(things)]


def chance(confidence: float) -> float:
    return min(1.0, max(0.0, confidence))
