"""Parses the MPEG-TS tables that list programmes and their tracks, which PyAV does not expose."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

PACKET_BYTES = 188
_ASSOCIATION_PID, _SERVICES_PID = 0, 0x11
_ASSOCIATION, _MAP, _SERVICES = 0, 2, 0x42
_SERVICE_DESCRIPTOR = 0x48
_HEADER_BYTES, _CHECKSUM_BYTES = 8, 4
_VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x21, 0x24, 0x33, 0x42, 0xD1, 0xD2, 0xEA}
# Blu-ray adds a time to each packet, and satellite captures keep its error correction.
_STRIDES = (PACKET_BYTES, 192, 204)
# How far FFmpeg itself looks for tracks.
_OPENING_BYTES = 5_000_000
_CLEAR_START = re.compile(rb"\x47(?=[\x40-\x5f].[\x10-\x1f\x30-\x3f].)", re.DOTALL)
_UTF8_MARK = b"\x15"


@dataclass(frozen=True)
class ProgrammeMap:
    """One version of a programme map table (PMT), which lists the programme's tracks."""

    id: int
    tracks: tuple[tuple[int, int], ...]
    """Each track's packet id (PID) and stream type."""
    packets: tuple[bytes, ...] = field(compare=False)
    """The raw table packets that a new demuxer needs in order to find this programme."""

    @property
    def pids(self) -> list[int]:
        return [pid for pid, _ in self.tracks]

    @property
    def pictures(self) -> list[tuple[int, int]]:
        return [track for track in self.tracks if track[1] in _VIDEO_TYPES]


class MpegTsTables:
    """Parses the MPEG-TS tables in a source's bytes, fed in order. Other formats have none."""

    def __init__(self) -> None:
        self.listed: dict[int, int] = {}
        """The PID of each programme's map table, by programme number, as the latest PAT lists."""
        self.names: dict[int, str] = {}
        self.sent: set[int] = set()
        """The PIDs on which an unscrambled frame began before the tables were complete."""
        self._bytes = 0
        self._opening: list[int] = []
        self._first_maps: dict[int, ProgrammeMap] = {}
        self._association: tuple[bytes, ...] = ()
        self._partial: dict[int, list[bytes]] = {}
        self._latest: dict[tuple[int, bytes], bytes] = {}
        self._starts = _packets_with([_ASSOCIATION_PID, _SERVICES_PID])
        self._rest = b""

    @property
    def programmes(self) -> list[ProgrammeMap]:
        """The first map table of each programme that the source starts with, as far as read."""
        return [self._first_maps[number] for number in self._opening if number in self._first_maps]

    @property
    def is_complete(self) -> bool:
        """True once enough bytes have been read to know the source's opening `programmes`."""
        known = self.programmes
        if not 0 < len(known) == len(self._opening):
            return self._bytes > _OPENING_BYTES
        is_sent = all(
            self.sent.intersection(dict(programme.pictures) or programme.pids)
            for programme in known
        )
        return len(known) == 1 or (is_sent and bool(self.names)) or self._bytes > _OPENING_BYTES

    def carries_on(self, followed: ProgrammeMap, new: ProgrammeMap) -> bool:
        """Say whether `new` maps the programme `followed`, or one that has taken its place."""
        has_gone = followed.id not in self.listed
        return new.id == followed.id or (has_gone and (len(self.listed) == 1 or bool(new.pictures)))

    def watching(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the chunks unchanged, parsing them until the tables are complete."""
        for chunk in chunks:
            if not self.is_complete:
                list(self.read(chunk))
            yield chunk

    def read(self, chunk: bytes) -> Iterator[tuple[int, ProgrammeMap]]:
        """Yield each new or changed programme map, after its last packet's offset in `chunk`."""
        data, at = self._rest + chunk, 0
        if not self.is_complete:
            self.sent.update(_pids_with_frames(data))
        self._bytes += len(chunk)
        while (found := self._starts.search(data, at)) and (
            found.start() + PACKET_BYTES <= len(data)
        ):
            at = found.end()
            for programme in self._read_packet(data[found.start() : found.start() + PACKET_BYTES]):
                yield found.start() - len(self._rest), programme
        self._rest = data[max(at, len(data) + 1 - PACKET_BYTES) :]

    def _read_packet(self, packet: bytes) -> Iterator[ProgrammeMap]:
        pid = _pid(packet[1:3])
        begun = [*self._partial.pop(pid, []), packet]
        is_start = bool(packet[1] & 0x40)
        # A packet in which a table starts may also hold the end of the one before.
        attempts = [begun] if len(begun) > 1 else []
        for packets in [*attempts, [packet]] if is_start else attempts:
            payload = _table_payload(packets)
            while len(payload) >= 3 and payload[0] != 0xFF:
                size = 3 + (int.from_bytes(payload[1:3]) & 0xFFF)
                if size > len(payload):
                    self._partial[pid] = packets
                    break
                yield from self._parse(pid, payload[:size], tuple(packets))
                payload = payload[size:]

    def _parse(self, pid: int, table: bytes, packets: tuple[bytes, ...]) -> Iterator[ProgrammeMap]:
        is_in_force = len(table) >= _HEADER_BYTES + _CHECKSUM_BYTES and table[5] & 1
        if table[0] not in (_ASSOCIATION, _MAP, _SERVICES) or not is_in_force:
            return
        key = (pid, table[3:5] if table[0] == _MAP else table[6:7])
        if self._latest.get(key) == table or checksum(table):
            return
        self._latest[key] = table
        number, body = int.from_bytes(table[3:5]), table[_HEADER_BYTES:-_CHECKSUM_BYTES]
        if (pid, table[0]) == (_ASSOCIATION_PID, _ASSOCIATION):
            self._associate(body, packets)
        elif (pid, table[0]) == (_SERVICES_PID, _SERVICES):
            self.names = dict(_service_names(body)) | self.names
        elif table[0] == _MAP and number in self.listed:
            programme = ProgrammeMap(number, tuple(_tracks(body)), self._association + packets)
            self._first_maps.setdefault(number, programme)
            yield programme

    def _associate(self, body: bytes, packets: tuple[bytes, ...]) -> None:
        rows = (body[at : at + 4] for at in range(0, len(body), 4))
        # Number 0 is the network's own table.
        self.listed = {int.from_bytes(row[:2]): _pid(row[2:]) for row in rows if any(row[:2])}
        self._opening = self._opening if self.programmes else list(self.listed)
        self._association = packets
        self._latest = {key: table for key, table in self._latest.items() if table[0] != _MAP}
        self._starts = _packets_with([_ASSOCIATION_PID, _SERVICES_PID, *self.listed.values()])


def packet_stride(data: bytes) -> int:
    """Return the distance between packets, in bytes. `data` must start with a packet."""
    return max(_STRIDES, key=lambda stride: data[: 9 * PACKET_BYTES : stride].count(0x47))


def _packets_with(pids: Iterable[int]) -> re.Pattern[bytes]:
    headers = (re.escape((pid | start).to_bytes(2)) for pid in pids for start in (0, 0x4000))
    return re.compile(rb"\x47(?=(?:" + b"|".join(headers) + rb")[\x10-\x1f\x30-\x3f])")


def _pids_with_frames(data: bytes) -> Iterator[int]:
    for found in _CLEAR_START.finditer(data):
        packet = data[found.start() : found.start() + PACKET_BYTES]
        if _payload(packet).startswith(b"\0\0\1"):
            yield _pid(packet[1:3])


def _payload(packet: bytes) -> bytes:
    return packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]


def _pid(pair: bytes) -> int:
    return int.from_bytes(pair) & 0x1FFF


def _table_payload(packets: list[bytes]) -> bytes:
    """Join a table's packets' payloads, from where the first packet says that the table starts."""
    first, *others = map(_payload, packets)
    rest = (
        payload[1:] if packet[1] & 0x40 else payload
        for packet, payload in zip(packets[1:], others, strict=True)
    )
    return first[1 + first[0] :] + b"".join(rest) if first else b""


def _entries(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the first three bytes and the descriptors of each entry in a PMT's or SDT's list."""
    while len(data) >= 5:
        end = 5 + (int.from_bytes(data[3:5]) & 0xFFF)
        yield data[:3], data[5:end]
        data = data[end:]


def _tracks(body: bytes) -> Iterator[tuple[int, int]]:
    for head, _ in _entries(body[4 + (int.from_bytes(body[2:4]) & 0xFFF) :]):
        yield _pid(head[1:]), head[0]


def _service_names(body: bytes) -> Iterator[tuple[int, str]]:
    for head, descriptors in _entries(body[3:]):
        at = 0
        while at + 4 <= len(descriptors):
            tag, size, _, provider_bytes = descriptors[at : at + 4]
            if tag == _SERVICE_DESCRIPTOR:
                name = descriptors[at + 5 + provider_bytes : at + 2 + size]
                # DVB's other character tables agree with ASCII, and no further.
                text = name.decode("utf-8" if name.startswith(_UTF8_MARK) else "ascii", "replace")
                yield int.from_bytes(head[:2]), "".join(filter(str.isprintable, text))
            at += 2 + size


@lru_cache(maxsize=64)
def checksum(table: bytes) -> int:
    """Return MPEG's CRC-32, which is 0 over a table that ends in its correct checksum."""
    value = 0xFFFFFFFF
    for byte in table:
        value ^= byte << 24
        for _ in range(8):
            value = (value << 1 ^ 0x104C11DB7) if value & 0x80000000 else value << 1
    return value
