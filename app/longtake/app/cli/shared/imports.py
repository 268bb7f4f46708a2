"""Imports make objects that last, and searching those for garbage is a tenth of a start."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Collect no garbage in a block that imports this module for the first time."""
    if module in sys.modules:  # Freezing again would keep a running program's garbage.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def load(module: str) -> ModuleType:
    with importing(module):
        return import_module(module)
