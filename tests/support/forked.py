"""The command in a process of its own, forked from one that has already done its imports.

Those take seconds, and the cluster's tests start over a hundred processes.
"""

import gc
import multiprocessing
import os
import runpy
import signal
import sys
from pathlib import Path

from tests.support.processes import ROOT

FAKE_COMMAND = "tests.support.fake_command"

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        __name__,
        "longtake.app.cli",
        "longtake.app.runtime.cluster.worker",
        "longtake.app.runtime.cluster.runtime",
        "longtake.app.server.doctor",
        "longtake.app.server.library_server",
        "longtake.core.index.edge.embedded",
        "longtake.core.index.server",
        "tests.support.fakes",
        "faust.app",
    ]
)


class Forked:
    """Like `subprocess.Popen`, for the command with fake models. Output is added to two files."""

    def __init__(self, arguments, environment, out, err):
        self._process = _context.Process(
            target=_run, args=(arguments, environment, out, err), daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, "it never ended"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, environment, out, err):
    gc.freeze()  # A collection would copy every page that it shares with its parent.
    for path, stream in ((out, sys.stdout), (err, sys.stderr)):
        with Path(path).open("a") as file:
            os.dup2(file.fileno(), stream.fileno())
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    os.chdir(ROOT)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module(FAKE_COMMAND, run_name="__main__")
