"""Parses EBML, the nested binary elements of which a Matroska file is made."""

from collections.abc import Iterator

HEADER, SEGMENT = 0x1A45DFA3, 0x18538067


def elements(data: bytes) -> Iterator[tuple[int, int, int | None]]:
    """Yield each element's id, content start and content end. The end is None if not stated."""
    position = 0
    while position < len(data):
        size_at = position + _width(data[position])
        if size_at >= len(data):
            return
        width = _width(data[size_at])
        start, unknown = size_at + width, (1 << 7 * width) - 1
        size = int.from_bytes(data[size_at:start]) & unknown
        end = None if size == unknown else start + size
        yield int.from_bytes(data[position:size_at]), start, end
        position = start + size


def content(data: bytes, *ids: int) -> bytes:
    """Return the content of the first element at this path of ids, or no bytes."""
    for wanted in ids:
        found = (data[start:end] for kind, start, end in elements(data) if kind == wanted)
        data = next(found, b"")
    return data


def _width(first_byte: int) -> int:
    return 9 - first_byte.bit_length()
