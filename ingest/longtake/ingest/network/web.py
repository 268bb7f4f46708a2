"""Makes a source's HTTP requests. Each one, redirects too, must go to an allowed host."""

import base64
import logging
import ssl
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from urllib.parse import unquote

import httpx2

from longtake.core.errors import AccessDenied, InputError, NotFound, Unavailable
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted, proxy_for
from longtake.core.schema.streams import Address
from longtake.core.text import urls
from longtake.core.text.stream_names import default_name
from longtake.ingest.network import tls
from longtake.ingest.network.connection import host_not_allowed

# httpx logs each whole URL, secrets included, which a program that logs at `INFO` would show.
_is_sending = ContextVar("is_sending", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _is_sending.get())
# How long a first response is held. It goes unused if another process records the stream.
HOLD_SECONDS = 5.0
_held: dict[str, "FirstResponse"] = {}
_lock = threading.Lock()


class WebClient:
    """An HTTP client for one source. Its login and headers go only to the source's own origin."""

    def __init__(self, address: Address, timeout: float) -> None:
        self.url = urls.without_login(urls.without_pin(address.url))
        self.name = urls.redacted(address.url)
        self.states_length = False
        self._address = address
        self._timeout = timeout
        self._private = dict(address.headers)
        parts = urls.parse(address.url)
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._private["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        self._client = httpx2.Client(
            timeout=timeout,
            follow_redirects=True,
            event_hooks={"request": [self._prepare]},
            transport=_PerOriginTransport(address, timeout),
        )

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def get(self, url: str, byte_range: str | None = None) -> Iterator[httpx2.Response]:
        """Stream a GET. httpx's errors may hold a URL, so they are not chained or quoted."""
        headers = {"Range": f"bytes={byte_range}"} if byte_range else {}
        if not url.lower().startswith(("http://", "https://")):
            raise AccessDenied(
                f"{self.name} names something that is not on the web; it is not read"
            )
        try:
            with closing(self._send(url, headers)) as response:
                self._check(response.status_code)
                yield response
        except httpx2.TimeoutException:
            raise Unavailable(
                f"{self.name} sent nothing for {self._timeout:g} s; check the source"
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise Unavailable(
                f"{self.name} cannot be read ({type(error).__name__}); check its address and its "
                "server"
            ) from None

    def _send(self, url: str, headers: dict[str, str]) -> httpx2.Response:
        mark = _is_sending.set(True)
        try:
            request = self._client.build_request("GET", url, headers=headers)
            return self._client.send(request, stream=True)
        finally:
            _is_sending.reset(mark)

    def chunks(self) -> Generator[bytes]:
        """Yield the body of the source's own URL, as it arrives."""
        with self.get(self.url) as response:
            self.states_length = "content-length" in response.headers
            yield from response.iter_bytes()

    def read(self, url: str, limit: int, byte_range: str | None = None) -> tuple[bytes, str]:
        """Download a URL, and return its content and its final URL after any redirects."""
        content = bytearray()
        with self.get(url, byte_range) as response:
            if byte_range and response.status_code != httpx2.codes.PARTIAL_CONTENT:
                raise InputError(f"{self.name} lists byte ranges, which its server does not serve")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > limit:
                    raise InputError(f"{self.name} has a part of over {limit // 10**6} MB")
            return bytes(content), str(response.url)

    def _prepare(self, request: httpx2.Request) -> None:
        hosts = self._address.hosts
        if hosts is not None and not urls.is_allowed(str(request.url), hosts):
            raise host_not_allowed(self.name, request.url.host)
        is_own = _is_own(request.url, self._address)
        for name, value in self._private.items():
            request.headers.pop(name, None)
            if is_own:
                request.headers[name] = value

    def _check(self, status: int) -> None:
        if status in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN):
            raise InputError(f"{self.name} refused access ({status}); check its login or headers")
        if status in (httpx2.codes.NOT_FOUND, httpx2.codes.GONE):
            raise NotFound(f"{self.name} is not there ({status}); check the path and the publisher")
        if not httpx2.codes.is_success(status):
            raise Unavailable(f"{self.name} answered {status}; check its server")


class _PerOriginTransport(httpx2.BaseTransport):
    """Gives each origin its own transport, with the proxy and certificates allowed for it."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        self._timeout = timeout
        self._transports: dict[tuple[str, bytes], httpx2.HTTPTransport] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url, source = request.url, self._address.url
        if (origin := (url.scheme, url.netloc)) not in self._transports:
            self._transports[origin] = self._transport_to(url)
        try:
            return self._transports[origin].handle_request(request)
        except httpx2.ConnectError as error:
            if not is_untrusted(error):
                raise
        if _is_own(url, self._address) and not proxy_for(source):
            raise tls.untrusted_error(source, self._timeout)
        raise Unavailable(
            f"{urls.redacted(source)} is not read from {url.host}, since {UNTRUSTED}; "
            f"{TRUST_REMEDY}"
        )

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()

    def _transport_to(self, url: httpx2.URL) -> httpx2.HTTPTransport:
        source = self._address.url
        has_secret = urls.HIDDEN in urls.redacted(source, default_name(source))
        is_public = not (has_secret or self._address.headers or urls.has_credentials(source))
        if url.scheme != "https":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading authorities takes time.
        else:
            try:
                own = source if _is_own(url, self._address) else str(url.copy_with(fragment=None))
                context = tls.context_for(own, self._timeout)
            except OSError as error:
                raise httpx2.ConnectError(type(error).__name__) from None
        return httpx2.HTTPTransport(context, proxy=proxy_for(str(url), is_public=is_public))


def _is_own(url: httpx2.URL, address: Address) -> bool:
    own = httpx2.URL(urls.without_login(address.url))
    return (url.scheme, url.host, url.port) == (own.scheme, own.host, own.port)


class FirstResponse:
    """The first HTTP response from a URL, read to learn what kind of source it is.

    Some servers accept only one request, so `hold` keeps it open for the recorder.
    """

    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        with ExitStack() as opened:
            self.web = opened.enter_context(closing(WebClient(address, timeout)))
            self._rest = opened.enter_context(closing(self.web.chunks()))
            self.head = next(self._rest, b"")
            self._opened = opened.pop_all()
        self._previewed = [self.head]

    def preview(self) -> Iterator[bytes]:
        """Yield the response's body, and keep what was read so that `content` repeats it."""
        yield self.head
        for chunk in self._rest:
            self._previewed.append(chunk)
            yield chunk

    def content(self) -> Iterator[bytes]:
        while self._previewed:
            yield self._previewed.pop(0)
        yield from self._rest

    def close_body(self) -> None:
        """Close this response. `web` can still make other requests."""
        self._rest.close()

    def close(self) -> None:
        self._opened.close()

    def hold(self) -> None:
        """Keep the response open for `first_response` to take, for at most `HOLD_SECONDS`."""
        key = self._address.model_dump_json()

        def give_up() -> None:
            with _lock:
                if _held.get(key) is self:
                    _held.pop(key).close()

        with _lock:
            if earlier := _held.get(key):
                earlier.close()
            _held[key] = self
        timer = threading.Timer(HOLD_SECONDS, give_up)
        timer.daemon = True
        timer.start()


def first_response(address: Address, timeout: float) -> FirstResponse:
    """Return the response held for this URL, headers and allowed hosts, or make a new request."""
    with _lock:
        held = _held.pop(address.model_dump_json(), None)
    return held or FirstResponse(address, timeout)
