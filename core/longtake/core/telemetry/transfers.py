"""Reports the progress of downloads, uploads and checksums to a progress bar, if there is one."""

from collections.abc import Callable
from typing import Literal

Direction = Literal["download", "upload", "checksum"]

# A smaller file is hashed too quickly for a progress bar.
_SMALLEST_CHECKSUM_SHOWN = 256 * 1024 * 1024

watchers: list[Callable[[Direction, str, int, int], None]] = []


def report(direction: Direction, name: str, done: int, total: int) -> None:
    if direction == "checksum" and total < _SMALLEST_CHECKSUM_SHOWN:
        return
    for watcher in watchers:
        watcher(direction, name, done, total)
