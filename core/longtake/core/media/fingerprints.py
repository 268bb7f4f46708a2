"""Identifies a file by its content, whatever its name or place.

A quick hash of samples finds candidate streams, and a hash of all its bytes confirms the match.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Self
from urllib.parse import parse_qsl, urlencode

from longtake.core.errors import InputError
from longtake.core.schema.streams import ContentHashes

# A megabyte in all: quick on a network share, and spread so that a shared header is not enough.
SAMPLES = 16
SAMPLE_BYTES = 64 * 1024
CHUNK_BYTES = 4 * 1024 * 1024
# Enough to hold the header, which a recorder rewrites when it finishes.
HEAD_BYTES = 8192
_MAX_HOLES = 256
_SHORTEST_HOLE = bytes(4096)
_HOLE = re.compile(re.escape(_SHORTEST_HOLE) + b"\0*")


def fingerprint_of(file: BinaryIO, size: int | None = None, filled_samples: int = SAMPLES) -> str:
    """Return a file's fingerprint: its size and a hash of samples.

    To get an unfinished copy's, pass its `size`, or how many samples it had before its zeros.
    """
    digest = hashlib.sha256()
    size = file.seek(0, os.SEEK_END) if size is None else size
    length = min(size, SAMPLE_BYTES)
    for sample in range(SAMPLES):
        file.seek((size - length) * sample // (SAMPLES - 1))
        digest.update(file.read(length) if sample < filled_samples else bytes(length))
    return f"{size}-{digest.hexdigest()[:32]}"


def extend_fingerprint(sampled: str, whole: str) -> str:
    """Add a hash of the whole content to a fingerprint, for files whose samples are the same."""
    return f"{sampled}.{hashlib.sha256(whole.encode()).hexdigest()[:32]}"


def sampled_part(fingerprint: str) -> str:
    return fingerprint.partition(".")[0]


def size_in(fingerprint: str) -> int:
    size = fingerprint.partition("-")[0]
    return int(size) if re.fullmatch("[0-9]{1,18}", size) else 0


def is_all_sampled(fingerprint: str) -> bool:
    return size_in(fingerprint) <= SAMPLES * SAMPLE_BYTES


def version_of(status: os.stat_result) -> str:
    """Return a string that changes whenever a file does, even if its date is set back."""
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"


def content_of(chunks: Iterable[bytes]) -> ContentHashes:
    """Hash all of a file, and find its runs of zeros."""
    head, body = hashlib.sha256(), hashlib.sha256()
    holes: list[tuple[int, int]] = []
    size = filled = 0
    for chunk in chunks:
        edge = max(0, HEAD_BYTES - size)
        head.update(chunk[:edge])
        body.update(chunk[edge:])
        if inner := chunk.strip(b"\0"):
            start = size + len(chunk) - len(chunk.lstrip(b"\0"))
            if start - filled >= len(_SHORTEST_HOLE):
                holes.append((filled, start))
            if len(holes) < _MAX_HOLES and _SHORTEST_HOLE in inner:
                holes += ((start + run.start(), start + run.end()) for run in _HOLE.finditer(inner))
            del holes[_MAX_HOLES:]
            filled = start + len(inner)
        size += len(chunk)
    holes += [(filled, size)] * (filled < size)
    return ContentHashes(
        size=size, head=head.hexdigest()[:32], body=body.hexdigest()[:32], holes=holes
    )


def content_key(content: ContentHashes) -> str:
    """Return a string that two files share only if all their bytes are the same."""
    return f"{content.size}-{content.head}-{content.body}"


def is_completion_of(
    chunks: Iterable[bytes], size: int, earlier: ContentHashes, *, inner_holes: bool
) -> bool:
    """Say whether a file is a fuller copy of `earlier`: its zeros filled in, or more appended.

    Without `inner_holes`, only zeros at the earlier file's end may have been filled.
    """
    holes = [(start, end) for start, end in earlier.holes if inner_holes or end == earlier.size]
    then = content_of(_with_holes_zeroed(chunks, holes, earlier.size))
    filled = earlier.size - sum(end - start for start, end in earlier.holes)
    # A recorder rewrites its header, and then the rest must be long enough to identify it.
    same_start = then.head == earlier.head or (size > earlier.size and filled >= 2 * HEAD_BYTES)
    return same_start and (then.size, then.body) == (earlier.size, earlier.body)


def _with_holes_zeroed(
    chunks: Iterable[bytes], holes: list[tuple[int, int]], size: int
) -> Iterator[bytes]:
    offset = 0
    for chunk in chunks:
        kept = bytearray(chunk[: size - offset])
        for start, end in holes:
            first, last = max(start - offset, 0), min(end - offset, len(kept))
            if first < last:
                kept[first:last] = bytes(last - first)
        yield bytes(kept)
        if (offset := offset + len(kept)) >= size:
            return


_CONTENT = re.compile("([0-9]{1,18})-([0-9a-f]{32})-([0-9a-f]{32})")


@dataclass(frozen=True)
class FileIdentity:
    """The hashes that a client sends, so that a service can tell if it has the file already."""

    fingerprint: str
    version: str | None = None
    content: ContentHashes | None = None
    subtitles: str | None = None
    """The hash of the subtitle file that lies beside the video, if there is one."""

    def __str__(self) -> str:
        content = self.content and content_key(self.content)
        fields = {"version": self.version, "content": content, "subtitles": self.subtitles}
        return f"{self.fingerprint}?{urlencode({k: v for k, v in fields.items() if v})}"

    @classmethod
    def parse(cls, text: str) -> Self:
        fingerprint, _, query = text.partition("?")
        fields, content = dict(parse_qsl(query)), None
        if "content" in fields:
            if not (found := _CONTENT.fullmatch(fields["content"])):
                raise InputError("that fingerprint's content is malformed; upload the file")
            content = ContentHashes(size=int(found[1]), head=found[2], body=found[3])
        return cls(fingerprint, fields.get("version"), content, fields.get("subtitles"))
