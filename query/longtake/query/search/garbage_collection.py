"""Holds Python's cycle collector off during a search.

A search keeps thousands of objects alive, and frees them all as it ends. The collector takes them
for long-lived ones, and so walks the whole heap every few dozen searches, for as long as one takes.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """The search that paused it resumes it, so overlapping ones cannot keep it off for good."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
