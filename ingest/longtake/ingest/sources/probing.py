"""Finds a source's file, checks that it holds video or audio, and fingerprints it."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av

from longtake.core.errors import InputError
from longtake.core.media.fingerprints import SAMPLES, fingerprint_of
from longtake.core.schema.base import Note
from longtake.core.schema.streams import Sidecar, Source
from longtake.core.storage import buckets
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import DAMAGED
from longtake.core.storage.uploads import stored_upload
from longtake.core.subtitles.sidecars import find_sidecar
from longtake.core.text.languages import tagged_language
from longtake.core.text.stream_names import printable
from longtake.ingest.sources import tracks
from longtake.ingest.sources.container import (
    MediaFile,
    ProbeDepth,
    open_container,
    playlist_at,
    reading_file,
)
from longtake.ingest.sources.video_info import check_audio, first_frames


def locate(source: Source, archive: Archive) -> MediaFile:
    """Return the file or stored object that holds a source's bytes."""
    if not source.path:
        raise InputError(DAMAGED)
    if source.upload:
        return stored_upload(archive, source.upload, source.path)
    return _media_file(source.path)


def probe(
    place: str | os.PathLike[str] | buckets.StoredFile,
    track: int | None = None,
    programme: int | None = None,
) -> Source:
    """Describe a media file, or raise an `InputError` that says what is wrong with it.

    `track` and `programme` choose an audio track and a programme. The fingerprint hashes samples.
    """
    file = place if isinstance(place, buckets.StoredFile) else _media_file(os.fspath(place))
    with open_container(file, programme=programme) as container:
        if video := tracks.choose_video_track(container, file):
            next(first_frames(video, file))
        else:
            check_audio(container, file, track)
    with open_container(file, ProbeDepth.BOTH_ENDS, programme) as container:
        duration = container.duration
        if track and not tracks.choose_audio_track(container, track):
            raise tracks.no_such_track(file, track, len(tracks.audio_tracks(container)))
    if str(file).encode(errors="replace").decode() != str(file):
        raise InputError(f"{printable(file)} has a name that is not UTF-8; rename it")
    return Source(
        path=str(file),
        fingerprint=fingerprint(file),
        duration=duration / av.time_base if duration and duration > 0 else None,
        audio_track=track,
        programme=programme,
    )


def sidecar_of(
    source: Source,
    *,
    needed: bool,
    permit: Callable[[str], object] = str,
    on_note: Callable[[Note], None] = lambda _: None,
) -> Sidecar | None:
    """Find and check the subtitle file beside a file that has been probed."""
    file = _media_file(source.path)
    spoken = partial(audio_language, file, source.audio_track, source.programme)
    found = find_sidecar(file, spoken, needed=needed, permit=permit, on_note=on_note)
    return found.record if found else None


def audio_language(file: MediaFile, track: int | None, programme: int | None = None) -> str | None:
    with open_container(file, programme=programme) as container:
        audio = tracks.choose_audio_track(container, track)
        return tagged_language(audio.language) if audio else None


def fingerprint(path: MediaFile) -> str:
    if not (playlist := playlist_at(path)):
        return _file_fingerprint(path)
    # Two recordings can have the very same playlist.
    parts = list(playlist.files.values())
    sample = [path, *parts[:: 1 + len(parts) // SAMPLES], parts[-1]]
    digest = hashlib.sha256(" ".join(map(_file_fingerprint, sample)).encode())
    return f"{len(parts)}-{digest.hexdigest()[:32]}"


def _file_fingerprint(path: MediaFile) -> str:
    with reading_file(path) as file:
        return fingerprint_of(file)


def _media_file(name: str) -> MediaFile:
    if name.startswith(buckets.SCHEME):
        bucket, key = buckets.split_url(name)
        if not key or key.endswith("/"):
            raise InputError(f"{name} is a folder; name the video files in it")
        return buckets.StoredFile(buckets.open_bucket(bucket), key, name)
    return Path(name).absolute()
