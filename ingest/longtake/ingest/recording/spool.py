"""Buffers a live stream's clips on local disk, so that recording survives an archive outage."""

import shutil
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longtake.core.errors import InputError, Stopped, Unavailable
from longtake.core.parallel import start_thread
from longtake.core.retry import Retry
from longtake.core.schema.clips import Clip, Ending
from longtake.core.storage.recording import Recording
from longtake.core.telemetry import metrics
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.logs import log
from longtake.ingest.recording.store import ARCHIVE_BACKOFF

_BEAT_SECONDS = 1.0
_SUFFIX = ".clip"


class SpoolSpace:
    """The spool's folder, with a limit on the bytes that all streams together keep in it."""

    def __init__(self, folder: Path, limit: int) -> None:
        self.folder = folder
        self.limit = limit
        self._sizes = {path: path.stat().st_size for path in folder.glob(f"*/*{_SUFFIX}")}
        self._lock = threading.Lock()
        metrics.spool_limit_bytes.set(limit)
        metrics.spool_bytes.set_function(self.used)

    def used(self) -> int:
        return sum(self._sizes.copy().values())

    def streams(self) -> list[str]:
        return [entry.name for entry in self.folder.iterdir() if entry.is_dir()]

    def clips_of(self, stream: str) -> list[Path]:
        return sorted(path for path in self._sizes.copy() if path.parent.name == stream)

    def write(self, stream: str, clip: Clip, video: bytes) -> Path:
        path = self.folder / stream / f"{clip.number:012d}{_SUFFIX}"
        content = clip.model_dump_json().encode() + b"\n" + video
        with self._lock:
            if self.used() + len(content) > self.limit:
                raise Unavailable(
                    "the spool is full; restore the archive, or raise spool_gigabytes"
                )
            try:
                path.parent.mkdir(exist_ok=True)
                # Renamed, so that a killed worker leaves no half of a clip.
                path.with_suffix(".part").write_bytes(content)
                path.with_suffix(".part").replace(path)
            except OSError as error:
                raise Unavailable(
                    f"cannot spool to {self.folder} ({error.strerror}); check its free space"
                ) from error
            self._sizes[path] = len(content)
        return path

    def delete(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self._sizes.pop(path, None)

    def forget(self, stream: str) -> None:
        for path in self.clips_of(stream):
            self.delete(path)
        shutil.rmtree(self.folder / stream, ignore_errors=True)


class Spool:
    """A `ClipStore` that writes to disk first, so that `add` never waits for the archive.

    `last` and `count` do wait. The spool starts with any clips that a killed worker left on disk.
    """

    def __init__(
        self, space: SpoolSpace, stream: str, recording: Recording, abandon: threading.Event
    ) -> None:
        self.outage: str | None = None
        self._space = space
        self._stream = stream
        self._recording = recording
        self._abandon = abandon
        self._changed = threading.Condition()
        self._waiting = deque(space.clips_of(stream))
        self._overtaken = False
        self._fault: Exception | None = None
        self._closed = False

    @contextmanager
    def draining(self) -> Iterator["Spool"]:
        """Send clips to the archive in a thread. On exit, wait until they are sent or abandoned."""
        sender = start_thread("spool", self._drain)
        try:
            yield self
        finally:
            with self._changed:
                self._closed = True
                self._changed.notify_all()
            while sender.is_alive():
                beat()
                sender.join(_BEAT_SECONDS)

    def add(self, clip: Clip, video: bytes) -> bool:
        with self._changed:
            if self._overtaken or self._fault:
                return False
            self._waiting.append(self._space.write(self._stream, clip, video))
            self._changed.notify_all()
        return True

    def last(self) -> Clip | None:
        self._flush()
        self._overtaken = False
        return self._recording.last()

    def count(self) -> int:
        self._flush()
        return self._recording.count()

    def finish(self, ending: Ending) -> None:
        if not self._overtaken:
            self._recording.finish(ending)

    def ending(self) -> Ending | None:
        return self._recording.ending()

    def _flush(self) -> None:
        with self._changed:
            while self._waiting and not self._fault:
                beat()
                if self._abandon.is_set():
                    raise Stopped("the spool was abandoned")
                self._changed.wait(_BEAT_SECONDS)
        if self._fault:
            raise self._fault

    def _drain(self) -> None:
        retry = Retry(ARCHIVE_BACKOFF)
        while path := self._next():
            try:
                follows = self._send(path)
            except (Unavailable, InputError) as error:
                if self.outage is None:
                    log.warning("stage_waiting", stage="ingest", cause=str(error))
                self.outage = str(error)
                self._abandon.wait(retry.record_failure(error))
                continue
            except Exception as error:  # noqa: BLE001  `last` and `count` raise it.
                self._fault = error
                return
            if self.outage:
                log.info("stage_resumed", stage="ingest")
                self.outage = None
                retry.reset()
            with self._changed:
                self._overtaken = not follows
                for _ in range(1 if follows else len(self._waiting)):
                    self._space.delete(self._waiting.popleft())
                self._changed.notify_all()

    def _next(self) -> Path | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            return self._waiting[0] if self._waiting and not self._abandon.is_set() else None

    def _send(self, path: Path) -> bool:
        """Archive a spooled clip. Return False if it is damaged or conflicts with stored clips."""
        manifest, _, video = path.read_bytes().partition(b"\n")
        try:
            clip = Clip.model_validate_json(manifest)
        except ValueError:
            log.warning("damaged_record_set_aside", key=path.name)
            return False
        before = self._recording.clip(clip.number - 1) if clip.number else None
        if clip.number and not (before and before.end <= clip.start):
            return False
        if self._recording.add(clip, video):
            return True
        stored = self._recording.clip(clip.number)
        return stored is not None and stored.end == clip.end
