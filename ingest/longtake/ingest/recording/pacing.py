"""Play a file at its own speed, as if it were live."""

import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain

from longtake.core.schema.streams import Clip
from longtake.core.telemetry.heartbeat import beat

_BEAT_SECONDS = 30.0


class Broadcast:
    """Goes on air at once, from `position`. Every wait counts from that moment, so none drifts."""

    def __init__(self, position: float, stop: threading.Event) -> None:
        self._joined_at = position
        self._stop = stop
        self._monotonic_zero = time.monotonic() - position
        self._wall_zero = datetime.now(UTC) - timedelta(seconds=position)

    @classmethod
    def after(
        cls, last: Clip | None, on_air_since: datetime | None, stop: threading.Event
    ) -> "Broadcast":
        """Join the broadcast that `last` was part of, or else start one where that clip ends."""
        if not (last and last.wall_clock and on_air_since):
            return cls(last.end if last else 0, stop)
        ended = last.wall_clock + timedelta(seconds=last.end - last.start)
        since_then = (datetime.now(UTC) - ended).total_seconds() if ended >= on_air_since else 0
        return cls(last.end + max(0, since_then), stop)

    def heard(self, clips: Iterator[tuple[Clip, bytes]]) -> Iterator[tuple[Clip, bytes]]:
        """Leave out the clips that were over before this listener joined, and close the numbers.

        The last clip is always kept, since a gap shows only between two clips.
        """
        missed, first = 0, next(clips, None)
        while first and first[0].end <= self._joined_at and (following := next(clips, None)):
            missed, first = missed + 1, following
        for clip, video in chain([first] if first else [], clips):
            yield clip.model_copy(update={"number": clip.number - missed}), video

    def air(self, clip: Clip) -> Clip:
        """Wait for the clip's end, or for a stop, and return it with the time that it went out."""
        while (left := self._monotonic_zero + clip.end - time.monotonic()) > 0:
            beat()
            if self._stop.wait(min(left, _BEAT_SECONDS)):
                break
        wall_clock = self._wall_zero + timedelta(seconds=clip.start)
        return clip.model_copy(update={"wall_clock": wall_clock})
