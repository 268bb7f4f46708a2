"""Splits a file into parts where its tracks change, as a demuxer knows only its opening tracks."""

import re
import sys
from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import ClassVar

import av

from longtake.ingest.formats import ebml
from longtake.ingest.formats.mpegts import MpegTsTables, ProgrammeMap, packet_stride
from longtake.ingest.sources.container import MediaFile, read_chunks

# A pack's header, of MPEG-2 or of MPEG-1, and the id of the first packet in it.
_PACK = re.compile(
    rb"\0\0\x01\xba(?:[\x44-\x7f].{9}\xff{0,7}|[\x21-\x2f].{7})\0\0\x01(.)", re.DOTALL
)
_PACK_HEAD_BYTES = 512
_SYSTEM_HEADER, _PRIVATE = 0xBB, 0xBD
# Audio stream ids. Those below 0xC0 are substreams of the private stream: AC-3, DTS and PCM.
_PROGRAM_SOUND_IDS = {*range(0x80, 0xB0), *range(0xC0, 0xE0)}
_FLV_HEADER = b"FLV\1\5\0\0\0\x09\0\0\0\0"
_FLV_SOUND, _FLV_VIDEO, _FLV_DATA = 8, 9, 18
# Video that starts after this is late. It is 30 s of low-rate audio; FFmpeg waits 90 s.
_LATE_BYTES = 100_000
_AAC_SETUP = (10, 0)
_TAG_FRAMING_BYTES, _TAG_HEAD_BYTES = 15, 64


@dataclass(frozen=True)
class PartStart:
    """A place in a file from which a demuxer can read."""

    offset: int = 0
    programme: ProgrammeMap | None = None
    """In MPEG-TS, the selected programme's map table (PMT) at this offset."""
    prefix: bytes = b""
    """Bytes to give a demuxer before those at `offset`, such as MPEG-TS tables or FLV's header."""


class FilePart:
    """A file-like view of the bytes from one `PartStart` to the next, for FFmpeg to read."""

    format: ClassVar[str]

    def __init__(self, files: Sequence[MediaFile], start: PartStart) -> None:
        self.start = start
        self.following: PartStart | None = None
        """Where the next part starts, once this one has been read to its end."""
        self.additions: deque[PartStart] = deque()
        """The places within this part at which tracks may begin that its demuxer does not know."""
        self._chunks = _chunks_from(files, start.offset)
        self._rest = memoryview(start.prefix)
        self._offset = start.offset

    def read(self, size: int) -> bytes:
        if not self._rest and self.following is None:
            chunk = next(self._chunks, b"")
            self.following = self._find_end(chunk)
            end = max(0, self.following.offset - self._offset) if self.following else None
            self._rest, self._offset = memoryview(chunk)[:end], self._offset + len(chunk)
        taken, self._rest = self._rest[:size], self._rest[size:]
        return bytes(taken)

    def close(self) -> None:
        self._chunks.close()

    @staticmethod
    def identity(track: av.AudioStream) -> object:
        """Return a key for an audio track that is the same in any demuxer of this file."""
        return track.id

    def _find_end(self, chunk: bytes) -> PartStart | None:
        """Scan the file's next chunk, and return where in it the tracks change, if they do."""
        raise NotImplementedError


class MpegTsPart(FilePart):
    """A part of MPEG-TS. It ends where the video starts, stops, or changes codec or PID."""

    format = "mpegts"

    def __init__(self, files: Sequence[MediaFile], start: PartStart) -> None:
        super().__init__(files, start)
        self._files = files
        self._programme = start.programme
        self._known = set(start.programme.pids if start.programme else ())
        self._tables = MpegTsTables()
        list(self._tables.read(start.prefix))

    def _find_end(self, chunk: bytes) -> PartStart | None:
        for at, new in self._tables.read(chunk):
            if (ours := self._programme) is None or not self._tables.carries_on(ours, new):
                continue
            self._programme = new
            opening = self.start.programme.pictures[:1] if self.start.programme else []
            if opening[0] not in new.tracks if opening else new.pictures:
                return self._start_at(self._offset + at, new)
            if not self._known.issuperset(new.pids):
                self._known.update(new.pids)
                self.additions.append(self._start_at(self._offset + at, new))
        return None

    def _start_at(self, offset: int, programme: ProgrammeMap) -> PartStart:
        stride = packet_stride(b"".join(islice(_chunks_from(self._files, offset), 2)))
        prefix = b"".join(packet.ljust(stride, b"\0") for packet in programme.packets)
        return PartStart(offset, programme, prefix)


class MatroskaPart(FilePart):
    """A part of Matroska. It ends where another file has been concatenated."""

    format = "matroska"

    def __init__(self, files: Sequence[MediaFile], start: PartStart) -> None:
        super().__init__(files, start)
        self._end = joined_matroska_at(files[0], start.offset) or sys.maxsize

    def _find_end(self, chunk: bytes) -> PartStart | None:
        return PartStart(self._end) if self._end <= self._offset + len(chunk) else None


class ProgramStreamPart(FilePart):
    """A part of MPEG-PS. It ends where the list of tracks changes, as in concatenated files."""

    format = "mpeg"

    def __init__(self, files: Sequence[MediaFile], start: PartStart) -> None:
        super().__init__(files, start)
        self._listed: bytes | None = None
        self._sounds: set[int] = set()
        self._tail = b""

    def _find_end(self, chunk: bytes) -> PartStart | None:
        data, offset = self._tail + chunk, self._offset - len(self._tail)
        self._tail = data[-_PACK_HEAD_BYTES:]
        for pack in _PACK.finditer(data):
            start, kind = PartStart(offset + pack.start()), pack[1][0]
            body = data[pack.end() : pack.end() + _PACK_HEAD_BYTES]
            if kind == _SYSTEM_HEADER and len(body) >= (end := 2 + int.from_bytes(body[:2])):
                self._listed = self._listed or body[8:end:3]
                if self._listed != body[8:end:3]:
                    return start
            elif kind == _PRIVATE and len(body) > 4 and len(body) > 5 + body[4]:
                kind = body[5 + body[4]]
            if kind in _PROGRAM_SOUND_IDS and kind not in self._sounds:
                self._sounds.add(kind)
                self.additions.append(start)
        return None


class FlvPart(FilePart):
    """A part of FLV. It ends where the video changes codec, or begins late."""

    format = "flv"

    def __init__(self, files: Sequence[MediaFile], start: PartStart) -> None:
        super().__init__(files, start)
        self._next_tag = start.offset
        self._tail = b""
        self._video: bytes | None = None
        self._sounds: set[bytes] = set()
        self._sound_setup = start.prefix[len(_FLV_HEADER) :]

    @staticmethod
    def identity(track: av.AudioStream) -> object:
        return track.codec_context and track.codec_context.name

    def _find_end(self, chunk: bytes) -> PartStart | None:
        data, offset = self._tail + chunk, self._offset - len(self._tail)
        self._tail = data[-_TAG_HEAD_BYTES:]
        while (
            len(tag := data[(at := self._next_tag - offset) : at + _TAG_HEAD_BYTES])
            == _TAG_HEAD_BYTES
        ):
            at, size = self._next_tag, _TAG_FRAMING_BYTES + int.from_bytes(tag[1:4])
            if tag.startswith(b"FLV"):
                self._next_tag += len(_FLV_HEADER)
                continue
            if tag[0] not in (_FLV_SOUND, _FLV_VIDEO, _FLV_DATA) or any(tag[8:11]):
                self._next_tag = sys.maxsize  # After damage, only the demuxer can find its place.
                break
            self._next_tag += size
            if size == _TAG_FRAMING_BYTES:
                continue
            if tag[0] == _FLV_VIDEO:
                # Codecs that were added later have a name in place of a number.
                codec = tag[12:16] if tag[11] & 0x80 else bytes([tag[11] & 15])
                is_late = self._video is None and at - self.start.offset > _LATE_BYTES
                self._video = self._video or codec
                if is_late or codec != self._video:
                    return PartStart(at, prefix=_FLV_HEADER + self._sound_setup)
            elif tag[0] == _FLV_SOUND:
                if (tag[11] >> 4, tag[12]) == _AAC_SETUP and size <= _TAG_HEAD_BYTES:
                    self._sound_setup = tag[:size]
                if (codec := bytes([tag[11] >> 4])) not in self._sounds:
                    self._sounds.add(codec)
                    self.additions.append(PartStart(at, prefix=_FLV_HEADER))
        return None


def joined_matroska_at(file: MediaFile, offset: int = 0) -> int | None:
    """Return the offset of a Matroska file concatenated after the one at `offset`, if any."""
    head = next(read_chunks(file, offset), b"")
    end = next((end for kind, _, end in ebml.elements(head) if kind == ebml.SEGMENT), None)
    if end and next(read_chunks(file, offset + end), b"").startswith(ebml.HEADER.to_bytes(4)):
        return offset + end
    return None


def _chunks_from(files: Sequence[MediaFile], offset: int) -> Generator[bytes, None, None]:
    """Yield the files' concatenated bytes from an offset. Only a lone file may be remote."""
    for file in files:
        if isinstance(file, Path) and offset >= (size := file.stat().st_size):
            offset -= size
        else:
            yield from read_chunks(file, offset)
            offset = 0
