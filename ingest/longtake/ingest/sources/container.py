"""Opens a file and selects its programme. FFmpeg gets the bytes, and may open nothing itself."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import av
from av.container import Container, InputContainer
from av.format import Flags

from longtake.core.errors import BadMedia, InputError
from longtake.core.storage.buckets import StoredFile
from longtake.core.text.stream_names import printable, read_failure
from longtake.core.text.urls import without_password
from longtake.ingest.formats.mpegts import MpegTsTables
from longtake.ingest.sources.local_playlist import LocalPlaylist, is_playlist, read_playlist
from longtake.ingest.sources.tracks import STILL_FORMATS, select_programme

# Only demuxers that read the bytes they are given: no playlists, and none that draws text. Raw
# H.261 and H.263 are left out, since FFmpeg finds them in any binary file.
_VIDEO_FORMATS = (
    "apng,asf,av1,avi,dhav,dirac,dnxhd,dv,flv,gif,gxf,h264,hevc,ivf,live_flv,m4v,"
    "matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,nut,obu,ogg,rm,vc1,vvc,wtv,yuv4mpegpipe"
)
_SOUND_FORMATS = "aac,ac3,aiff,amr,ape,au,caf,dts,eac3,flac,loas,mp3,w64,wav,wv"
SELF_CONTAINED = {
    "format_whitelist": ",".join([_VIDEO_FORMATS, _SOUND_FORMATS, *sorted(STILL_FORMATS)]),
    "protocol_whitelist": "none",
}
_PLAYLIST_OPTIONS = {
    "format_whitelist": "hls,mpegts,mov,aac,ac3,eac3,mp3,webvtt",
    # `LocalPlaylist` decides what is opened, by its folder and not by its extension.
    "allowed_extensions": "ALL",
    "allowed_segment_extensions": "ALL",
    "extension_picky": "0",
    "seg_format_options": "merge_pmt_versions=1",
}
_PLAYLIST_MARKS = (b"#extm3u", b"ffconcat", b"<mpd", b"[playlist]")
# Enough to get past an XML declaration and a comment.
_HEAD_BYTES = 1024
_CHUNK_BYTES = 65_536
MediaFile = Path | StoredFile
RawPacket: TypeAlias = "av.Packet[Any]"
"""A packet as PyAV demuxes it."""


class ProbeDepth(Enum):
    """How much of an MPEG-TS file FFmpeg reads in order to list its tracks."""

    START = auto()
    BOTH_ENDS = auto()
    """Both ends. This finds the duration and late tracks, but may mix up the two ends' codecs."""
    RENUMBERED = auto()
    """The start only. A track that later replaces another is read as that same track."""


def playlist_at(path: MediaFile) -> LocalPlaylist | None:
    return read_playlist(path) if isinstance(path, Path) and is_playlist(path) else None


@contextmanager
def open_file(path: MediaFile) -> Iterator[BinaryIO]:
    """Open a regular file or a stored object. A missing or empty one raises `InputError`."""
    name = printable(path)
    try:
        file = _open_regular(path) if isinstance(path, Path) else path.open()
    except ConnectionError as error:
        raise read_failure(path, error) from error
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise InputError(f"{without_password(name)} does not exist; check the path") from error
    except OSError as error:
        raise InputError(
            f"{name} cannot be read ({error.strerror}); check the path and its permissions"
        ) from error
    with file:
        if not file.seek(0, os.SEEK_END):
            raise BadMedia(f"{name} is empty; copy or download it again")
        file.seek(0)
        yield file


@contextmanager
def reading_file(path: MediaFile) -> Iterator[BinaryIO]:
    """Open a file like `open_file`, and report an `OSError` in the block as a failed read."""
    with open_file(path) as file:
        try:
            yield file
        except OSError as error:
            raise read_failure(path, error) from error


def _open_regular(path: Path) -> BinaryIO:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise InputError(f"{printable(path)} is a folder; name the files in it")
    if not stat.S_ISREG(mode):
        raise InputError(f"{printable(path)} is not a regular file; save the video to a file first")
    # Opened by descriptor, the file has no name in which FFmpeg could see a protocol or a pattern.
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


@contextmanager
def open_container(
    path: MediaFile, depth: ProbeDepth = ProbeDepth.START, programme: int | None = None
) -> Iterator[InputContainer]:
    """Open a file for demuxing, and select its programme number `programme`, or the default."""
    options = SELF_CONTAINED | {
        "skip_estimate_duration_from_pts": str(int(depth is not ProbeDepth.BOTH_ENDS)),
        "merge_pmt_versions": str(int(depth is ProbeDepth.RENUMBERED)),
    }
    with open_file(path) as file:
        playlist = playlist_at(path)
        try:
            container = av.open(
                playlist.open() if playlist else file,
                "r",
                format="hls" if playlist else None,
                container_options=options | _PLAYLIST_OPTIONS if playlist else options,
                metadata_errors="replace",
                io_open=playlist.open_part if playlist else None,
            )
        except av.FFmpegError as error:
            if playlist:
                raise BadMedia(
                    f"{printable(path)} is a playlist whose first segment is missing or is not "
                    "video; copy its whole folder again"
                ) from error
            file.seek(0)
            raise BadMedia(f"{printable(path)} {_diagnose(file.read(_HEAD_BYTES))}") from error
        except OSError as error:
            raise read_failure(path, error) from error
        with container:
            select_programme(container, opening_tables(container, path), programme, printable(path))
            yield container


def opening_tables(container: InputContainer, path: MediaFile) -> MpegTsTables:
    return read_tables(path) if container.format.name == "mpegts" else MpegTsTables()


def read_tables(path: MediaFile) -> MpegTsTables:
    tables = MpegTsTables()
    for chunk in read_chunks(path):
        list(tables.read(chunk))
        if tables.is_complete:
            break
    return tables


def read_chunks(path: MediaFile, offset: int = 0) -> Iterator[bytes]:
    with reading_file(path) as file:
        if offset < file.seek(0, os.SEEK_END):
            file.seek(offset)
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk


def has_discontinuous_clock(container: Container) -> bool:
    """Say whether the format's clock may be reset or may jump, as that of MPEG-TS may."""
    return Flags.ts_discont in Flags(container.format.flags)


def demux_packets(container: InputContainer) -> Iterator[RawPacket]:
    """Yield the non-empty packets of every track, from the container's current position."""
    for packet in container.demux():
        # Stop at PyAV's closing flush packets, since it fails on a track that appeared mid-file.
        if not packet.buffer_ptr:
            return
        if packet.size:
            yield packet


def _diagnose(head: bytes) -> str:
    if head[4:8] == b"ftyp":
        return (
            "is an MP4 or MOV whose index is missing or damaged, as when it was never finished; "
            "let the recording or download complete, or repair it"
        )
    text = head.lower()
    if any(mark in text for mark in _PLAYLIST_MARKS):
        return (
            "is a playlist, and only HLS on the library's own disk is read; join what it lists "
            "into one file"
        )
    if b"<html" in text or b"<!doctype html" in text:
        return "is a web page, not a video; download the video again"
    return "is not a video in a known format; check the file, or convert it to MP4"
