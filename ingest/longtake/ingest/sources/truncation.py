"""Detects a truncated file: one shorter than its header says, or that ends in unwritten zeros."""

import os
from collections import deque
from collections.abc import Callable
from typing import BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Stream

from longtake.ingest.formats import ebml
from longtake.ingest.formats.packed_audio import ID3_HEADER_BYTES, id3_length
from longtake.ingest.sources.container import MediaFile, RawPacket, reading_file
from longtake.ingest.sources.tracks import Track

# Reaches past the tags that may come before an ASF file's size.
_SIZE_HEADER_BYTES = 4096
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
# Formats whose header gives their length. For others, FFmpeg estimates it from the data.
_TIMED = {"asf", "avi", "caf", "flv", "matroska", "mov", "mxf", "w64", "wav", "yuv4mpegpipe"}
# Formats whose header counts their samples or frames, which a whole file must then have.
_COUNTED = {"aiff", "au", "flac", "ivf"}
_BARE_FRAMES = {"aac", "ac3", "eac3", "flac", "mp3"}
_SLACK_MS = 500
# More than any padding: a whole sector of a video CD, or a tenth of a small file.
_SHORTEST_ZERO_TAIL, _SMALL_FILE_SHARE, _SHORTEST_SMALL_TAIL = 4096, 0.1, 256
_STEP_BYTES = 1024 * 1024
_HEAD_BYTES = 64 * 1024
# An MP3 file that states its number of frames has the tag (Xing, Info or VBRI) within these bytes.
_MP3_COUNT_BYTES = 44
# A packet of zeros is valid, as black or silence, in raw video and in sound that has no frames.
_RAW_VIDEO = ("rawvideo", "v210", "v308", "v408", "v410", "r210", "r10k", "y41p", "yuv4")
_FRAMED_SOUND = ("aac", "ac3", "alac", "dts", "eac3", "flac", "mp", "opus", "vorbis", "wavpack")
_FLAC_CRC_POLYNOMIAL = 0x18005
_ADTS_HEADER_BYTES = 7
# Frames of one bit rate differ by their padding.
_PADDING_BYTES = 2


def _lacks_promised_bytes(path: MediaFile, track: Track) -> bool:
    """Say whether the container's own size fields or framing reach past the end of the file."""
    with reading_file(path) as file:
        head = file.read(_SIZE_HEADER_BYTES)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        tail = file.read(_TAIL_BYTES)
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
            # The object's own size and the file's id come first.
            return size < int.from_bytes(head.partition(_ASF_FILE_PROPERTIES)[2][24:32], "little")
        case "mxf":
            return _mxf_footer(head) >= size
        case "ogg":
            return _ends_inside_a_page(tail)
    if head.startswith(ebml.HEADER.to_bytes(4)):
        # Stray bytes may come before the segment. One that was written as a stream states no size.
        before, mark, rest = head.partition(ebml.SEGMENT.to_bytes(4))
        end = next((end for _, _, end in ebml.elements(mark + rest)), None)
        return end is not None and len(before) + end > size
    if head.startswith(b"RIFF"):
        return size < int.from_bytes(head[4:8], "little") < _UNKNOWN_RIFF_SIZE
    entries = track.index_entries
    return len(entries) > 0 and (last := entries[len(entries) - 1]).pos + last.size > size


def _mxf_footer(head: bytes) -> int:
    """Return the offset at which an MXF header says that the footer starts, or 0."""
    rest = head.partition(_MXF_HEADER)[2][2:]
    length_bytes = 1 + (rest[0] & 0x7F if rest and rest[0] & 0x80 else 0)
    # Two versions, the grid's size and two other offsets come first.
    return int.from_bytes(rest[length_bytes:][24:32])


def _ends_inside_a_pack(tail: bytes) -> bool:
    """Say whether the last pack of an MPEG-PS file is incomplete."""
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


class TruncationCheck:
    """Sees each packet of a file as it is read, and says at the end if the file is truncated."""

    def __init__(self, path: MediaFile, track: Track, check_stop: Callable[[], None]) -> None:
        self._path, self._track, self._index = path, track, track.index
        container = cast(InputContainer, track.container)
        self._format = container.format.name.partition(",")[0]
        with reading_file(path) as file:
            head, self._size = _head(file), file.seek(0, os.SEEK_END)
            self._zeros = None if self._format == "hls" else _zero_tail(file, check_stop)
        marks = (b"Xing", b"Info", b"VBRI") if self._format == "mp3" else ()
        has_count = any(mark in head[:_MP3_COUNT_BYTES] for mark in marks)
        self._is_counted = has_count or self._format in _COUNTED
        is_fragmented = self._format == "mov" and b"mvex" in head
        is_stated = self._is_counted or (self._format in _TIMED and not is_fragmented)
        self._stated = (container.duration or 0) * 1000 // av.time_base if is_stated else 0
        entries = track.index_entries
        last = entries[len(entries) - 1].pos if len(entries) else None
        self._has_lost_packets = _is_compressed(track) and self._is_in_zeros(last)
        self._last_frames: deque[bytes] = deque(maxlen=2)
        self._read_to = self._raw_to = 0

    @property
    def whole_length(self) -> int | None:
        """The file's stated duration in milliseconds, if its end is zeros in place of data."""
        looks_whole = self._zeros and _is_compressed(self._track)
        return self._stated if looks_whole and self._stated else None

    def read_packet(self, packet: RawPacket) -> bool:
        """Take note of a packet. Return True if it lies in the zeros of an unwritten file end."""
        self._read_to = (packet.pos or 0) + packet.size
        if self._zeros and not _is_compressed(packet.stream):
            self._raw_to = max(self._raw_to, self._read_to)
        if not self._is_in_zeros(packet.pos):
            if self._format in _BARE_FRAMES and packet.stream_index == self._index:
                self._last_frames.append(bytes(packet))
            return False
        # Uncompressed zeros are silence or black, unless the main track shows otherwise.
        if packet.stream_index == self._index and _is_compressed(self._track):
            self._has_lost_packets = True
        return self._has_lost_packets

    def is_cut_short(self, reached: int) -> bool:
        """Say whether the file is truncated. The longest track ended at `reached` milliseconds."""
        falls_short = reached < self._stated - _SLACK_MS
        # Only the packets can show that zeros are not silence.
        is_silence = not self._read_to or self._size - self._raw_to < _SHORTEST_SMALL_TAIL
        ends_in_zeros = self._zeros and not is_silence and (falls_short or not self._stated)
        if self._has_lost_packets or ends_in_zeros:
            return True
        if self._format == "flac":
            # An excerpt keeps the original's sample count, but ends with a whole frame.
            ends_whole = self._read_to == self._size and not _flac_crc(self._last_frames[-1])
            return falls_short and not ends_whole
        if self._is_counted and falls_short:
            return True
        return self._ends_inside_a_frame() or _lacks_promised_bytes(self._path, self._track)

    def _is_in_zeros(self, position: int | None) -> bool:
        return bool(self._zeros and position and position >= self._zeros)

    def _ends_inside_a_frame(self) -> bool:
        if len(self._last_frames) < 2:
            return False
        before, last = self._last_frames
        if self._format == "aac":
            is_adts = len(last) >= _ADTS_HEADER_BYTES and last[:2] == before[:2]
            return is_adts and len(last) < int.from_bytes(last[3:6]) >> 5 & 0x1FFF
        # An MP3 frame's bit rate, or an E-AC-3 frame's size, is in its third or fourth byte.
        header = {"mp3": 0xFFFFFC00, "ac3": 0xFFFF0000, "eac3": 0xFFFFFFFF}[self._format]
        is_alike = int.from_bytes(last[:4]) & header == int.from_bytes(before[:4]) & header
        return is_alike and len(last) < len(before) - _PADDING_BYTES


def _is_compressed(track: Stream) -> bool:
    codec = track.codec_context.codec.canonical_name if track.codec_context else ""
    return codec.startswith(_FRAMED_SOUND) if track.type == "audio" else codec not in _RAW_VIDEO


def _flac_crc(frame: bytes) -> int:
    """Return a FLAC frame's CRC-16. It is 0 for a whole frame, which ends with its own CRC."""
    crc = 0
    for byte in frame:
        crc ^= byte << 8
        for _ in range(8):
            crc = crc << 1 ^ (_FLAC_CRC_POLYNOMIAL if crc & 0x8000 else 0)
    return crc


def _head(file: BinaryIO) -> bytes:
    """Return a file's first bytes after any ID3 tag."""
    file.seek(id3_length(file.read(ID3_HEADER_BYTES)))
    return file.read(_HEAD_BYTES)


def _zero_tail(file: BinaryIO, check_stop: Callable[[], None]) -> int | None:
    """Return where the zeros at a file's end begin, if they are too many to be padding."""
    filled = size = file.seek(0, os.SEEK_END)
    while filled:
        check_stop()
        start = file.seek(max(0, filled - _STEP_BYTES))
        kept = len(file.read(filled - start).rstrip(b"\0"))
        filled = start + kept
        if kept:
            break
    shortest = min(_SHORTEST_ZERO_TAIL, max(size * _SMALL_FILE_SHARE, _SHORTEST_SMALL_TAIL))
    return filled if size - filled >= shortest else None
