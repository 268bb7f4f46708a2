"""How old a stream's footage is, for its limits."""

import math
import time

from longtake.core.schema.journal import Expired, Swept
from longtake.core.schema.streams import Stream
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.journal.writer import JournalWriter


def ages_continuously(stream: Stream) -> bool:
    return stream.live


class FootageAge:
    """A live stream's footage ages from when it went out, and a file from when it was indexed."""

    def __init__(
        self, stream: Stream, recording: RecordingReader, writer: JournalWriter, *, is_at_rest: bool
    ) -> None:
        self._stream = stream
        self._recording = recording
        self._journal = writer.journal
        self._state = writer.state
        self._is_at_rest = is_at_rest
        self._newest_stored = (0, 0.0)

    def older_than(self, seconds: float) -> float:
        """Return the stream time before which footage is past this age."""
        if seconds == math.inf or not self._state.clips_cut:
            return 0
        if ages_continuously(self._stream):
            return self._present() - seconds
        if not (self._is_at_rest or self._state.progress().finished):
            return 0
        return math.inf if time.time() - self._last_indexed() > seconds else 0

    def came_in_within(self, seconds: float, clip: int) -> bool:
        """A pipe or a growing file may bring hours of footage in a moment."""
        if self._stream.source.kind not in ("pipe", "growing"):
            return False
        return time.time() - (self._recording.stored_at(clip) or 0) < seconds

    def _present(self) -> float:
        """The stream's time now: footage goes on ageing by the clock once no more follows it."""
        return self._state.done.recorded[-1][1] + max(0, time.time() - self._last_recorded())

    def _last_recorded(self) -> float:
        count = self._state.clips_cut
        if self._newest_stored[0] != count:
            self._newest_stored = (count, self._recording.stored_at(count - 1) or time.time())
        return self._newest_stored[1]

    def _last_indexed(self) -> float:
        position = self._state.position - 1
        while isinstance(self._journal.at(position), Expired | Swept):
            position -= 1
        return self._journal.stored_at(position) or self._last_recorded()
