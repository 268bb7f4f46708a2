"""Saves the reducer's state, so that a restart need not replay the whole journal."""

from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import stream_prefix
from longtake.core.storage.numbering import Watermark
from longtake.indexer.state.stream_state import StreamState


class Snapshots:
    """Reads and writes one stream's snapshot and checkpoints.

    A snapshot only saves time. A checkpoint replaces the journal entries that expiry has deleted.
    """

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._key = f"{stream_prefix(stream)}/snapshot.json"
        self._checkpoints = Watermark(archive, f"{stream_prefix(stream)}/checkpoints")

    def save(self, state: StreamState) -> None:
        self._archive.replace(self._key, state)

    def checkpoint(self, state: StreamState) -> None:
        self._checkpoints.raise_to(state.position, state)
        self.save(state)

    def checkpointed(self) -> int:
        """Return the newest checkpoint's position. Entries before it may have been deleted."""
        return self._checkpoints.highest()

    def latest(self) -> StreamState:
        state = self._archive.read_result(self._key, StreamState) or StreamState()
        while state.position < (position := self.checkpointed()):
            # If it has just been deleted, there is a newer one.
            state = self._archive.read(self._checkpoints.key(position), StreamState) or state
        return state


def entry_before(archive: Archive, stream: str, time: float) -> int:
    """Find where in the journal to start reading about the footage after a time."""
    return Snapshots(archive, stream).latest().contents.entry_before(time)
