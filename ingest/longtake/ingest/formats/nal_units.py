"""Splits H.264 and HEVC packets into NAL units, and reads the first fields of those."""

from collections.abc import Iterable, Iterator

START_CODE = b"\0\0\1"
_RECOVERY_POINT = 6
# A parameter set's id is within this many bytes, even after HEVC's longest list of profiles.
_ID_WITHIN_BYTES = 128
_PROFILE_BITS, _LEVEL_BITS = 88, 8


def split_units(data: bytes, prefix_width: int) -> Iterator[bytes]:
    """Yield a packet's NAL units. Each has a length prefix, or a start code if the width is 0."""
    if prefix_width:
        position = 0
        while length := int.from_bytes(data[position : position + prefix_width]):
            position += prefix_width + length
            if unit := data[position - length : position]:
                yield unit
        return
    start = data.find(START_CODE)
    while start >= 0:
        end = data.find(START_CODE, start := start + len(START_CODE))
        if unit := data[start : end if end >= 0 else None].rstrip(b"\0"):
            yield unit
        start = end


def join_units(units: Iterable[bytes], prefix_width: int) -> bytes:
    return b"".join(
        (len(unit).to_bytes(prefix_width) if prefix_width else b"\0" + START_CODE) + unit
        for unit in units
    )


def unit_type(unit: bytes, codec: str) -> int:
    return unit[0] & 0x1F if codec == "h264" else unit[0] >> 1 & 0x3F


def parameter_set_id(parameter_set: bytes, codec: str) -> int:
    """Return a parameter set's id. A later set of the same type and id replaces it."""
    body = _unescaped(parameter_set[:_ID_WITHIN_BYTES])[1 if codec == "h264" else 2 :]
    bits = "".join(f"{byte:08b}" for byte in body.ljust(3, b"\0"))
    match codec, unit_type(parameter_set, codec):
        case "h264", 7:
            bits = bits[24:]
        case "hevc", 32:
            return int(bits[:4], 2)
        case "hevc", 33:
            layers, bits = int(bits[4:7], 2), bits[8 + _PROFILE_BITS + _LEVEL_BITS :]
            has = bits[: 2 * layers]
            sizes = has[::2].count("1") * _PROFILE_BITS + has[1::2].count("1") * _LEVEL_BITS
            bits = bits[16 + sizes if layers else 0 :]
    zeros = max(0, bits.find("1"))
    return int(bits[zeros : 2 * zeros + 1] or "1", 2) - 1


def is_intra_slice(unit: bytes) -> bool:
    # Two Exp-Golomb numbers: macroblock 0, then slice type 2 or 7.
    return len(unit) > 1 and (unit[1] >> 4 == 0b1_011 or unit[1] == 0b1_0001000)


def recovers_later(sei: bytes) -> bool:
    """Say whether an H.264 SEI has a recovery point that lies some frames ahead."""
    data, position = _unescaped(sei), 1

    def number() -> int:
        nonlocal position
        start = position
        while data[position : position + 1] == b"\xff":
            position += 1
        position += 1
        return sum(data[start:position])

    while position + 2 < len(data):
        kind, size = number(), number()
        if kind == _RECOVERY_POINT:
            # Its first field counts the frames to wait, and is 0 if its first bit is set.
            return data[position : position + 1] < b"\x80"
        position += size
    return False


def _unescaped(unit: bytes) -> bytes:
    return unit.replace(b"\0\0\3", b"\0\0")
