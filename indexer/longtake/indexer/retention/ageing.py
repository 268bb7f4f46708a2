"""Works out the age of a stream's footage, for the retention limits."""

import math
import time

from longtake.core.schema.journal import Expired, Swept
from longtake.core.schema.streams import Stream
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.journal.writer import JournalWriter


def ages_continuously(stream: Stream) -> bool:
    return stream.live


class FootageAge:
    """Measures age: for a live stream from its broadcast, and for a file from its indexing."""

    def __init__(
        self, stream: Stream, recording: RecordingReader, writer: JournalWriter, *, is_idle: bool
    ) -> None:
        self._stream = stream
        self._recording = recording
        self._journal = writer.journal
        self._state = writer.state
        self._is_idle = is_idle
        self._newest_stored = (0, 0.0)

    def older_than(self, seconds: float) -> float:
        """Return the stream time before which footage is past this age."""
        if seconds == math.inf or not self._state.clips_cut:
            return 0
        if ages_continuously(self._stream):
            return self._stream_time_now() - seconds
        if not (self._is_idle or self._state.progress().finished):
            return 0
        return math.inf if time.time() - self._last_indexed() > seconds else 0

    def arrived_within(self, seconds: float, clip: int) -> bool:
        """Say whether a pipe or growing file, which can send hours at once, has just sent this."""
        if self._stream.source.kind not in ("pipe", "growing"):
            return False
        return time.time() - (self._recording.stored_at(clip) or 0) < seconds

    def _stream_time_now(self) -> float:
        """Return the stream's time now. After its last clip, it advances with the wall clock."""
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
