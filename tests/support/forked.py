"""Runs the command with fake models in a process forked from one that has done its imports.

Those take seconds, and the tests start a few hundred processes.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]
FAKE_COMMAND = "tests.support.fake_command"

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "tests.support.preload"])


class Forked:
    """Like `subprocess.Popen`. Output is added to the files `out` and `err`, or else piped."""

    def __init__(self, arguments, environment, out=None, err=None):
        pipes = [] if out else [_context.Pipe(duplex=False) for _ in range(2)]
        outputs = [writer for _, writer in pipes] or [out, err]
        self._process = _context.Process(
            target=_run, args=(arguments, environment, outputs), daemon=True
        )
        self._process.start()
        self.pid = self._process.pid
        self._streams = [os.fdopen(os.dup(reader.fileno())) for reader, _ in pipes]
        self.stdout, self.stderr = self._streams or (None, None)
        for reader, writer in pipes:
            reader.close()
            writer.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()
        for stream in self._streams:
            stream.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(FAKE_COMMAND, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor(2) as readers:
            texts = [readers.submit(stream.read) for stream in self._streams]
            try:
                self.wait(timeout)
            finally:
                self.kill()
        return tuple(text.result() for text in texts)

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, environment, outputs):
    gc.freeze()  # A collection would copy every page that it shares with its parent.
    for number, output in enumerate(outputs, 1):
        with Path(output).open("a") if isinstance(output, str | Path) else output as file:
            os.dup2(file.fileno(), number)
    # The inherited streams remember what kind of file they were opened on.
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    os.chdir(ROOT)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.argv[1:] = arguments
    import_module(FAKE_COMMAND).run()
