"""Splits live MPEG-TS where its tracks change, since an open demuxer cannot follow that."""

import re
from collections.abc import Iterator

from longtake.ingest.formats.mpegts import PACKET_BYTES, MpegTsTables, ProgrammeMap

# A packet that has not all come, and in which a table or a frame may begin.
_TORN_START = re.compile(rb"\x47(?=[\x40-\x5f].[\x10-\x1f\x30-\x3f]|([\x40-\x5f].?)?\Z)", re.DOTALL)
_SOUND_TYPES = {0x03, 0x04, 0x0F, 0x11, 0x81, 0x87}


class TrackChangeSplitter:
    """Yields bytes up to each change of tracks. Other formats pass whole: no checksum matches."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.has_more = True
        self._chunks = chunks
        self._held = b""
        self._read = 0
        """How much of what is held the tables have seen."""
        self._followed: ProgrammeMap | None = None

    def follow(self, programme: ProgrammeMap | None) -> None:
        """Watch only this programme until the next change, and ignore changes in the others."""
        self._followed = programme

    def until_a_change(self) -> Iterator[bytes]:
        self.has_more, self._followed, self._read = False, None, 0
        tables = MpegTsTables()
        while (change := self._find_change(tables)) is None:
            torn = _TORN_START.search(self._held, max(0, len(self._held) + 1 - PACKET_BYTES))
            whole = torn.start() if torn else len(self._held)
            ready, self._held = self._held[:whole], self._held[whole:]
            self._read -= whole
            yield ready
            try:
                self._held += next(self._chunks)
            except Exception as error:
                yield self._held
                if isinstance(error, StopIteration):
                    return
                raise
        at, programme = change
        ready, rest = self._held[: max(0, at)], self._held[at + PACKET_BYTES :]
        self._held = b"".join(programme.packets) + rest
        self.has_more = True
        yield ready

    def _find_change(self, tables: MpegTsTables) -> tuple[int, ProgrammeMap] | None:
        """Parse the new bytes, and return the position and content of a map with other tracks."""
        skipped, self._read = self._read, len(self._held)
        for at, new in tables.read(self._held[skipped:]):
            ours = self._followed or next((p for p in tables.programmes if p.id == new.id), None)
            ours = ours or next(iter(tables.programmes))
            if tables.carries_on(ours, new) and _playable(ours) != _playable(new):
                return skipped + at, new
        return None


def _playable(programme: ProgrammeMap) -> set[tuple[int, int]]:
    return {*programme.pictures, *(track for track in programme.tracks if track[1] in _SOUND_TYPES)}
