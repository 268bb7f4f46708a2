"""Keeps an endpoint's limits in the archive, where every process of a library finds them."""

import json
import threading
import time
from collections.abc import Callable
from hashlib import sha256

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import LongtakeError
from longtake.core.models.endpoint.limits import EndpointLimits
from longtake.core.storage.archive import Archive
from longtake.core.telemetry.logs import log

# A server's limits can be raised, and none of its replies would say so.
LIFETIME_SECONDS = 24 * 3600
REREAD_SECONDS = 5


class LimitMemory:
    """One endpoint's limits. With no archive, or while it is down, this process alone has them."""

    def __init__(
        self, service: EndpointSettings, open_archive: Callable[[], Archive | None] = lambda: None
    ) -> None:
        # Extra fields can change the limits, as by turning thinking off or choosing a provider.
        identity = json.dumps([service.url, service.model, service.extra_body], sort_keys=True)
        digest = sha256(identity.encode()).hexdigest()
        self._key = f"endpoints/{digest}.json"
        self._open_archive = open_archive
        self._opened: Archive | None = None
        self._limits = EndpointLimits()
        self._is_stored = True
        self._reread_at = 0.0
        self._lock = threading.RLock()

    def get(self) -> EndpointLimits:
        if time.monotonic() >= self._reread_at:
            self._reread()
        limits = self._limits
        is_old = limits.learned_at and time.time() > limits.learned_at + LIFETIME_SECONDS
        return EndpointLimits() if is_old else limits

    def update(self, change: Callable[[EndpointLimits], EndpointLimits]) -> None:
        """Apply a change to the limits, and store them if they differ.

        Of two processes that store at once, one loses its change, and learns it again.
        """
        with self._lock:
            if change(known := self.get()) == known:
                return
            self._reread()
            changed = change(self.get())
            since = changed.learned_at or time.time()
            self._limits = changed.model_copy(update={"learned_at": since})
            self._is_stored = False
            self._reread()

    def set(self, **values: object) -> None:
        self.update(lambda known: known.model_copy(update=values))

    def forget(self) -> None:
        with self._lock:
            self._limits, self._is_stored = EndpointLimits(), True
            if archive := self._archive():
                archive.delete(self._key)

    def _archive(self) -> Archive | None:
        self._opened = self._opened or self._open_archive()
        return self._opened

    def _reread(self) -> None:
        """Store the limits if they have changed here, and otherwise read the stored ones."""
        self._reread_at = time.monotonic() + REREAD_SECONDS  # Other threads need not wait.
        with self._lock:
            try:
                if not (archive := self._archive()):
                    return
                if self._is_stored:
                    stored = archive.read_result(self._key, EndpointLimits)
                    self._limits = stored or EndpointLimits()
                else:
                    archive.replace(self._key, self._limits)
                    self._is_stored = True
            except LongtakeError as error:
                log.debug("endpoint_limits_not_shared", cause=str(error))
