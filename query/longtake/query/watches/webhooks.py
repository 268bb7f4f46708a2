"""Delivers alerts to webhooks from an outbox in the archive, with Standard Webhooks signatures.

Each watch has one request out at a time, on its own thread, so a dead receiver delays no other.
"""

import asyncio
import base64
import hmac
import json
import secrets
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote, urlsplit

import httpx2

from longtake.core import network
from longtake.core.errors import AccessDenied, InputError, LongtakeError
from longtake.core.retry import Backoff
from longtake.core.schema.base import Record
from longtake.core.storage.archive import Archive
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import log
from longtake.core.text import urls
from longtake.query.schemas.watches import Alert
from longtake.query.watches.storage.alerts import AlertKey, AlertLog
from longtake.query.watches.storage.records import Webhook
from longtake.query.watches.storage.store import WatchStore

# The delay after each failed attempt. They add up to a little over a day.
RETRY_SECONDS: tuple[float, ...] = (5, 30, 120, 600, 1800, 3600, 7200, 18_000, 28_800, 28_800)
# An error from the archive does not count as an attempt.
_STORAGE_BACKOFF = Backoff(5, 5)
_OUTBOX = "outbox"
# For the whole request, so that a receiver cannot hold it open by trickling.
TIMEOUT_SECONDS = 15.0
_SECRET_PREFIX = "whsec_"
_SECRET_BYTES = 32
_BAD_URL = "a webhook must look like https://host/path, with a password's signs percent-encoded"


class _NextAttempt(Record):
    attempts: int = 0
    at: float = 0


@dataclass(frozen=True)
class DeliveryFailure:
    cause: str
    """Why delivery failed. It never quotes the URL or reply, which may hold credentials."""
    is_final: bool = False


class WebhookDispatcher:
    """Sends and retries the webhooks of the streams for which `is_mine` is true."""

    def __init__(self, archive: Archive, store: WatchStore, is_mine: Callable[[str], bool]) -> None:
        self._archive = archive
        self._store = store
        self._is_mine = is_mine
        self._alerts = AlertLog(archive)
        self._changed = threading.Condition()
        self._queues: dict[str, dict[AlertKey, _NextAttempt]] = {}
        self._failing: set[str] = set()
        self._closed = False
        metrics.webhooks_waiting.set_function(lambda: sum(map(len, self._queues.copy().values())))
        for outcome in ("delivered", "retried", "failed"):
            metrics.webhooks.labels(outcome)

    def enqueue(self, key: AlertKey) -> None:
        self._archive.create(f"{_OUTBOX}/{key}", _NextAttempt())
        self._queue(key, _NextAttempt())

    def resume(self) -> None:
        """Queue the deliveries that an earlier process left in the outbox."""
        for key in map(AlertKey.parse, self._archive.keys(_OUTBOX)):
            if self._is_mine(key.stream) and key not in self._queues.get(key.watch, ()):
                due = self._archive.read_result(f"{_OUTBOX}/{key}", _NextAttempt)
                self._queue(key, due or _NextAttempt())

    def is_busy_with(self, stream: str) -> bool:
        """Say whether a stream's alert awaits its first delivery. Failing watches do not count."""
        with self._changed:
            working = (queue for watch, queue in self._queues.items() if watch not in self._failing)
            return any(k.stream == stream and not d.attempts for q in working for k, d in q.items())

    def close(self) -> None:
        """Stop sending. A request in flight is abandoned, and the next process sends it again."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _queue(self, key: AlertKey, due: _NextAttempt) -> None:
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
                at = time.time() + _STORAGE_BACKOFF.after_attempts(1)
                again = _NextAttempt(attempts=due.attempts, at=at)
            with self._changed:
                if again:
                    self._queues[watch][key] = again
                else:
                    del self._queues[watch][key]

    def _take(self, watch: str) -> tuple[AlertKey, _NextAttempt] | None:
        with self._changed:
            while (queue := self._queues[watch]) and not self._closed:
                key, due = min(queue.items(), key=lambda pair: pair[1].at)
                if (pause := due.at - time.time()) <= 0:
                    return key, due
                self._changed.wait(pause)
            del self._queues[watch]
            self._failing.discard(watch)
            return None

    def _attempt(self, key: AlertKey, due: _NextAttempt) -> _NextAttempt | None:
        """Try one delivery. Return when to try again, or None after success or a final failure."""
        alert, watch = self._alerts.get(key), self._store.find(key.watch)
        if alert and alert.delivery == "pending":
            failure: DeliveryFailure | None = DeliveryFailure("its watch was removed", True)
            if watch and watch.webhook:
                failure = send(watch.webhook, alert)
            if self._closed:
                return None
            fields = {"watch": alert.watch_name, "alert": alert.id, "attempt": due.attempts + 1}
            (self._failing.add if failure else self._failing.discard)(key.watch)
            if failure and not failure.is_final and due.attempts < len(RETRY_SECONDS):
                log.warning("webhook_put_off", cause=failure.cause, **fields)
                metrics.webhooks.labels("retried").inc()
                at = time.time() + RETRY_SECONDS[due.attempts]
                due = _NextAttempt(attempts=due.attempts + 1, at=at)
                self._archive.replace(f"{_OUTBOX}/{key}", due)
                return due
            if failure:
                log.error("webhook_failed", cause=failure.cause, **fields)
            metrics.webhooks.labels("failed" if failure else "delivered").inc()
            self._alerts.set_delivery(key, "failed" if failure else "delivered")
        self._archive.delete(f"{_OUTBOX}/{key}")
        return None


def new_webhook(url: str, hosts: Sequence[str] | None) -> Webhook:
    """Validate a URL against the allowed `hosts` (None allows any), and make its signing secret."""
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(_BAD_URL)
    parts = urls.parse(url)
    try:
        called = httpx2.URL(urls.without_login(url)).host
    except (httpx2.InvalidURL, UnicodeError):
        raise InputError(_BAD_URL) from None
    # Parsers can disagree about a URL. The host that is checked, shown and called must be the same.
    shown = urls.redacted(url).partition("://")[2].partition("/")[0]
    if not called or shown != parts.netloc.rpartition("@")[2]:
        raise InputError(_BAD_URL)
    if hosts is not None and not urls.is_allowed(url, hosts):
        raise AccessDenied("that host is not in the service's webhook_hosts; add it there")
    key = base64.b64encode(secrets.token_bytes(_SECRET_BYTES)).decode()
    return Webhook(url=url, secret=_SECRET_PREFIX + key)


def displayed_url(webhook: Webhook) -> str:
    """Return only the scheme and host, since chat services put a credential in the path."""
    parts = urlsplit(urls.without_login(webhook.url))
    return f"{parts.scheme}://{parts.netloc}"


def send(webhook: Webhook, alert: Alert) -> DeliveryFailure | None:
    try:
        status = asyncio.run(asyncio.wait_for(_post(_request(webhook, alert)), TIMEOUT_SECONDS))
    except TimeoutError:
        return DeliveryFailure(f"it did not answer in {TIMEOUT_SECONDS:g} s")
    except Exception as error:  # noqa: BLE001  The text of any of them may hold the URL.
        if network.is_untrusted(error):
            return DeliveryFailure(network.UNTRUSTED)
        return DeliveryFailure(f"it cannot be reached ({type(error).__name__})")
    if httpx2.codes.is_success(status):
        return None
    remark = ", and redirects are not followed" if httpx2.codes.is_redirect(status) else ""
    return DeliveryFailure(f"it answered {status}{remark}", is_final=status == httpx2.codes.GONE)


async def _post(request: httpx2.Request) -> int:
    # An httpx client would log the URL. A bare transport does not, nor uses redirects or proxies.
    async with httpx2.AsyncHTTPTransport(verify=_ssl_context()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
        return response.status_code


def _request(webhook: Webhook, alert: Alert) -> httpx2.Request:
    data = alert.model_dump(mode="json", exclude={"delivery"})
    body = json.dumps({"type": "alert.raised", "timestamp": data["raised"], "data": data})
    now, key = str(int(time.time())), base64.b64decode(webhook.secret.removeprefix(_SECRET_PREFIX))
    signature = hmac.digest(key, f"{alert.id}.{now}.{body}".encode(), "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "longtake",
        "webhook-id": alert.id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    if (parts := urlsplit(webhook.url)).username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    url = urls.without_login(webhook.url)
    return httpx2.Request("POST", url, headers=headers, content=body.encode())


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
