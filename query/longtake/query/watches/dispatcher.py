"""Delivers alerts to webhooks, from an outbox in the archive.

Each watch has one request out at a time, on a thread of its own, so a dead receiver holds up only
what is meant for it.
"""

import threading
import time
from collections.abc import Callable

from longtake.core.errors import LongtakeError
from longtake.core.schema.base import Record
from longtake.core.storage.archive import Archive
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import get_logger
from longtake.query.watches import webhooks
from longtake.query.watches.storage.alerts import AlertKey, AlertLog
from longtake.query.watches.storage.store import WatchStore

# After each failed attempt. They add up to a little over a day.
RETRY_SECONDS: tuple[float, ...] = (5, 30, 120, 600, 1800, 3600, 7200, 18_000, 28_800, 28_800)
_STORAGE_PAUSE_SECONDS = 5.0
_OUTBOX = "outbox"

log = get_logger()


class _Due(Record):
    attempts: int = 0
    at: float = 0


class WebhookDispatcher:
    def __init__(self, archive: Archive, store: WatchStore, is_mine: Callable[[str], bool]) -> None:
        self._archive = archive
        self._store = store
        self._is_mine = is_mine
        self._alerts = AlertLog(archive)
        self._changed = threading.Condition()
        self._queues: dict[str, dict[AlertKey, _Due]] = {}
        self._failing: set[str] = set()
        self._closed = False
        metrics.webhooks_waiting.set_function(lambda: sum(map(len, self._queues.copy().values())))
        for outcome in ("delivered", "retried", "failed"):
            metrics.webhooks.labels(outcome)

    def post(self, key: AlertKey) -> None:
        self._archive.create(f"{_OUTBOX}/{key}", _Due())
        self._queue(key, _Due())

    def resume(self) -> None:
        """Take up what an earlier process left."""
        for key in map(AlertKey.ending, self._archive.keys(_OUTBOX)):
            if self._is_mine(key.stream) and key not in self._queues.get(key.watch, ()):
                self._queue(key, self._archive.read_result(f"{_OUTBOX}/{key}", _Due) or _Due())

    def is_busy_with(self, stream: str) -> bool:
        """Say whether an alert has yet to be tried, at a receiver that is not known to be down."""
        with self._changed:
            working = (queue for watch, queue in self._queues.items() if watch not in self._failing)
            return any(k.stream == stream and not d.attempts for q in working for k, d in q.items())

    def close(self) -> None:
        """A request that is out is left behind, and sent again by the next process."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _queue(self, key: AlertKey, due: _Due) -> None:
        with self._changed:
            if key.watch not in self._queues:
                self._queues[key.watch] = {}
                threading.Thread(
                    target=self._work, args=(key.watch,), name="webhook", daemon=True
                ).start()
            self._queues[key.watch].setdefault(key, due)
            self._changed.notify_all()

    def _work(self, watch: str) -> None:
        while taken := self._take(watch):
            key, due = taken
            try:
                again = self._attempt(key, due) if self._is_mine(key.stream) else None
            except LongtakeError as error:
                log.warning("stage_waiting", stage="watch", cause=str(error))
                self._failing.add(watch)
                again = _Due(attempts=due.attempts, at=time.time() + _STORAGE_PAUSE_SECONDS)
            with self._changed:
                if again:
                    self._queues[watch][key] = again
                else:
                    del self._queues[watch][key]

    def _take(self, watch: str) -> tuple[AlertKey, _Due] | None:
        with self._changed:
            while (queue := self._queues[watch]) and not self._closed:
                key, due = min(queue.items(), key=lambda each: each[1].at)
                if (pause := due.at - time.time()) <= 0:
                    return key, due
                self._changed.wait(pause)
            del self._queues[watch]
            self._failing.discard(watch)
            return None

    def _attempt(self, key: AlertKey, due: _Due) -> _Due | None:
        """Return when to try again, if at all."""
        alert, watch = self._alerts.get(key), self._store.find(key.watch)
        if alert and alert.delivery == "pending":
            failure: webhooks.DeliveryFailure | None = webhooks.DeliveryFailure(
                "its watch was removed", True
            )
            if watch and watch.webhook:
                failure = webhooks.send(watch.webhook, alert)
            if self._closed:
                return None
            fields = {"watch": alert.watch_name, "alert": alert.id, "attempt": due.attempts + 1}
            (self._failing.add if failure else self._failing.discard)(key.watch)
            if failure and not failure.is_final and due.attempts < len(RETRY_SECONDS):
                log.warning("webhook_put_off", cause=failure.cause, **fields)
                metrics.webhooks.labels("retried").inc()
                due = _Due(attempts=due.attempts + 1, at=time.time() + RETRY_SECONDS[due.attempts])
                self._archive.replace(f"{_OUTBOX}/{key}", due)
                return due
            if failure:
                log.error("webhook_failed", cause=failure.cause, **fields)
            metrics.webhooks.labels("failed" if failure else "delivered").inc()
            self._alerts.settle(key, "failed" if failure else "delivered")
        self._archive.delete(f"{_OUTBOX}/{key}")
        return None
