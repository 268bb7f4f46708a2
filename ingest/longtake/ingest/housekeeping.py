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
    "Recycle Bin",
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
    # Nextcloud, Plex and Jellyfin.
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


def is_housekeeping(folder: Path) -> bool:
    """Say whether a folder holds previews, deleted files or snapshots."""
    nested = f"{folder.parent.name}/{folder.name}"
    return bool(_FOLDER.match(folder.name) or _NESTED.fullmatch(nested))


def is_companion(file: Path) -> bool:
    """Say whether a file is hidden, or is a camera's preview of one beside it."""
    if file.suffix.lower() not in _PREVIEW_SUFFIXES:
        return file.name.startswith(".")
    # GoPro's GL010042.LRV is a preview of GX010042.MP4 or GH010042.MP4.
    stems = {file.stem, *(re.sub("^GL", start, file.stem) for start in ("GX", "GH"))}
    names = (stem + suffix for stem in stems for suffix in (".MP4", ".mp4", ".MOV", ".mov"))
    return file.name.startswith(".") or any(os.path.lexists(file.with_name(n)) for n in names)


def is_unfinished(name: str) -> bool:
    return bool(_UNFINISHED.search(name))


def finished_name(path: str) -> str:
    return _UNFINISHED.sub("", path)
