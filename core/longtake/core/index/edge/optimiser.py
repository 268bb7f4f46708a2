"""Optimises a copy of a full shard in another process, because Edge holds the GIL meanwhile.

For the same reason, that worker process cannot notice that its parent has died. So a guard process
sits between them. It kills the worker when its own stdin closes, which happens on any exit.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from longtake.core.disk import sync
from longtake.core.index.edge.shard import ShardError, optimise

# -P keeps the user's working folder off the import path.
_COMMAND = (sys.executable, "-P", "-m", "longtake.core.index.edge.optimiser")
# Recording and the models get the processor first.
NICENESS = 10


class Optimiser:
    def __init__(self, copy: Path) -> None:
        # In a process group of its own, Ctrl-C reaches only the parent, which then cancels.
        self._guard = subprocess.Popen(
            [*_COMMAND, "guard", str(copy)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )

    def wait(self) -> None:
        """Wait until the child process has optimised and synced the shard's copy, or has failed."""
        assert self._guard.stdin
        assert self._guard.stdout
        with self._guard.stdout as output:
            last_line = output.read().decode(errors="replace").strip().rpartition("\n")[2]
        status = self._guard.wait()
        self._guard.stdin.close()
        if status != 0:
            raise ShardError(f"the optimiser ended with status {status}: {last_line}")

    def cancel(self) -> None:
        if self._guard.returncode is None:
            # Either error means that the guard and its worker have just ended.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)


def _guard(copy: str) -> int:
    worker = subprocess.Popen([*_COMMAND, "work", copy], stdin=subprocess.DEVNULL)

    def kill_when_abandoned() -> None:
        os.read(sys.stdin.fileno(), 1)
        worker.kill()

    threading.Thread(target=kill_when_abandoned, daemon=True).start()
    return worker.wait()


def _work(copy: str) -> int:
    os.nice(NICENESS)
    optimise(Path(copy))
    for path in [*Path(copy).rglob("*"), Path(copy)]:
        sync(path)
    return 0


if __name__ == "__main__":
    sys.exit({"guard": _guard, "work": _work}[sys.argv[1]](sys.argv[2]))
