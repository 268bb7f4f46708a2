import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count, islice

from tests.support.forked import ROOT, Forked

# Below the ports that the system hands out, and each process starts at a place of its own.
_ports = (10_000 + number % 20_000 for number in count(os.getpid() * 400))


@contextmanager
def running(*arguments, module=None, **variables):
    """Start the command with fake models, by a fork, or else `module` in a new interpreter."""
    arguments = list(map(str, arguments))
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    if module:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", module, *arguments]
        process = subprocess.Popen(command, cwd=ROOT, env=environment, **pipes)
    else:
        process = Forked(arguments, environment)
    with process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition, seconds=90, pause=0.05):
    """Wait for something that must happen. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


def free_port():
    """Return a port that nobody else will be given while its server is starting, or down."""
    for port in islice(_ports, 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")
