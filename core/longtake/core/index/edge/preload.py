"""Reads files into the system's cache ahead of the searches that will need them.

Each search of a large library touches hundreds of pages that no earlier one did, and waits for the
disk at each. Reading them all in order takes less time than a hundred such searches lose.
"""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

# Each read takes the GIL back once, and stopping waits for one.
_READ_BYTES = 8 << 20
# The models and the system need the rest.
_MEMORY_SHARE = 0.5


class Preload:
    """Reads in a thread, and stops at the share of memory that the cache can hope to keep."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=read_through,
            args=(files, _room(), self._stopping),
            name="index-preload",
            daemon=True,
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()


def read_through(files: Sequence[Path], most: int, stopping: threading.Event) -> int:
    """Return the number of bytes read."""
    done, buffer = 0, bytearray(_READ_BYTES if files else 0)
    for path in files:
        # Its shard may have been dropped since. Any other failure is a search's to report.
        with suppress(OSError), path.open("rb", buffering=0) as file:
            while done < most and not stopping.is_set() and (size := file.readinto(buffer)):
                done += size
    return done


def _room() -> int:
    return int(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * _MEMORY_SHARE)
