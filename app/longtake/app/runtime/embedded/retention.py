"""Applies retention, once a minute, to the embedded streams that have no running reducer."""

import threading
from collections.abc import Callable

from structlog.contextvars import bound_contextvars

from longtake.core.errors import LongtakeError, NotFound
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.logs import get_logger

ROUND_SECONDS = 60.0

log = get_logger()


class RetentionThread:
    """Calls `expire` with each stream's name, again and again until it says that nothing is due."""

    def __init__(self, catalog: Catalog, expire: Callable[[str], bool]) -> None:
        self._catalog = catalog
        self._expire = expire
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="janitor", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                for stream in self._catalog.streams():
                    self._visit(stream.name)
            except LongtakeError as error:
                log.warning("expiry_put_off", cause=str(error))
            self._stop.wait(ROUND_SECONDS)

    def _visit(self, name: str) -> None:
        with bound_contextvars(stream=name):
            try:
                # The pause lets requests take the runtime's lock between steps.
                while not self._stop.is_set() and self._expire(name):
                    self._stop.wait(0.01)
            except NotFound:
                return
            except LongtakeError as error:
                log.warning("expiry_put_off", cause=str(error))
