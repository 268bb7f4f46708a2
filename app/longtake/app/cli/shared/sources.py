"""Prepares a command line's sources: expands folders, checks files, and relays pipes."""

import os
import shutil
import stat
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from longtake.app.cli.shared.terminal import notify
from longtake.app.client.library import source_path
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, Unavailable
from longtake.core.scratch import scratch_folder
from longtake.core.text.stream_names import printable
from longtake.core.text.urls import is_url
from longtake.query.schemas.streams import StreamInfo

STANDARD_INPUT = "-"


def is_pipe(source: str) -> bool:
    with suppress(OSError, ValueError):
        return source == STANDARD_INPUT or stat.S_ISFIFO(Path(source).stat().st_mode)
    return False


@contextmanager
def relay_pipe(source: str, *, is_remote: bool) -> Iterator[str]:
    """Relay stdin or a pipe through a new named pipe, and yield its path for the server to open."""
    if is_remote:
        raise InputError("a pipe cannot reach a service; publish it by RTMP or UDP, and name that")
    if source == STANDARD_INPUT and sys.stdin.isatty():
        raise InputError("`-` reads standard input, which is a terminal; pipe a video into it")
    with scratch_folder() as folder:
        is_own = source == STANDARD_INPUT or source.startswith(("/dev/", "/proc/"))
        os.mkfifo(relay := folder / ("stdin" if is_own else Path(source).name))
        threading.Thread(target=_copy, args=(source, relay), name="pipe", daemon=True).start()
        yield str(relay)


def _copy(source: str, relay: Path) -> None:
    with ExitStack() as stack:
        origin = sys.stdin.fileno() if source == STANDARD_INPUT else source
        incoming = stack.enter_context(open(origin, "rb", buffering=0, closefd=origin == source))
        while relay.exists():
            # The pipe breaks when the library's owner exits, and the next owner opens it again.
            with suppress(BrokenPipeError), relay.open("wb", buffering=0) as outgoing:
                shutil.copyfileobj(incoming, outgoing)
                relay.unlink(missing_ok=True)


def expand_sources(
    named: Sequence[str],
    settings: Settings,
    *,
    check: bool = True,
    audio_track: int | None = None,
    programme: int | None = None,
) -> dict[str, bool]:
    """Expand folders into their media files, and return {source: whether it was in a folder}.

    With `check`, probe each named file too, so that a bad one is refused before any is added.
    """
    sources: dict[str, bool] = {}

    def check_file(source: str | Path) -> None:
        from longtake.ingest.sources.probing import probe  # Imports PyAV.

        probe(source, audio_track, programme)

    for given in named:
        if is_pipe(given) or is_url(given.strip()):
            sources[given] = False
            continue
        source = source_path(given)
        if os.path.isdir(source):  # noqa: PTH112  pathlib's raises on a folder that is closed to us.
            from longtake.ingest.sources.folders import media_in

            archive = settings.archive_folder
            for file in media_in(Path(source), notify, archive=archive, check=check_file):
                sources.setdefault(str(file), True)
            continue
        if check:
            check_file(source)
        sources[source] = False
    return sources


def add_or_skip(add: Callable[[], StreamInfo], source: str) -> StreamInfo | None:
    """Add a file that was found in a folder. If the error is about that file, only warn."""
    try:
        return add()
    except (InputError, Unavailable) as error:
        # A wrong token, model or setting is not about one file, and would refuse them all.
        if printable(Path(source).name) not in str(error):
            raise
        notify(f"left out: {error}")
        return None
