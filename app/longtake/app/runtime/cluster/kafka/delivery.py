"""A message in a worker's hands, and the guard that keeps a commit from passing it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class ReceivedMessage:
    topic: str
    partition: int
    offset: int
    value: bytes
    done: Callable[[], None]
    """To be called once all that it asked for is durable."""


class CommitGuard:
    """Messages finish in any order. A partition is committed only up to its oldest open one."""

    def __init__(self) -> None:
        self._next: dict[int, int] = {}
        self._open: dict[int, set[int]] = defaultdict(set)

    def open(self, topic: str, partition: int, offset: int, value: bytes | None) -> ReceivedMessage:
        offsets = self._open[partition]
        offsets.add(offset)
        self._next[partition] = offset + 1
        return ReceivedMessage(
            topic, partition, offset, value or b"", lambda: offsets.discard(offset)
        )

    def committable(self) -> dict[int, int]:
        return {each: min(self._open[each], default=end) for each, end in self._next.items()}
