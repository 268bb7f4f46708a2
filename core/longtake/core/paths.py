"""Makes a path that a user typed absolute, and expands `~` in it."""

import os
from pathlib import Path


def absolute(path: str | os.PathLike[str]) -> Path:
    # pathlib's own expanduser raises on a name such as "~draft".
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111
