"""The folders and files that systems and editors keep for themselves beside a user's videos."""

import os
import re
from fnmatch import translate
from pathlib import Path

_FOLDERS = (
    # Hidden ones: .Trash, .snapshot, .zfs, .@__thumb, .stversions, .AppleDouble and the like.
    ".*",
    # Synology, QNAP, Asustor, Buffalo, NetApp and Samba.
    "@eaDir",
    "@tmp",
    "@sharebin",
    "@sharesnap",
    "@Syno*",
    "@cloudstation",
    "[#@]recycle",
    "[#@~]snapshot",
    "@Recently-Snapshot",
    "@Transcode",
    "@__thumb",
    "@GMT-*",
    "Network Recycle Bin*",
    "Recycle Bin*",
    "trashbox",
    # Windows, Linux and macOS.
    "$RECYCLE.BIN",
    "RECYCLER",
    "System Volume Information",
    "FOUND.[0-9][0-9][0-9]",
    "FileHistory",
    "DfsrPrivate",
    "lost+found",
    "__MACOSX",
    "Network Trash Folder",
    "Temporary Items",
    "Backups.backupdb",
    "*.download",
    # Nextcloud, GoodSync, Plex and Jellyfin.
    "_gsdata_",
    "files_trashbin",
    "files_versions",
    "Plex Versions",
    "*.trickplay",
    # Premiere and After Effects.
    "Adobe * Previews",
    "Adobe * Preview Files",
    "Adobe * Auto-Save",
    "Adobe * Disk Cache*",
    "*.PRV",
    "Media Cache",
    "Media Cache Files",
    # Final Cut and iMovie.
    "Render Files",
    "Audio Render Files",
    "Transcoded Media",
    "Analysis Files",
    "Thumbnail Media",
    "iMovie Thumbnails*",
    "iMovie Cache*",
    "*.fcpcache",
    "__Trash",
    # Resolve, Lightroom and Blender.
    "CacheClip",
    "ProxyMedia",
    "OptimizedMedia",
    "*.lrdata",
    "BL_proxy",
)
_FOLDER = re.compile("|".join(map(translate, _FOLDERS)), re.IGNORECASE)
# These hold previews only inside the folder whose name is given first.
_NESTED = re.compile(
    r".*\.photoslibrary/(resources|private|scopes)|(m4root|xdroot)/sub", re.IGNORECASE
)
# What browsers and download managers add to a name until the file is whole.
_UNFINISHED = re.compile(r"\.(part|partial|crdownload|filepart|opdownload|!qb|!ut)$", re.IGNORECASE)
# A camera's small copy of each recording.
_PREVIEW_SUFFIXES = (".lrv", ".lrf")
_PROXY_FOLDERS = ("proxy", "proxies")
_ORIGINAL_SUFFIXES = (".mp4", ".MP4", ".mov", ".MOV", ".mxf", ".MXF")


def is_housekeeping(folder: Path) -> bool:
    """Say whether a folder holds previews, deleted files or snapshots."""
    nested = f"{folder.parent.name}/{folder.name}"
    return bool(_FOLDER.match(folder.name) or _NESTED.fullmatch(nested))


def is_companion(file: Path) -> bool:
    """Say whether a file is hidden, or is a camera's or an editor's small copy of one nearby."""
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


def is_unfinished(name: str) -> bool:
    return bool(_UNFINISHED.search(name))


def finished_name(path: str) -> str:
    return _UNFINISHED.sub("", path)
