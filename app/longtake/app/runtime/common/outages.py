"""Waiting out an outage: said once when it starts, and once when it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from longtake.core.telemetry.logs import get_logger
from longtake.indexer.worker import OUTAGE_ERRORS

T = TypeVar("T")

PAUSE_SECONDS = 2.0

log = get_logger()


class OutageRetry:
    """For work that is tried again and again."""

    def __init__(self) -> None:
        self.cause: str | None = None

    @contextmanager
    def trying(self) -> Iterator[None]:
        """An outage ends the block, and is kept as `cause`."""
        try:
            yield
        except OUTAGE_ERRORS as error:
            if self.cause is None:
                log.warning("stage_waiting", cause=str(error))
            self.cause = str(error)
        else:
            if self.cause is not None:
                log.info("stage_resumed")
            self.cause = None


async def retry_outages(
    attempt: Callable[[], Awaitable[T]], patience: OutageRetry | None = None
) -> T:
    patience = patience or OutageRetry()
    while True:
        with patience.trying():
            result = await attempt()
        if patience.cause is None:
            return result
        await asyncio.sleep(PAUSE_SECONDS)
