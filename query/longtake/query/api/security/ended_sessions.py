"""The cookies of those who have signed out. They are in the archive, for every replica to see."""

import time
from hashlib import sha256

from anyio import CapacityLimiter, to_thread

from longtake.core.archive import Archive

_PREFIX = "ended-sessions"
_LOOKUPS_AT_ONCE = 16


class EndedSessions:
    """Takes only cookies whose signature has been checked."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        # Its own, so that long requests cannot keep the page from being let in.
        self._threads = CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def has(self, cookie: str) -> bool:
        return await to_thread.run_sync(self._archive.exists, _key(cookie), limiter=self._threads)

    async def add(self, cookie: str) -> None:
        await to_thread.run_sync(self._add, cookie, limiter=self._threads)

    def _add(self, cookie: str) -> None:
        archive = self._archive
        archive.create(_key(cookie), b"")
        # A day is left for the clocks of replicas to differ by.
        edge = f"{_PREFIX}/{int(time.time()) - 86400:012d}"
        archive.delete_all([key for key in archive.keys(_PREFIX) if key < edge])


def expiry_of(cookie: str) -> int:
    return int(cookie.partition(".")[0])


def _key(cookie: str) -> str:
    return f"{_PREFIX}/{expiry_of(cookie):012d}-{sha256(cookie.encode()).hexdigest()}"
