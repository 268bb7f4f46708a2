"""Lets whoever draws progress follow long reads and writes, without importing their clients."""

from collections.abc import Callable
from typing import Literal

Direction = Literal["download", "upload", "checksum"]

watchers: list[Callable[[Direction, str, int, int], None]] = []


def report(direction: Direction, name: str, done: int, total: int) -> None:
    for watcher in watchers:
        watcher(direction, name, done, total)
