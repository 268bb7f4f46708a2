"""The `export_clip` tool, which is the only one that writes, and the one folder that it writes to.

A model that has read the footage chooses the arguments, so none of them is a path or a name.
"""

import html
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from longtake.app.client.cancelling import raise_if_cancelled
from longtake.app.client.library import Library
from longtake.app.mcp.offered import OfferedStreams, recorded_until, seconds_into
from longtake.core import ranges
from longtake.core.errors import InputError, Unavailable
from longtake.core.scratch import scratch_folder
from longtake.core.text.stream_names import printable
from longtake.core.text.times import clock, clock_ranges, clock_tenths
from longtake.query.schemas.base import Time

MAX_CLIP_SECONDS = 600
_PREFIX, _SUFFIX = "longtake-", ".mp4"
_MAX_STEM_CHARACTERS = 40
# A smaller clip counts as this much, so that the number of files is bounded too.
_MIN_BYTES = 1_000_000
_QUOTED_SECONDS = 20
_PRIVATE_FOLDER = 0o700


@dataclass(frozen=True)
class ExportsFolder:
    """A folder that clips are added to, up to a total size. Nothing in it is changed or deleted."""

    path: Path
    gigabytes: float
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, library: Library, stream: str, start: float, end: float) -> Path:
        """Export a range under a name that nothing has yet, and return its path."""
        try:
            # One at a time, since a clip's size is known only once it is written.
            with self._lock:
                for folder in (self.path.parent, self.path):
                    folder.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
                self._check_room(0)
                with scratch_folder(self.path) as scratch:
                    clip = library.export(
                        stream, scratch / f"clip{_SUFFIX}", since=start, until=end
                    )
                    self._check_room(clip.stat().st_size)
                    raise_if_cancelled()
                    return clip.replace(self._claim(_stem(stream, start, end)))
        except OSError as error:
            raise Unavailable(
                f"cannot write to {printable(self.path)} ({error.strerror}); the user can set "
                "another folder with --exports"
            ) from error

    def _check_room(self, size: int) -> None:
        sizes = [size, *(path.lstat().st_size for path in self.path.glob(f"{_PREFIX}*{_SUFFIX}"))]
        if sum(max(each, _MIN_BYTES) for each in sizes) > self.gigabytes * 1e9:
            raise InputError(
                f"the clips in {printable(self.path)} would pass {self.gigabytes:g} GB; the user "
                "can move some away, or raise --export-gigabytes"
            )

    def _claim(self, stem: str) -> Path:
        """Create an empty file. That fails where anything has the name, even a broken symlink."""
        endings = (f"-{number}" if number > 1 else "" for number in count(1))
        while True:
            with suppress(FileExistsError):
                (path := self.path / f"{stem}{next(endings)}{_SUFFIX}").touch(exist_ok=False)
                return path


@dataclass(frozen=True)
class ExportTool:
    offered: OfferedStreams
    folder: ExportsFolder

    def export_clip(self, stream: str, since: Time, until: Time) -> str:
        """Save up to 10 minutes as a new MP4 in the user's exports folder, if the user wants it."""
        with self.offered.library() as library:
            info = library.stream(self.offered.one(stream))
            start, end = (seconds_into(library, info, time) for time in (since, until))
            if start >= end:
                raise InputError("that range is empty; until must be later than since")
            if start >= (last := recorded_until(info)):
                raise InputError(f"that range has no footage; the stream ends at {clock(last)}")
            if (end := min(end, last)) - start > MAX_CLIP_SECONDS:
                raise InputError(f"a clip lasts at most {clock(MAX_CLIP_SECONDS)}; ask for less")
            said = list(_words_at_the_edges(library, info.name, start, end))
            path = self.folder.add(library, info.name, start, end)
        size = f"{end - start:.1f} s, {path.stat().st_size / 1e6:.1f} MB"
        lines = [f"Saved {clock_tenths(start)}-{clock_tenths(end)} ({size}) as {path}", *said]
        if gaps := ranges.within(info.coverage.gaps, [(start, end)]):
            lines.append(f"Nothing was recorded in {clock_ranges(gaps)}.")
        return "\n".join(lines)


def _words_at_the_edges(library: Library, stream: str, start: float, end: float) -> Iterator[str]:
    """Yield what is said in a clip, or near its ends, so that a cut sentence can be noticed."""
    parts = {"Said in it": (start, end)}
    if end - start > 2 * _QUOTED_SECONDS:
        parts = {
            f"Said in its first {_QUOTED_SECONDS} s": (start, start + _QUOTED_SECONDS),
            f"Said in its last {_QUOTED_SECONDS} s": (end - _QUOTED_SECONDS, end),
        }
    for title, (since, until) in parts.items():
        if words := _said(library, stream, since, until):
            yield f"{title}: {words}"


def _said(library: Library, stream: str, since: float, until: float) -> str:
    """Return the words of a range's subtitles, which leave out a word that is mostly outside it."""
    with scratch_folder() as folder:
        try:
            path = library.export(stream, folder / "said.vtt", since=since, until=until)
        except InputError:  # Subtitles that would be empty are refused.
            return ""
        _, *cues = path.read_text(encoding="utf-8").split("\n\n")
    return html.unescape(" ".join(row for cue in cues for row in cue.splitlines()[1:]))


def _stem(stream: str, start: float, end: float) -> str:
    name = re.sub(r"\W+", "-", stream)[:_MAX_STEM_CHARACTERS].strip("-") or "stream"
    return f"{_PREFIX}{name}-{clock(start)}-{clock(end)}".replace(":", ".")
