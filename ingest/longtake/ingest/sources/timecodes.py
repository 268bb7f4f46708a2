"""Make a file's timecode count its frames. Many count at half of a high frame rate."""

import os
import re
from fractions import Fraction
from typing import BinaryIO

from av.container import Container

from longtake.core.media.timecodes import frame_number, timecode_of
from longtake.core.text.stream_names import read_failure
from longtake.ingest.sources.container import MediaFile, open_file

# Holds the index of a day of footage.
_MOST_INDEX_BYTES = 128_000_000
_MXF_HEADER_BYTES = 4_000_000
# A timecode track's description: flags, and then its time scale and the length of a frame.
_MOV_DESCRIPTION = re.compile(rb"stsd\0{7}.{5}tmcd.{16}(.{4})(.{4})", re.DOTALL)
# A timecode component, and then its rounded base.
_MXF_COMPONENT = re.compile(
    re.escape(bytes.fromhex("060e2b34025301010d01010101011400")) + rb".{0,200}?\x15\x02\0\x02(..)",
    re.DOTALL,
)


def at_frame_rate(
    timecode: str | None, rate: Fraction, container: Container, path: MediaFile
) -> str | None:
    """FFmpeg gives a timecode at its own track's rate, and PyAV does not say what that is."""
    kind = container.format.name.partition(",")[0]
    if timecode is None or kind not in ("mov", "mxf"):
        return timecode
    with open_file(path) as file:
        try:
            base = _mov_base(file) if kind == "mov" else _mxf_base(file)
        except OSError as error:
            raise read_failure(path, error) from error
    frames = round(rate)
    if not (base and frames) or base == frames or (count := frame_number(timecode, base)) is None:
        return timecode
    return timecode_of(count * frames // base, frames, drops=";" in timecode)


def _mov_base(file: BinaryIO) -> int:
    while len(head := file.read(8)) == 8:
        size, used = int.from_bytes(head[:4]), 8
        if size == 1:
            size, used = int.from_bytes(file.read(8)), 16
        if head[4:] == b"moov":
            found = _MOV_DESCRIPTION.search(
                file.read(min(size or _MOST_INDEX_BYTES, _MOST_INDEX_BYTES))
            )
            scale, length = map(int.from_bytes, found.groups()) if found else (0, 0)
            return round(scale / length) if length else 0
        if size < used:
            break
        file.seek(size - used, os.SEEK_CUR)
    return 0


def _mxf_base(file: BinaryIO) -> int:
    found = _MXF_COMPONENT.search(file.read(_MXF_HEADER_BYTES))
    return int.from_bytes(found[1]) if found else 0
