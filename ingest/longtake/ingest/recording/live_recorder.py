"""Records a live URL, a pipe, a growing file or a web playlist, reconnecting after each outage."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

from longtake.core.errors import BadMedia, LongtakeError, Stopped, Unavailable
from longtake.core.retry import Backoff
from longtake.core.schema.clips import Ending
from longtake.core.schema.streams import Stream
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.logs import log
from longtake.ingest.live import local
from longtake.ingest.live.connector import Connector
from longtake.ingest.live.reader_thread import ReaderThread, ReceivedPacket
from longtake.ingest.live.runs import RunClip, RunCutter
from longtake.ingest.network.connection import EndOfStream, SourceConnection
from longtake.ingest.recording.splicer import SHORTEST_GAP_SECONDS, Splicer
from longtake.ingest.recording.store import ClipStore, RecordOptions, add_retrying

# Footage is missed between reconnects, so the delays stay short until an outage is this long.
LASTING_SECONDS = 600.0
RECONNECT = Backoff(first=0.25, longest=2)
RECONNECT_LATER = Backoff(first=0.25, longest=15)
# Listening for UDP again puts no load on a server.
LISTEN_AGAIN = Backoff(0.25, 0.25)


class RereadWriter:
    """Stores a growing file or a finished playlist, which is reread from its start on a resume.

    Each reading cuts the same clips, so those that are already stored are skipped.
    """

    def __init__(self, stream: Stream, store: ClipStore, options: RecordOptions) -> None:
        self._stream = stream
        self._store = store
        self._options = options
        self._stored = store.count()
        self._number = 0
        self._reached = 0.0

    def store(
        self, runs: RunCutter, connection: SourceConnection, has_broken_off: Callable[[], bool]
    ) -> None:
        """Store the clips not yet stored. Once a read breaks, drop the rest: they may be short."""
        stream, offset = self._stream, self._reached
        began = stream.created - timedelta(seconds=stream.source.duration or 0)
        if runs.find_start() is None:
            return
        for run_clip in runs.cut(stream.clip_seconds, 0, split=False):
            if has_broken_off():
                return
            clip = run_clip.clip
            start, end = round(offset + clip.start, 3), round(offset + clip.end, 3)
            aired = began + timedelta(seconds=start) if stream.live else None
            place = {"number": self._number, "start": start, "end": end, "wall_clock": aired}
            if self._number >= self._stored:
                clip = connection.with_subtitles(clip.model_copy(update=place))
                self._options.admit(clip)
                if not add_retrying(self._store, self._options, clip, run_clip.video):
                    self._stored = last.number + 1 if (last := self._store.last()) else 0
            self._number, self._reached = self._number + 1, end


class LiveRecorder:
    """Records one live stream, until its source ends or a stop raises `Stopped`."""

    def __init__(self, stream: Stream, store: ClipStore, options: RecordOptions) -> None:
        self._stream = stream
        self._source = stream.source
        self._store = store
        self._options = options
        self._connector = Connector(stream.source, options.stall_seconds)
        self._lost_at: float | None = None
        self._has_reported = False
        self._problem: str | None = None

    def record(self) -> None:
        stop = self._options.stop
        splicer = Splicer(self._store, self._options, may_repeat=self._source.kind == "feed")
        while not stop.is_set():
            with closing(ReaderThread(self._connector, splicer.aired_until, stop)) as reader:
                failure = self._read(reader, splicer)
            if isinstance(failure, EndOfStream) and not self._is_endless():
                self._finish(failure)
                return
            if isinstance(failure, Stopped):
                break
            if failure:
                if not self._is_retryable(failure):
                    raise failure
                self._report(failure)
                self._pause()
        raise Stopped(f"recording of {self._stream.name} was stopped")

    def _read(self, reader: ReaderThread, splicer: Splicer) -> Exception | None:
        """Record one connection, and return the error that ended it. Archive errors are raised."""
        on_silence = self._report if self._source.address is None else None
        can_reread = self._source.kind in ("growing", "playlist")
        rereader = RereadWriter(self._stream, self._store, self._options) if can_reread else None
        first = None
        while not reader.has_broken_off and (connection := reader.next_connection()):
            first = first or connection
            arrivals = map(self._note_received, reader.arrivals(connection, on_silence))
            runs = RunCutter(connection, arrivals, self._source.path)
            try:
                if rereader:
                    rereader.store(runs, connection, lambda: reader.has_broken_off)
                    self._problem = connection.problem() or self._problem or runs.damage.describe()
                else:
                    self._splice(runs, connection, splicer)
            except BadMedia as error:
                return reader.failure or error
        if reader.failure or first is None:
            return reader.failure
        if first.has_ended():
            return EndOfStream(f"{self._source.path} has ended")
        # A playlist ends a connection at each discontinuity or gap, which is no error.
        closed = Unavailable(f"{self._source.path} closed the connection; check its publisher")
        return None if first.aired else closed

    def _splice(self, runs: RunCutter, connection: SourceConnection, splicer: Splicer) -> None:
        opening = stamp = runs.find_start()
        if connection.aired and stamp is not None and not connection.is_new:
            overlap = -splicer.gap_before(connection.aired, stamp, connection)
            # An overlap of more than a few segments means that the playlist's clock was changed.
            if overlap <= 3 * connection.slack:
                stamp = runs.find_start(stamp + overlap - SHORTEST_GAP_SECONDS / 2)
        while opening is not None and stamp is not None:
            aired = connection.aired and connection.aired + stamp - opening
            before: RunClip | None = None
            for cut in runs.cut(self._stream.clip_seconds, aired, split=True):
                run_clip = replace(cut, clip=connection.with_subtitles(cut.clip))
                splicer.add(run_clip, connection, before)
                before = run_clip
            stamp = runs.find_start()
        if not self._options.stop.is_set():
            splicer.flush()

    def _finish(self, end: EndOfStream) -> None:
        if not (count := self._store.count()):
            raise BadMedia(f"{end}, and no footage came; check what feeds it")
        self._options.report(None)
        ending = Ending(clips=count, problem=self._problem)
        if self._source.kind == "growing" and (last := self._store.last()):
            ending = local.ending_of(self._source, ending, last.end)
        self._store.finish(ending)

    def _is_endless(self) -> bool:
        address = self._source.address
        return bool(address and address.endless) and not self._connector.is_file

    def _is_retryable(self, failure: Exception) -> bool:
        kind = self._source.kind
        return kind == "feed" or (kind == "playlist" and isinstance(failure, Unavailable))

    def _note_received(self, arrival: ReceivedPacket) -> ReceivedPacket:
        if arrival.is_main and (self._lost_at is not None or not self._has_reported):
            if self._lost_at is not None:
                log.info("source_back")
            self._lost_at, self._has_reported = None, True
            self._options.report(None)
        return arrival

    def _report(self, failure: Exception) -> None:
        # A library's message may hold the URL.
        unexpected = f"{self._source.path} cannot be read ({type(failure).__name__})"
        cause = str(failure) if isinstance(failure, LongtakeError) else unexpected
        if self._lost_at is None:
            self._lost_at = time.monotonic()
            log.warning("source_lost", cause=cause)
        self._options.report(cause)

    def _pause(self) -> None:
        beat()
        lost_for = time.monotonic() - (self._lost_at or 0)
        backoff = RECONNECT_LATER if lost_for > LASTING_SECONDS else RECONNECT
        is_udp = self._source.path.startswith("udp:")
        self._options.stop.wait((LISTEN_AGAIN if is_udp else backoff).after_seconds(lost_for))
