"""Hands standard input, or any pipe, to whichever process owns the library."""

import os
import shutil
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from longtake.core.errors import InputError
from longtake.core.scratch import scratch_folder

STANDARD_INPUT = "-"


def is_pipe(source: str) -> bool:
    with suppress(OSError, ValueError):
        return source == STANDARD_INPUT or stat.S_ISFIFO(Path(source).stat().st_mode)
    return False


@contextmanager
def relayed(source: str, *, is_remote: bool) -> Iterator[str]:
    """Yield a named pipe that carries the source, since another process cannot open ours."""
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
            # The reader goes when the library changes hands, and the next owner opens it again.
            with suppress(BrokenPipeError), relay.open("wb", buffering=0) as outgoing:
                shutil.copyfileobj(incoming, outgoing)
                relay.unlink(missing_ok=True)
