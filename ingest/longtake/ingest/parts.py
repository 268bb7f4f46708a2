"""Divide a file where one demuxer cannot go on, since it knows only the tracks of its start."""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from longtake.ingest import ebml
from longtake.ingest.container import MediaFile, chunks_of
from longtake.ingest.transport import Programme, Tables, packet_stride


@dataclass(frozen=True)
class Start:
    """A place in a file from which a demuxer can read."""

    offset: int = 0
    programme: Programme | None = None
    """In MPEG-TS, the one that is followed, as it is here."""
    prefix: bytes = b""
    """The tables that announce it."""


class Part:
    """The bytes from one start to the next, as a file for FFmpeg to read."""

    def __init__(self, files: Sequence[MediaFile], start: Start) -> None:
        self.start = start
        self.following: Start | None = None
        """Known once it has been read to its end."""
        self.additions: deque[Start] = deque()
        """Where new tracks have joined those that go on."""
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

    def _find_end(self, chunk: bytes) -> Start | None:
        raise NotImplementedError


class TransportPart(Part):
    """Ends where the pictures change their codec or packet id, begin or cease."""

    def __init__(self, files: Sequence[MediaFile], start: Start) -> None:
        super().__init__(files, start)
        self._files = files
        self._programme = start.programme
        self._known = set(start.programme.pids if start.programme else ())
        self._tables = Tables()
        list(self._tables.read(start.prefix))

    def _find_end(self, chunk: bytes) -> Start | None:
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

    def _start_at(self, offset: int, programme: Programme) -> Start:
        stride = packet_stride(b"".join(islice(_chunks_from(self._files, offset), 2)))
        prefix = b"".join(packet.ljust(stride, b"\0") for packet in programme.packets)
        return Start(offset, programme, prefix)


class MatroskaPart(Part):
    """Ends where another file has been joined on."""

    def __init__(self, files: Sequence[MediaFile], start: Start) -> None:
        super().__init__(files, start)
        self._end = joined_matroska_at(files[0], start.offset)

    def _find_end(self, chunk: bytes) -> Start | None:
        return Start(self._end) if self._end and self._end <= self._offset + len(chunk) else None


def joined_matroska_at(file: MediaFile, offset: int = 0) -> int | None:
    """Return where a second Matroska file starts, after that which starts at `offset`."""
    head = next(chunks_of(file, offset), b"")
    end = next((end for kind, _, end in ebml.elements(head) if kind == ebml.SEGMENT), None)
    if end and next(chunks_of(file, offset + end), b"").startswith(ebml.HEADER.to_bytes(4)):
        return offset + end
    return None


def _chunks_from(files: Sequence[MediaFile], offset: int) -> Generator[bytes, None, None]:
    """Only files on disk come several at a time."""
    for file in files:
        if isinstance(file, Path) and offset >= (size := file.stat().st_size):
            offset -= size
        else:
            yield from chunks_of(file, offset)
            offset = 0
