"""Reads the index's files into the page cache in the background, ahead of searches.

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
    """A thread that reads files until they fill half of the machine's memory, or it is stopped."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._stopping = threading.Event()
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        args = files, int(memory * _MEMORY_SHARE), self._stopping
        self._thread = threading.Thread(None, read_through, "index-preload", args, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()


def read_through(files: Sequence[Path], max_bytes: int, stopping: threading.Event) -> int:
    """Read files in order, up to about `max_bytes`, and return the number of bytes read."""
    done, buffer = 0, bytearray(_READ_BYTES if files else 0)
    for path in files:
        # Its shard may have been dropped since. Any other failure is a search's to report.
        with suppress(OSError), path.open("rb", buffering=0) as file:
            while done < max_bytes and not stopping.is_set() and (size := file.readinto(buffer)):
                done += size
    return done
