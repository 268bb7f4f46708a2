"""The part of the journal writer that reductions use, as a protocol that they can import."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from longtake.indexer.state.stream_state import StreamState

T = TypeVar("T")


class StateView(Protocol):
    """A stream's state, with a way to check that the index has caught up with it."""

    state: StreamState

    def repair_index(self) -> bool:
        """Bring the index up to date with the state, and say whether it was out of date."""

    def read_consistently(self, read: Callable[[], T]) -> T:
        """Call `read` on the index, and again if the index needed repair meanwhile."""
        while True:
            found = read()
            if not self.repair_index():
                return found
