"""Tell whether a container promises bytes that its file lacks. Durations prove nothing."""

import os

import av

from longtake.core.text.stream_names import read_failure
from longtake.ingest.sources.container import MediaFile, open_file

_EBML = b"\x1a\x45\xdf\xa3"
_SEGMENT = b"\x18\x53\x80\x67"
# Reaches past the tags that may come before an ASF file's size.
_HEAD_BYTES = 4096
# The largest Ogg page.
_TAIL_BYTES = 65_307
_TS_SYNC = 0x47
# A transport packet, without and with error correction.
_TS_PACKET_BYTES = (188, 204)
# What a recorder that cannot seek leaves in place of a RIFF size.
_UNKNOWN_RIFF_SIZE = 0xFFFFFFFF
_UNKNOWN_LONG_SIZE = 2**62
_GIF_TRAILER, _GIF_SLACK_BYTES = b"\0;", 256
_PS_START, _PS_PACK, _PS_SYSTEM = b"\0\0\1", b"\xba", 0xBB
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MXF_HEADER = bytes.fromhex("060e2b34020501010d0102010102")
_OGG_PAGE, _OGG_HEADER_BYTES = b"OggS\0", 27


def is_cut_short(path: MediaFile, track: av.VideoStream | av.AudioStream) -> bool:
    with open_file(path) as file:
        try:
            head = file.read(_HEAD_BYTES)
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _TAIL_BYTES))
            tail = file.read(_TAIL_BYTES)
        except OSError as error:
            raise read_failure(path, error) from error
    match track.container.format.name:
        case "hls":
            return False
        case "mpegts":
            return all(tail[-n] != _TS_SYNC for n in _TS_PACKET_BYTES if n <= len(tail))
        case "mpeg":
            return _ends_inside_a_pack(tail)
        case "gif":
            return _GIF_TRAILER not in tail[-_GIF_SLACK_BYTES:]
        case "w64":
            return size < int.from_bytes(head[16:24], "little") < _UNKNOWN_LONG_SIZE
        case "wav" if head.startswith(b"RF64"):
            return size < int.from_bytes(head[20:28], "little") < _UNKNOWN_LONG_SIZE
        case "caf":
            return size < int.from_bytes(head.partition(b"data")[2][:8]) < _UNKNOWN_LONG_SIZE
        case "asf":
            return _asf_size(head) > size
        case "mxf":
            return _mxf_footer(head) >= size
        case "ogg":
            return _ends_inside_a_page(tail)
    if head.startswith(_EBML):
        return _matroska_size(head) > size
    if head.startswith(b"RIFF"):
        return size < int.from_bytes(head[4:8], "little") < _UNKNOWN_RIFF_SIZE
    entries = track.index_entries
    if not len(entries):
        return False
    last = entries[len(entries) - 1]
    return last.pos + last.size > size


def _matroska_size(head: bytes) -> int:
    """Return the size that the segment claims, or 0 where it was written as a stream."""
    before, _, rest = head.partition(_SEGMENT)
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return 0 if size == unknown else len(before) + len(_SEGMENT) + width + size


def _asf_size(head: bytes) -> int:
    # The object's own size and the file's id come first.
    return int.from_bytes(head.partition(_ASF_FILE_PROPERTIES)[2][24:32], "little")


def _mxf_footer(head: bytes) -> int:
    """Return where the header says that the footer starts, or 0."""
    rest = head.partition(_MXF_HEADER)[2][2:]
    length_bytes = 1 + (rest[0] & 0x7F if rest and rest[0] & 0x80 else 0)
    # Two versions, the grid's size and two other offsets come first.
    return int.from_bytes(rest[length_bytes:][24:32])


def _ends_inside_a_pack(tail: bytes) -> bool:
    """Follow the lengths of the packets in a program stream's last pack."""
    if (start := tail.rfind(_PS_START + _PS_PACK)) < 0:
        return False
    header = tail[start : start + 14].ljust(14, b"\0")
    is_mpeg2 = header[4] >> 6 == 1
    end = start + (14 + (header[13] & 7) if is_mpeg2 else 12)
    while tail.startswith(_PS_START, end) and tail[end + 3 : end + 4] >= bytes([_PS_SYSTEM]):
        end += 6 + int.from_bytes(tail[end + 4 : end + 6])
    return end > len(tail)


def _ends_inside_a_page(tail: bytes) -> bool:
    page = tail[max(0, tail.rfind(_OGG_PAGE)) :]
    if len(page) < _OGG_HEADER_BYTES:
        return True
    count = page[_OGG_HEADER_BYTES - 1]
    lengths = page[_OGG_HEADER_BYTES : _OGG_HEADER_BYTES + count]
    return len(page) < _OGG_HEADER_BYTES + count + sum(lengths)
