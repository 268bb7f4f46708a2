"""Temporary folders that are cleaned up later even if the process that made them is killed.

Each is locked while it is in use, and the system frees the lock when its holder dies.
"""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

_PRIVATE_FOLDER = 0o700


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a new temporary folder: hidden in `parent`, or else in the system's usual place."""
    sweep_scratch(parent)
    parent, prefix = _parent_and_prefix(parent)
    while True:  # Another process may sweep it before it is locked.
        (folder := parent / f"{prefix}{uuid4().hex}").mkdir(_PRIVATE_FOLDER)
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            try:
                descriptor = stack.enter_context(_opened(folder))
            except FileNotFoundError:
                continue
            with suppress(OSError):  # Where nothing can be locked, nothing is swept either.
                fcntl.flock(descriptor, fcntl.LOCK_SH)
            if folder.exists():
                yield folder
                return


def sweep_scratch(parent: Path | None = None) -> None:
    """Delete the scratch folders that this user's killed processes left behind."""
    with suppress(OSError):  # There is no such place, or it cannot be listed.
        parent, prefix = _parent_and_prefix(parent)
        for folder in parent.glob(prefix + "[0-9a-f]" * 32):
            # It is in use, is another user's, or has gone.
            with suppress(OSError), _opened(folder) as descriptor:
                if os.fstat(descriptor).st_uid == os.getuid():
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)


def _parent_and_prefix(parent: Path | None) -> tuple[Path, str]:
    if parent is None:
        return Path(tempfile.gettempdir()), "longtake-scratch-"
    # On a network share, other machines do not see a folder's lock.
    return parent, f".longtake-{sha256(socket.gethostname().encode()).hexdigest()[:8]}-"


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
