"""Reads the bytes of a pipe, or of a file that is still being written."""

import hashlib
import os
import select
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from longtake.core.errors import InputError, Unavailable
from longtake.core.media.damage import DamageReport
from longtake.core.media.fingerprints import content_of
from longtake.core.schema.clips import Ending
from longtake.core.schema.streams import Source
from longtake.core.telemetry.heartbeat import beat
from longtake.core.text.stream_names import printable, read_failure
from longtake.ingest.sources.container import open_container, open_file, reading_file
from longtake.ingest.sources.contents import content_chunks
from longtake.ingest.sources.tracks import choose_audio_track, choose_video_track
from longtake.ingest.sources.truncation import TruncationCheck

# A file that changed within this many seconds is watched, to see whether it grows.
WATCH_SECONDS = 2.0
# Added to the fingerprint of a file that has grown again after its stream ended.
REGROWN_SUFFIX = "+"
_CHUNK_BYTES = 256 * 1024
_POLL_SECONDS = 0.1
# The fingerprint's sample lies past the header, which a recorder rewrites when it finishes.
_SAMPLE_START, _SAMPLE_BYTES = 8192, 8192


def is_growing(path: Path) -> bool:
    try:
        before = path.stat()
        deadline = time.monotonic() + WATCH_SECONDS - abs(time.time() - before.st_mtime)
        while time.monotonic() < deadline and path.stat().st_size == before.st_size:
            time.sleep(_POLL_SECONDS)
        return path.stat().st_size > before.st_size
    except OSError as error:
        raise read_failure(path, error) from error


def growing_fingerprint(path: Path) -> str | None:
    """Hash a growing file's path and a sample of its bytes. Return None while it is too short."""
    with open_file(path) as file:
        file.seek(_SAMPLE_START)
        sample = file.read(_SAMPLE_BYTES)
    digest = hashlib.sha256(os.fsencode(path) + sample).hexdigest()
    return f"growing-{digest[:32]}" if len(sample) == _SAMPLE_BYTES else None


def growing_file(
    path: Path, fingerprint: str, closed: threading.Event, patience: float
) -> Iterator[bytes]:
    """Yield a file's bytes as they are written, until it has not grown for `patience` seconds."""
    if growing_fingerprint(path) != fingerprint.rstrip(REGROWN_SUFFIX):
        raise InputError(f"{printable(path)} has been replaced; index it as a new stream")
    with reading_file(path) as file:
        grew_at = time.monotonic()
        while not closed.is_set():
            if chunk := file.read(_CHUNK_BYTES):
                yield chunk
                grew_at = time.monotonic()
            elif time.monotonic() - grew_at > patience:
                return
            else:
                closed.wait(_POLL_SECONDS)


def ending_of(source: Source, ending: Ending, recorded_until: float) -> Ending:
    """Return `ending` with the hash of a growing file that has stopped, and any truncation."""
    path, reached = Path(source.path), round(recorded_until * 1000)
    with (
        suppress(InputError, Unavailable),  # It has been moved, or deleted.
        open_container(path, programme=source.programme) as container,
    ):
        video = choose_video_track(container, path)
        track = video or choose_audio_track(container, source.audio_track)
        problems = [ending.problem]
        if track and (end := TruncationCheck(path, track, beat)).is_cut_short(reached):
            (damage := DamageReport()).note_cut_short(reached, end.whole_length)
            problems += [damage.describe()] * ("cut short" not in (ending.problem or ""))
        problem = "; ".join(filter(None, problems)) or None
        content = content_of(content_chunks([path], beat))
        return ending.model_copy(update={"content": content, "problem": problem})
    return ending


def pipe(path: Path, closed: threading.Event) -> Iterator[bytes]:
    """Yield a named pipe's bytes until its writer closes it, or the pipe is deleted."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return
    except OSError as error:
        raise read_failure(path, error) from error
    with os.fdopen(descriptor, "rb", buffering=0) as file:
        has_begun = False
        while not closed.is_set():
            waiting = select.poll()
            waiting.register(file, select.POLLIN)
            waiting.poll(_POLL_SECONDS * 1000)
            if chunk := file.read(_CHUNK_BYTES):
                has_begun = True
                yield chunk
            elif chunk is not None:  # Nobody has it open for writing: not yet, or not any more.
                if has_begun or not path.exists():
                    return
                closed.wait(_POLL_SECONDS)
