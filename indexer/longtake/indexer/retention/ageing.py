"""Works out the age of a stream's footage, for the retention limits."""

import math
import time
from dataclasses import dataclass

from longtake.core.schema.journal import Expired, Swept
from longtake.core.schema.streams import Stream
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.state.stream_state import StateView


def ages_continuously(stream: Stream) -> bool:
    return stream.live


@dataclass
class FootageAge:
    """Measures age: for a live stream from its broadcast, and for a file from its indexing."""

    stream: Stream
    recording: RecordingReader
    view: StateView
    is_idle: bool
    _newest_stored: tuple[int, float] = (0, 0.0)

    def older_than(self, seconds: float) -> float:
        """Return the time before which footage is over `seconds` old: 0 or infinity for a file."""
        if seconds == math.inf or not self.view.state.clips_cut:
            return 0
        if ages_continuously(self.stream):
            return self._stream_time_now() - seconds
        if not (self.is_idle or self.view.state.progress().finished):
            return 0
        return math.inf if time.time() - self._last_indexed() > seconds else 0

    def arrived_within(self, seconds: float, clip: int) -> bool:
        """Say whether this clip came from a pipe or growing file in the last `seconds`."""
        # These can send hours at once, so their footage may look old as soon as it arrives.
        if self.stream.source.kind not in ("pipe", "growing"):
            return False
        return time.time() - (self.recording.stored_at(clip) or 0) < seconds

    def _stream_time_now(self) -> float:
        """Return the end of the last clip, plus the wall-clock time since it was stored."""
        return self.view.state.done.recorded[-1][1] + max(0, time.time() - self._last_recorded())

    def _last_recorded(self) -> float:
        count = self.view.state.clips_cut
        if self._newest_stored[0] != count:
            self._newest_stored = (count, self.recording.stored_at(count - 1) or time.time())
        return self._newest_stored[1]

    def _last_indexed(self) -> float:
        position = self.view.state.position - 1
        while isinstance(self.view.journal.at(position), Expired | Swept):
            position -= 1
        return self.view.journal.stored_at(position) or self._last_recorded()
