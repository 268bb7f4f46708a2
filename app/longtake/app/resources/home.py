"""The paths in a library's folder, and the lock, address and token that processes share there."""

import fcntl
import os
import secrets
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from longtake.core.errors import InputError, Unavailable

if TYPE_CHECKING:
    from filelock import BaseFileLock

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8750
_PRIVATE_FILE, _PRIVATE_FOLDER = 0o600, 0o700
_ASKING_SECONDS = 3


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = folder / "index"
        self.people = folder / "people.sqlite"
        self.exports = folder / "exports"
        self.token_file = folder / "token"
        self._address_file = folder / "address"
        self._page_file = folder / "page"
        self._wanted_file = folder / "wanted"
        self._lock_file = folder / "lock"
        self._lock: BaseFileLock | None = None

    def try_to_own(self) -> bool:
        """Say whether we could take the folder's lock. The system frees it when its holder dies."""
        if self._lock is None and _is_held(self._lock_file):
            return False
        from filelock import FileLock, Timeout  # Slow to import, and only an owner needs it.

        self._lock = self._lock or FileLock(self._lock_file, thread_local=False)
        try:
            self.folder.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            self._forget_addresses()
            self._wanted_file.unlink(missing_ok=True)
        except Timeout:
            return False
        except OSError as error:
            raise InputError(
                f"cannot use {self.folder} as a library ({error.strerror}); set LONGTAKE_HOME to "
                "a folder that you can write to"
            ) from error
        return True

    def disown(self) -> None:
        if self._lock and self._lock.is_locked:
            self._forget_addresses()
            self._lock.release()

    def ask_for(self) -> None:
        """Ask an owner that is idle to give the folder up. Repeat this while waiting."""
        with suppress(OSError):  # On a full disk, the owner still closes it in its own time.
            self._wanted_file.touch(_PRIVATE_FILE)

    def is_asked_for(self) -> bool:
        try:
            return abs(time.time() - self._wanted_file.stat().st_mtime) < _ASKING_SECONDS
        except OSError:
            return False

    def token(self) -> str:
        """Return the library's API token, creating it if there is none yet."""
        if not (token := self._read(self.token_file)):
            self._write(self.token_file, token := secrets.token_urlsafe(32))
        return token

    def write_address(self, url: str) -> None:
        self._write(self._address_file, url)

    def address(self) -> str | None:
        return self._read(self._address_file)

    def write_page(self, url: str) -> None:
        self._write(self._page_file, url)

    def page(self) -> str | None:
        """Return the address that `serve` printed, if that is the process that has the folder."""
        return self._read(self._page_file)

    def _forget_addresses(self) -> None:
        self._address_file.unlink(missing_ok=True)
        self._page_file.unlink(missing_ok=True)

    def _read(self, path: Path) -> str | None:
        try:
            return path.read_text(encoding="utf-8").strip()
        except FileNotFoundError:
            return None

    def _write(self, path: Path, text: str) -> None:
        staged = path.with_suffix(".new")
        try:
            with open(staged, "w", opener=partial(os.open, mode=_PRIVATE_FILE)) as file:
                file.write(f"{text}\n")
            staged.replace(path)
        except OSError as error:
            raise Unavailable(
                f"cannot write to {self.folder} ({error.strerror}); check its free space"
            ) from error


def _is_held(lock_file: Path) -> bool:
    """Say, without importing filelock, whether the lock is surely held. Any doubt gives False."""
    try:
        with lock_file.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
