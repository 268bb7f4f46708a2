"""Records a finished file into the archive, resuming after any clips that are already stored."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

from longtake.core.errors import BadMedia, InputError, Stopped
from longtake.core.media.fingerprints import content_key, content_of, sampled_part
from longtake.core.schema.clips import Clip, Ending
from longtake.core.schema.streams import Stream
from longtake.core.telemetry.heartbeat import beat
from longtake.core.text.stream_names import printable
from longtake.ingest.clips.cutter import ResumePoint, cut_clips, find_resume_point
from longtake.ingest.clips.feed import open_feed
from longtake.ingest.demux.file_reader import ReadOptions
from longtake.ingest.demux.inspection import inspect_file
from longtake.ingest.recording.store import ClipStore
from longtake.ingest.sources.container import MediaFile
from longtake.ingest.sources.contents import content_chunks, files_of, version_of
from longtake.ingest.sources.probing import fingerprint
from longtake.ingest.subtitles.external import external_subtitles

# A playlist with more files is checked less often, or the cost would grow with its length squared.
_FILES_PER_CLIP = 500
_BEAT_SECONDS = 30.0


class ChangeCheck:
    """Raises if a file is no longer the one that its stream began with.

    The file is hashed again only when its version stamp has changed.
    """

    def __init__(self, stream: Stream, path: MediaFile, check_stop: Callable[[], None]) -> None:
        self._stream = stream
        self._path = path
        self._check_stop = check_stop
        self._files = files_of(path)
        source = stream.source
        is_copy = isinstance(path, Path) and str(path) != source.path
        self._versions = set() if is_copy else set(source.versions)

    @contextmanager
    def around_reading(self) -> Iterator[None]:
        """Check the file before the block, and again on `BadMedia`, which a change may cause."""
        self.check()
        try:
            yield
        except BadMedia:
            self.check()
            raise

    def before_clip(self, number: int) -> None:
        if number % (1 + len(self._files) // _FILES_PER_CLIP) == 0:
            self.check()

    def check(self) -> None:
        source = self._stream.source
        if source.upload:  # Nothing writes to it.
            return
        version = version_of(self._files)
        if version in self._versions:
            return
        if not self._is_same(version):
            raise InputError(
                f"{printable(source.path)} has changed since the stream {self._stream.name} began; "
                "restore the file, or index it again"
            )
        if version:
            self._versions.add(version)

    def _is_same(self, version: str | None) -> bool:
        source = self._stream.source
        if fingerprint(self._path) != sampled_part(source.fingerprint):
            return False
        if source.content:
            content = content_of(content_chunks(self._files, self._check_stop))
            return content_key(content) == content_key(source.content)
        # With no hash to compare, only the first version that is seen can be trusted.
        return not (version and self._versions)


class RealTimePacer:
    """Delays a file's clips to play it as if live. Waits count from one start, to avoid drift."""

    def __init__(
        self, last: Clip | None, on_air_since: datetime | None, stop: threading.Event
    ) -> None:
        """Start at the end of clip `last`, plus the time since if it ended after `on_air_since`."""
        position, now = last.end if last else 0, datetime.now(UTC)
        if last and last.wall_clock and on_air_since:
            ended = last.wall_clock + timedelta(seconds=last.end - last.start)
            position += max(0, (now - ended).total_seconds()) if ended >= on_air_since else 0
        self._joined_at = position
        self._stop = stop
        self._monotonic_zero = time.monotonic() - position
        self._wall_zero = now - timedelta(seconds=position)

    def skip_missed(self, clips: Iterator[tuple[Clip, bytes]]) -> Iterator[tuple[Clip, bytes]]:
        """Drop the clips that ended before the point at which playback resumed; renumber the rest.

        The last clip is always kept, since a gap shows only between two clips.
        """
        missed, first = 0, next(clips, None)
        while first and first[0].end <= self._joined_at and (following := next(clips, None)):
            missed, first = missed + 1, following
        for clip, video in chain([first] if first else [], clips):
            yield clip.model_copy(update={"number": clip.number - missed}), video

    def wait_until_due(self, clip: Clip) -> Clip:
        """Wait for playback to reach a clip's end, or a stop. Return it with `wall_clock` set."""
        while (left := self._monotonic_zero + clip.end - time.monotonic()) > 0:
            beat()
            if self._stop.wait(min(left, _BEAT_SECONDS)):
                break
        wall_clock = self._wall_zero + timedelta(seconds=clip.start)
        return clip.model_copy(update={"wall_clock": wall_clock})


def record_file(
    stream: Stream,
    path: MediaFile,
    store: ClipStore,
    *,
    stop: threading.Event,
    admit: Callable[[Clip], None],
    on_air_since: datetime | None = None,
) -> None:
    """Cut a file into clips, store those not yet stored, and then mark the recording as ended.

    `admit` is called just before each new clip is stored, and may block or raise. If the file is
    played as live, and its last stored clip ended after `on_air_since`, the time since then is
    skipped and leaves a gap. Raises `Stopped` soon after `stop` is set.
    """

    def check_stop() -> None:
        beat()
        if stop.is_set():
            raise Stopped(f"recording of {stream.name} was stopped")

    if store.ending() is not None:
        return
    check_stop()
    pacer = None
    options = ReadOptions(path, stream.source.audio_track, stream.source.programme, check_stop)
    changes = ChangeCheck(stream, path, check_stop)
    while store.ending() is None:
        check_stop()
        with changes.around_reading():
            info = inspect_file(options)
            with_subtitles = external_subtitles(stream.source, path, info)
            place = ResumePoint()
            if last := store.last():
                with open_feed(options, info) as feed:
                    place = find_resume_point(feed, last)
            if stream.live and pacer is None:
                pacer = RealTimePacer(last, on_air_since, stop)
            with open_feed(options, info) as feed:
                bare = cut_clips(feed, stream.clip_seconds, place)
                cuts = ((with_subtitles(clip), video) for clip, video in bare)
                for cut, video in pacer.skip_missed(cuts) if pacer else cuts:
                    clip = pacer.wait_until_due(cut) if pacer else cut
                    check_stop()
                    admit(clip)
                    changes.before_clip(clip.number)
                    if not (store.add(clip, video) or _ends_alike(clip, store.last())):
                        break
                else:
                    changes.check()
                    store.finish(Ending(clips=store.count(), problem=feed.damage.describe()))


def _ends_alike(ours: Clip, stored: Clip | None) -> bool:
    """Say whether another recorder's clip has our clip's number and end, so that we can go on."""
    return stored is not None and (stored.number, stored.end) == (ours.number, ours.end)
