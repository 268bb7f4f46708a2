"""Time `longtake --help`, and a client command against a running service, from launch to exit."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from longtake.app import Library
from tests.support.media.programme import make_programme
from tests.support.processes import running

RUNS = 5
_LONGTAKE = str(Path(sys.executable).with_name("longtake"))
_COMMANDS = {
    "python": [sys.executable, "-c", "pass"],
    "help": [_LONGTAKE, "--help"],
    "client": [_LONGTAKE, "streams"],
}
_LABELS = {"python": "python -c pass", "help": "longtake --help", "client": "longtake streams"}


def measure() -> dict[str, float]:
    """Return the median seconds of `help`, of `client`, and of a bare `python` to compare with."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environment = os.environ | {"LONGTAKE_HOME": str(folder / "library"), "LONGTAKE_URL": ""}
        # An installed package has its bytecode, and a checkout writes it on the first run.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        with _serving(folder / "library"):
            # The commands take turns, so that a busy moment is shared among them.
            _, *rounds = (
                {name: _seconds(command, environment) for name, command in _COMMANDS.items()}
                for _ in range(1 + RUNS)
            )
    return {name: statistics.median(times[name] for times in rounds) for name in _COMMANDS}


@contextmanager
def _serving(home: Path) -> Iterator[None]:
    """Serve a library with one stream, indexed by the tests' fake models."""
    with running(
        "--home", home, "serve", "--port", 0, module="tests.support.fake_command"
    ) as service:
        if not service.stdout.readline():
            raise RuntimeError(f"the service did not start: {service.stderr.read()}")
        with Library(home) as library:
            library.index(make_programme(home.with_name("programme.mp4")), live=False)
        yield


def _seconds(command: list[str], environment: dict[str, str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main() -> None:
    for name, seconds in measure().items():
        print(f"{_LABELS[name]:<18}{seconds:>6.2f} s")


if __name__ == "__main__":
    main()
