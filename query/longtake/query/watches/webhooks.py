"""One signed request, as the Standard Webhooks specification has it."""

import asyncio
import base64
import hmac
import json
import secrets
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote, urlsplit

import httpx2

from longtake.core import network
from longtake.core.errors import AccessDenied, InputError
from longtake.core.text import urls
from longtake.query.schemas.watches import Alert
from longtake.query.watches.storage.records import Webhook

# For the whole request, so that a receiver cannot hold it open by trickling.
TIMEOUT_SECONDS = 15.0
_SECRET_PREFIX = "whsec_"
_SECRET_BYTES = 32
_MISSHAPEN = "a webhook must look like https://host/path, with a password's signs percent-encoded"


@dataclass(frozen=True)
class DeliveryFailure:
    cause: str
    """Never quotes the URL or the reply."""
    is_final: bool = False


def new_webhook(url: str, hosts: Sequence[str] | None) -> Webhook:
    """`hosts` are those that the caller may name, or None for any."""
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(_MISSHAPEN)
    parts = urls.parse(url)
    try:
        called = httpx2.URL(urls.without_login(url)).host
    except (httpx2.InvalidURL, UnicodeError):
        raise InputError(_MISSHAPEN) from None
    # The host that is allowed, the one that is shown and the one that is called must be one.
    if not called or _place(urls.redacted(url)) != parts.netloc.rpartition("@")[2]:
        raise InputError(_MISSHAPEN)
    if hosts is not None and not urls.is_allowed(url, hosts):
        raise AccessDenied("that host is not in the service's webhook_hosts; add it there")
    key = base64.b64encode(secrets.token_bytes(_SECRET_BYTES)).decode()
    return Webhook(url=url, secret=_SECRET_PREFIX + key)


def shown(webhook: Webhook) -> str:
    """Chat services put the credential in the path, so that goes too."""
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


def _place(shown_url: str) -> str:
    return shown_url.partition("://")[2].partition("/")[0]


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


async def _post(request: httpx2.Request) -> int:
    # Not a client, which would log the URL. A transport knows no redirects or proxies either.
    async with httpx2.AsyncHTTPTransport(verify=_trust()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
        return response.status_code


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
