"""Lists the media files in a folder, skipping the previews, caches and bins of other programs."""

import mimetypes
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import translate
from pathlib import Path

from longtake.core.errors import InputError, Unavailable
from longtake.core.text.stream_names import printable
from longtake.ingest.sources.local_playlist import is_playlist, named_in
from longtake.ingest.sources.probing import probe

_HOUSEKEEPING_PATTERNS = (
    # Hidden ones: .Trash, .snapshot, .zfs, .@__thumb, .stversions, .AppleDouble and the like.
    ".*",
    # Synology, QNAP, Asustor, Buffalo, NetApp and Samba.
    *("@eaDir", "@tmp", "@sharebin", "@sharesnap", "@Syno*", "@cloudstation", "[#@]recycle"),
    *("[#@~]snapshot", "@Recently-Snapshot", "@Transcode", "@__thumb", "@GMT-*"),
    *("Network Recycle Bin*", "Recycle Bin*", "trashbox"),
    # Windows, Linux and macOS.
    *("$RECYCLE.BIN", "RECYCLER", "System Volume Information", "FOUND.[0-9][0-9][0-9]"),
    *("FileHistory", "DfsrPrivate", "lost+found", "__MACOSX", "Network Trash Folder"),
    *("Temporary Items", "Backups.backupdb", "*.download"),
    # Nextcloud, GoodSync, Plex and Jellyfin.
    *("_gsdata_", "files_trashbin", "files_versions", "Plex Versions", "*.trickplay"),
    # Premiere and After Effects.
    *("Adobe * Previews", "Adobe * Preview Files", "Adobe * Auto-Save", "Adobe * Disk Cache*"),
    *("*.PRV", "Media Cache", "Media Cache Files"),
    # Final Cut and iMovie.
    *("Render Files", "Audio Render Files", "Transcoded Media", "Analysis Files"),
    *("Thumbnail Media", "iMovie Thumbnails*", "iMovie Cache*", "*.fcpcache", "__Trash"),
    # Resolve, Lightroom and Blender.
    *("CacheClip", "ProxyMedia", "OptimizedMedia", "*.lrdata", "BL_proxy"),
)
_HOUSEKEEPING = re.compile("|".join(map(translate, _HOUSEKEEPING_PATTERNS)), re.IGNORECASE)
# Matches `parent/name` for folders that hold previews only when inside that parent.
_NESTED = re.compile(
    r".*\.photoslibrary/(resources|private|scopes)|(m4root|xdroot)/sub", re.IGNORECASE
)
# What browsers and download managers add to a name until the file is whole.
_UNFINISHED = re.compile(r"\.(part|partial|crdownload|filepart|opdownload|!qb|!ut)$", re.IGNORECASE)
# A camera's small copy of each recording.
_PREVIEW_SUFFIXES = (".lrv", ".lrf")
_PROXY_FOLDERS = ("proxy", "proxies")
_ORIGINAL_SUFFIXES = (".mp4", ".MP4", ".mov", ".MOV", ".mxf", ".MXF")
# Media that not every system's table of types knows.
_MEDIA_SUFFIXES = {".flac", ".flv", ".m2ts", ".m3u8", ".m4a", ".mkv", ".mts", ".mxf", ".ts", ".wmv"}


def is_housekeeping(folder: Path) -> bool:
    """Say whether a folder holds previews, deleted files or snapshots."""
    nested = f"{folder.parent.name}/{folder.name}"
    return bool(_HOUSEKEEPING.match(folder.name) or _NESTED.fullmatch(nested))


def is_companion(file: Path) -> bool:
    """Say whether a file is hidden, or is a camera's or editor's preview of a video nearby."""
    if file.name.startswith("."):
        return True
    if file.suffix.lower() in _PREVIEW_SUFFIXES:
        # GoPro's GL010042.LRV is a preview of GX010042.MP4 or GH010042.MP4.
        stems = [file.stem, *(re.sub("^GL", start, file.stem) for start in ("GX", "GH"))]
        return _has_video(file.parent, stems)
    is_proxy = file.parent.name.lower() in _PROXY_FOLDERS
    return is_proxy and _has_video(file.parent.parent, [re.sub("(?i)_proxy$", "", file.stem)])


def _has_video(folder: Path, stems: list[str]) -> bool:
    names = (stem + suffix for stem in stems for suffix in _ORIGINAL_SUFFIXES)
    return any(os.path.lexists(folder / name) for name in names)


def finished_name(path: str) -> str:
    return _UNFINISHED.sub("", path)


def media_in(
    folder: Path,
    warn: Callable[[str], None],
    *,
    archive: Path,
    check: Callable[[Path], object] = probe,
) -> list[Path]:
    """Return a folder's indexable files, at any depth, listing HLS playlists but not segments.

    A refused file gets a warning only if it is named like media, since folders hold other files.
    """
    files = list(_files_in(folder, warn, archive.resolve()))
    parts: set[Path] = set()
    for playlist in filter(is_playlist, files):
        with suppress(InputError):  # `check` warns of a bad playlist below.
            parts |= named_in(playlist) - {playlist}
    found = []
    for file in (file for file in files if file not in parts):
        if _UNFINISHED.search(file.name):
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
    """Yield a folder's files, but not hidden ones, previews, bins, the archive or folder links."""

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
