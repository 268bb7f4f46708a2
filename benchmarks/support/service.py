"""Runs `longtake serve` in its own process, and measures its memory and CPU time."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import psutil

from longtake.app import Library, LongtakeError
from longtake.query.schemas.streams import StreamInfo

_SAMPLE_SECONDS = 0.25


class Usage:
    """Samples the resident memory of a process and its children, mapped files included."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.started = time.monotonic()
        self.peak_gigabytes = 0.0
        self._process = psutil.Process(process.pid)
        threading.Thread(target=self._sample, args=[process], daemon=True).start()

    def seconds(self) -> float:
        return time.monotonic() - self.started

    def cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:4])

    def listens_on(self) -> int | None:
        sockets = self._process.net_connections("tcp")
        return next(
            (socket.laddr.port for socket in sockets if socket.status == psutil.CONN_LISTEN), None
        )

    def metrics(self) -> str:
        with urlopen(f"http://127.0.0.1:{self.listens_on()}/metrics") as reply:
            return str(reply.read().decode())

    def _sample(self, process: subprocess.Popen[bytes]) -> None:
        while process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                family = [self._process, *self._process.children(recursive=True)]
                resident = sum(member.memory_info().rss for member in family)
                self.peak_gigabytes = max(self.peak_gigabytes, resident / 1e9)
            time.sleep(_SAMPLE_SECONDS)


@contextmanager
def serving(home: Path) -> Iterator[tuple[Library, Usage]]:
    command = [sys.executable, "-m", "longtake.app", f"--home={home}", "serve", "--port=0"]
    home.mkdir(parents=True, exist_ok=True)
    log = home.with_suffix(".log")
    with (
        log.open("ab") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as server,
    ):
        try:
            usage = Usage(server)
            # A library that is opened too soon would become the server itself.
            while not usage.listens_on():
                if server.poll() is not None:
                    raise LongtakeError(f"the service did not start: {log.read_text()}")
                time.sleep(0.05)
            with Library(home) as library:
                yield library, usage
        finally:
            server.terminate()


def following(library: Library, info: StreamInfo) -> Iterator[StreamInfo]:
    """Yield a stream's state each second until it is done."""
    while info.state == "indexing":
        time.sleep(1)
        yield (info := library.stream(info.name))
    if info.state != "done" or info.coverage.failed or info.coverage.skipped:
        raise LongtakeError(f"{info.name} is {info.state}, and not whole: {info.problem}")
