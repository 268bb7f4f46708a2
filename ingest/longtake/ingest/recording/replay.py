"""Stores a source that is cut the same way each time it is read, passing over what is stored."""

from collections.abc import Callable
from datetime import timedelta

from longtake.core.schema.streams import Clip, Stream
from longtake.ingest.live.runs import Runs
from longtake.ingest.network.connection import Link
from longtake.ingest.recording.store import ClipStore


class Replay:
    """One reading of a growing file or a finished playlist, from its start."""

    def __init__(self, stream: Stream, store: ClipStore, admit: Callable[[Clip], None]) -> None:
        self._stream = stream
        self._store = store
        self._admit = admit
        self._stored = store.count()
        self._number = 0
        self._reached = 0.0

    def store(self, runs: Runs, link: Link, has_broken_off: Callable[[], bool]) -> None:
        """The clips that a broken read ends with are left out, since a whole one cuts others."""
        stream, offset = self._stream, self._reached
        began = stream.created - timedelta(seconds=stream.source.duration or 0)
        if runs.find_start() is None:
            return
        for piece in runs.cut(stream.clip_seconds, 0, split=False):
            if has_broken_off():
                return
            start, end = (round(offset + each, 3) for each in (piece.clip.start, piece.clip.end))
            aired = began + timedelta(seconds=start) if stream.live else None
            place = {"number": self._number, "start": start, "end": end, "wall_clock": aired}
            if self._number >= self._stored:
                self._admit(clip := link.with_subtitles(piece.clip.model_copy(update=place)))
                if not self._store.add(clip, piece.video):
                    self._stored = last.number + 1 if (last := self._store.last()) else 0
            self._number, self._reached = self._number + 1, end
