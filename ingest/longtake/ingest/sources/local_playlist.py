"""Reads a finished HLS playlist on disk, and finds the files that it names in its folder.

FFmpeg parses the playlist but opens nothing itself: it is handed only the files listed here.
"""

import io
import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from longtake.core.errors import BadMedia
from longtake.core.text.stream_names import printable
from longtake.ingest.formats.packed_audio import ID3_MARK, PackedAudio

PLAYLIST_MARK = "#EXTM3U"
# Enough for weeks of two-second segments.
MOST_PLAYLIST_BYTES = 64_000_000
_VARIANT = re.compile(r"^#EXT-X-STREAM-INF:(?P<attributes>.*)\n+(?P<uri>[^#\n].*)$", re.MULTILINE)
_SEGMENT_LENGTH = re.compile(r"#EXTINF:\s*(\d{1,9}(?:\.\d*)?)")
_URI = re.compile(r'URI="([^"]*)"')
_SUBTITLES = re.compile(r"^#EXT-X-MEDIA:.*TYPE=SUBTITLES.*", re.MULTILINE)
_ENCRYPTED = re.compile(r"^#EXT-X-KEY:(?!.*METHOD=NONE)", re.MULTILINE)


@dataclass
class LocalPlaylist:
    """A playlist on disk, with the files that FFmpeg may read for it."""

    path: Path
    text: str
    """The playlist's text, with only the best variant left if it had several."""
    files: dict[str, Path] = field(default_factory=dict)
    """The existing files that the playlist names, in order, by path relative to the playlist."""
    missing: list[tuple[float, float]] = field(default_factory=list)
    """The start and end, in seconds, of each segment whose file is missing."""
    has_byte_ranges: bool = False

    def open(self) -> BinaryIO:
        return _PlaylistFile(_SUBTITLES.sub("", self.text).encode())

    def file_named(self, uri: str) -> Path | None:
        file = _resolve_inside(self.path, _relative_path(uri))
        return file if file and os.path.isfile(file) else None  # noqa: PTH113

    def open_part(self, uri: str, *_: object) -> BinaryIO:
        """Open a file that the playlist names. Any other reads as empty, so FFmpeg skips it."""
        if not (file := self.files.get(_relative_path(uri))):
            return io.BytesIO()
        if is_playlist(file):
            return _PlaylistFile(_read(file).encode())
        part = file.open("rb")
        # FFmpeg can read packed audio's ID3 timestamps, but applies each several packets early.
        if self.has_byte_ranges or not part.peek().startswith(ID3_MARK):
            return part
        with part:
            return io.BytesIO(PackedAudio().unpacked(part.read()))


class _PlaylistFile(io.BytesIO):
    # FFmpeg resolves what a playlist names against this, so the folder's name cannot confuse it.
    name = "longtake.m3u8"


def is_playlist(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(len(PLAYLIST_MARK)) == PLAYLIST_MARK
    except OSError:
        return False


def read_playlist(path: Path) -> LocalPlaylist:
    text = _read(path)
    if "#EXT-X-" not in text:
        raise _refusal(path, "is a playlist of separate files; name those, or their folder")
    if variants := list(_VARIANT.finditer(text)):
        best = max(variants, key=lambda variant: _preference(path, variant))
        only_best = _VARIANT.sub(lambda found: found[0] if found[0] == best[0] else "", text)
        playlist = LocalPlaylist(path, only_best)
        sound = re.findall(r"^#EXT-X-MEDIA:.*TYPE=AUDIO.*", text, re.MULTILINE)
        for uri in [best["uri"], *_URI.findall("\n".join(sound))]:
            if file := _add(playlist, _relative_path(uri)):
                _add_segments(playlist, _read(file), posixpath.dirname(_relative_path(uri)))
    else:
        playlist = LocalPlaylist(path, text)
        _add_segments(playlist, text, "")
    if all(map(is_playlist, playlist.files.values())):
        raise _refusal(path, "is a playlist whose segments are missing; copy its whole folder")
    return playlist


def named_in(path: Path) -> set[Path]:
    """Return every file that an HLS playlist names, whether or not it can be played."""
    text = _read(path)
    uris = [*_URI.findall(text), *re.findall(r"^[^#\n].*", text, re.MULTILINE)]
    return {path.parent / _relative_path(uri) for uri in uris} if "#EXT-X-" in text else set()


def _add_segments(playlist: LocalPlaylist, text: str, folder: str) -> None:
    if _ENCRYPTED.search(text):
        raise _refusal(playlist.path, "is a playlist of encrypted segments; get a plain copy")
    if "#EXT-X-ENDLIST" not in text:
        raise _refusal(
            playlist.path,
            "is a playlist that has not ended; let its recording finish, or add the line "
            "#EXT-X-ENDLIST",
        )
    playlist.has_byte_ranges |= "#EXT-X-BYTERANGE" in text
    time = length = 0.0
    for line in text.split("\n"):
        if stated := _SEGMENT_LENGTH.match(line):
            length = float(stated[1])
        elif line.startswith("#EXT-X-MAP:") and (header := _URI.search(line)):
            _add(playlist, _relative_path(header[1], folder))
        elif line and not line.startswith("#"):
            if not _add(playlist, _relative_path(line, folder)):
                playlist.missing.append((time, time + length))
            time += length


def _add(playlist: LocalPlaylist, relative: str) -> Path | None:
    if relative not in playlist.files:
        file = _resolve_inside(playlist.path, relative)
        if file is None:
            # The URL may hold a password, so the error does not quote it.
            raise _refusal(
                playlist.path,
                "is a playlist that names a URL or a file outside its folder; put its segments "
                "beside it, and list them by name",
            )
        if os.path.isfile(file) and os.path.getsize(file):  # noqa: PTH113, PTH202
            playlist.files[relative] = file
    return playlist.files.get(relative)


def _preference(playlist: Path, variant: re.Match[str]) -> tuple[bool, int]:
    """Rank a variant: by whether its own playlist is there, and then by its bandwidth."""
    file = _resolve_inside(playlist, _relative_path(variant["uri"]))
    bandwidth = re.search(r"(?<![-\w])BANDWIDTH=(\d{1,18})", variant["attributes"])
    return file is not None and is_playlist(file), int(bandwidth[1]) if bandwidth else 0


def _resolve_inside(playlist: Path, relative: str) -> Path | None:
    """Resolve a relative path and its links. Return None if it leaves the playlist's folder."""
    if ":/" in relative or "\0" in relative:
        return None
    folder = os.path.realpath(playlist.parent)
    file = Path(os.path.realpath(Path(folder, relative)))
    return file if file.is_relative_to(folder) else None


def _relative_path(uri: str, folder: str = "") -> str:
    return posixpath.normpath(posixpath.join(folder, unquote(uri.partition("?")[0])))


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MOST_PLAYLIST_BYTES + 1)
    except OSError as error:
        raise _refusal(path, f"cannot be read ({error.strerror}); check its permissions") from error
    if len(text) > MOST_PLAYLIST_BYTES:
        raise _refusal(path, f"is a playlist of over {MOST_PLAYLIST_BYTES // 10**6} MB; split it")
    return "\n".join(line.strip() for line in text.split("\n"))


def _refusal(path: Path, cause: str) -> BadMedia:
    return BadMedia(f"{printable(path)} {cause}")
