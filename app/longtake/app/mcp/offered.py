"""The streams that an assistant may use, and the check of a call's names against them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from unicodedata import normalize

from mcp.server.mcpserver.exceptions import ToolError

from longtake.app.client.library import Library
from longtake.app.mcp.opening import IdleClosingLibrary
from longtake.core.errors import InputError, LongtakeError, NotFound
from longtake.core.text.times import parse_time
from longtake.query.schemas.streams import StreamInfo

# The same words whether or not the library has that stream, so as not to reveal it.
_NO_SUCH_STREAM = "there is no such stream here; `list_streams` lists them"
# The start of the API's own error, which goes on to suggest a name that is alike.
_UNKNOWN_NAME = "no stream is named"


@dataclass(frozen=True)
class OfferedStreams:
    """Gives tools the library, and the names that they may pass to it."""

    use_library: IdleClosingLibrary
    only: Sequence[str] = ()
    """The names that `--stream` gave. Empty means all."""

    @contextmanager
    def library(self) -> Iterator[Library]:
        """Yield the library, and turn its errors into ones that the assistant is shown."""
        try:
            with self.use_library() as library:
                yield library
        except LongtakeError as error:
            is_unknown = isinstance(error, NotFound) and str(error).startswith(_UNKNOWN_NAME)
            raise ToolError(_NO_SUCH_STREAM if is_unknown else str(error)) from error

    def one(self, name: str) -> str:
        # As in the catalog, since a file's name may have its accents decomposed.
        if self.only and normalize("NFC", name) not in (normalize("NFC", n) for n in self.only):
            raise InputError(_NO_SUCH_STREAM)
        return name

    def several(self, library: Library, names: Sequence[str]) -> list[str]:
        """Return the names for a request. It is empty, meaning all, only if all are offered."""
        if names or not self.only:
            return list(map(self.one, names))
        if present := [stream.name for stream in self.listed(library)]:
            return present
        raise InputError("the library has none of the streams that `--stream` names")

    def listed(self, library: Library) -> list[StreamInfo]:
        if not self.only:
            return library.streams().streams
        found = []
        for name in dict.fromkeys(self.only):
            with suppress(NotFound):  # It may be added later, or have been removed.
                found.append(library.stream(name))
        return found


def recorded_until(stream: StreamInfo) -> float:
    return stream.coverage.recorded[-1][1] if stream.coverage.recorded else 0


def seconds_into(library: Library, stream: StreamInfo, time: str | float) -> float:
    """Convert any form of time to seconds from a stream's start."""
    when = parse_time(time)
    if isinstance(when, timedelta):
        return max(0, recorded_until(stream) - when.total_seconds())
    if not isinstance(when, datetime):
        return when
    # Only the service knows when each clip was on air. A stream's row is the range asked for.
    listed = library.use_tool("outline", {"level": "streams"}, streams=stream.name, since=when)
    return listed.rows[0].start
