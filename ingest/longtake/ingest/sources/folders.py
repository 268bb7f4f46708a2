"""Find the media in a folder."""

import mimetypes
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from longtake.core.errors import InputError, Unavailable
from longtake.core.text.stream_names import printable
from longtake.ingest.sources.housekeeping import is_companion, is_housekeeping, is_unfinished
from longtake.ingest.sources.local_playlist import is_playlist, named_in
from longtake.ingest.sources.probing import probe

# Media that not every system's table of types knows.
_MEDIA_SUFFIXES = {".flac", ".flv", ".m2ts", ".m3u8", ".m4a", ".mkv", ".mts", ".mxf", ".ts", ".wmv"}


def media_in(
    folder: Path,
    warn: Callable[[str], None],
    *,
    archive: Path,
    check: Callable[[Path], object] = probe,
) -> list[Path]:
    """Return what can be indexed, at any depth. An HLS playlist stands for its segments.

    A refused file gets a warning if its name promised media: notes and stills lie in any folder.
    """
    files = list(_files_in(folder, warn, archive.resolve()))
    parts: set[Path] = set()
    for playlist in filter(is_playlist, files):
        with suppress(InputError):  # Its check gives the warning.
            parts |= named_in(playlist) - {playlist}
    found = []
    for file in (each for each in files if each not in parts):
        if is_unfinished(file.name):
            if _is_named_as_media(file.with_suffix("")):
                warn(f"left out: {printable(file)} is an unfinished download")
            continue
        try:
            check(file)
            found.append(file)
        except (InputError, Unavailable) as error:
            if _is_named_as_media(file):
                warn(f"left out: {error}")
    if not found:
        raise InputError(
            f"{printable(folder)} holds no video or sound that can be read; check the path"
        )
    return found


def _files_in(folder: Path, warn: Callable[[str], None], archive: Path) -> Iterator[Path]:
    """Pass over housekeeping, the library's own clips, and links to folders, which may loop."""

    def unreadable(error: OSError) -> None:
        name = printable(error.filename)
        warn(f"left out: {name} cannot be read ({error.strerror}); check its permissions")

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        shown = (name for name in folders if not is_housekeeping(Path(parent, name)))
        folders[:] = sorted(name for name in shown if Path(parent, name).resolve() != archive)
        files = (Path(parent, name) for name in sorted(names))
        yield from (file for file in files if not is_companion(file))


def _is_named_as_media(file: Path) -> bool:
    kind = mimetypes.guess_type(f"file{file.suffix}")[0] or ""
    return kind.startswith(("video/", "audio/")) or file.suffix.lower() in _MEDIA_SUFFIXES
