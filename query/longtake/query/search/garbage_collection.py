"""Pauses Python's cycle collector during a search.

A search keeps thousands of objects alive until it ends. The collector treats them as long-lived,
and so walks the whole heap every few dozen searches, which takes as long as a search does.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """Disable the collector. Only its disabler enables it, so overlaps cannot keep it off."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
