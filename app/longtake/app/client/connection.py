"""Connects to a library's HTTP API, and starts a server in this process if none is running.

One process at a time owns a library folder, and serves its API on loopback for the others. When the
owner exits, a client takes over.
"""

import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar, cast

import httpx2
from pydantic import BaseModel, ValidationError

from longtake.app.client.cancelling import make_cancellable, raise_if_cancelled
from longtake.app.resources.home import Home
from longtake.core.config.saved import LoadedSettings
from longtake.core.errors import AccessDenied, InputError, LongtakeError, Stopped, Unavailable
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted, proxy_for
from longtake.core.telemetry.logs import log
from longtake.query.schemas.problems import Problem, from_problem
from longtake.query.schemas.service import ServiceInfo

if TYPE_CHECKING:
    from longtake.app.server.library_server import LibraryServer

T = TypeVar("T")

_CONNECT_SECONDS = 5
_HANDSHAKE_SECONDS = 20
_POLL_SECONDS = 0.1
_LOG_WAIT_AFTER_SECONDS = 5
_MAX_TAKEOVERS = 5


class LibraryConnection:
    def __init__(self, settings: LoadedSettings) -> None:
        self.owner: LibraryServer | None = None
        self.generation = 0
        """The number of connections made. It rises when another process takes over the library."""
        self.models_differ = False
        self.settings = settings
        self.home = Home(settings.home)
        self._client: httpx2.Client | None = None
        self._lock = threading.RLock()

    @property
    def is_remote(self) -> bool:
        """Whether the work is done on other machines, which cannot see this one's files."""
        return bool(self.settings.url or self.settings.kafka_brokers)

    def upload(self, content: Iterator[bytes], size: int, options: BaseModel) -> bytes:
        client, params = self.connect(), options.model_dump(exclude_none=True)
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        try:
            sent = client.post("/uploads", content=content, params=params, headers=headers)
            return _body(client, sent)
        except httpx2.TransportError as error:
            raise _unreachable(client, error) from error

    def call(self, method: str, path: str, body: BaseModel | None = None, **params: Any) -> bytes:
        sent = _request_options(body, params)
        return self._with_failover(lambda http: _body(http, http.request(method, path, **sent)))

    def download(
        self, file: BinaryIO, method: str, path: str, body: BaseModel | None = None, **params: Any
    ) -> None:
        """Stream a route's reply into a file. An exception closes the connection."""

        def fetch(client: httpx2.Client) -> None:
            with client.stream(method, path, **_request_options(body, params)) as response:
                # If another server answers at this URL, its page must not replace the user's file.
                if not response.is_success or "content-disposition" not in response.headers:
                    raise _error_of(client, response)
                file.seek(0)
                file.truncate()
                file.writelines(response.iter_bytes())

        self._with_failover(fetch)

    def follow(self, path: str, body: BaseModel, on_progress: Callable[[str], object]) -> str:
        """POST, pass progress events to `on_progress`, and return the result. Raising cancels."""

        def listen(client: httpx2.Client) -> str:
            with client.stream("POST", path, content=body.model_dump_json()) as response:
                if not response.is_success:
                    raise _error_of(client, response)
                for event in httpx2.EventSource(response, max_event_size=None):
                    if event.event == "problem":
                        raise from_problem(Problem.model_validate_json(event.data))
                    if event.event != "progress":
                        return event.data
                    on_progress(event.data)
            raise httpx2.ReadError("it hung up before its answer")

        return self._with_failover(listen)

    def _with_failover(self, exchange: Callable[[httpx2.Client], T]) -> T:
        """Make a request. If the process that serves the folder exits, reconnect and repeat it."""
        for _ in range(_MAX_TAKEOVERS):
            client = self.connect()
            try:
                return exchange(client)
            except (httpx2.TransportError, Stopped) as error:
                raise_if_cancelled()
                if self.settings.url or self.owner:
                    raise _unreachable(client, error) from error
                with self._lock:
                    if self._client is client:
                        self._client = None
        raise Unavailable(f"the processes that own {self.home.folder} keep exiting; see their logs")

    def connect(self, *, fresh_index: bool = False) -> httpx2.Client:
        with self._lock:
            if self._client is None:
                self.models_differ = False
                if url := self.settings.url:
                    if self.settings.token is None:
                        raise AccessDenied(f"{url} needs a token; set LONGTAKE_TOKEN")
                    self._client = _http_client(url, self.settings.token.get_secret_value())
                elif self.is_remote:
                    self._client = self._start_server()
                else:
                    self._client = self._connect_to_folder(fresh_index)
                self.generation += 1
            return self._client

    def own(self, listen: tuple[str, int]) -> "LibraryServer":
        """Serve the library at `listen`, first waiting until no other process holds its folder."""
        if self.is_remote:
            if self.settings.token is None:
                raise InputError("a cluster's API needs a token; set LONGTAKE_TOKEN")
        elif not self.home.try_to_own():
            log.info("waiting_for_library", cause="another longtake has it open, until it exits")
            while not self.home.try_to_own():
                self.home.ask_for()
                time.sleep(_POLL_SECONDS)
        self._client = self._start_server(listen=listen)
        return cast("LibraryServer", self.owner)

    def close(self) -> None:
        if self.owner:
            try:
                self.owner.close()
            finally:
                self.owner = None
                self.home.disown()
        if self._client:
            self._client.close()
            self._client = None

    def _connect_to_folder(self, fresh_index: bool) -> httpx2.Client:
        """Connect to the process that serves the library's folder, or else serve it from here."""
        log_at: float | None = time.monotonic() + _LOG_WAIT_AFTER_SECONDS
        while not self.home.try_to_own():
            if address := self.home.address():
                client = _http_client(address, self.home.token())
                # An owner that is starting or exiting does not answer.
                with suppress(httpx2.TransportError, Stopped):
                    self._warn_of_other_models(client)
                    return client
                client.close()
            if log_at and time.monotonic() > log_at:
                cause = "another longtake has it, and is not answering"
                log.info("waiting_for_library", cause=cause)
                log_at = None
            time.sleep(_POLL_SECONDS)
        return self._start_server(fresh_index=fresh_index)

    def _start_server(self, **options: Any) -> httpx2.Client:
        try:
            from longtake.app.server.library_server import LibraryServer

            self.owner = LibraryServer(self.settings, self.home, **options)
        except BaseException:
            self.home.disown()
            raise
        return _http_client(self.owner.url, self.owner.token)

    def _warn_of_other_models(self, client: httpx2.Client) -> None:
        body = _body(client, client.get("/info", timeout=_HANDSHAKE_SECONDS))
        theirs = ServiceInfo.model_validate_json(body).models
        ours = self.settings.refreshed().model_choices()
        if differing := {role: model for role, model in theirs.items() if ours.get(role) != model}:
            self.models_differ = True
            cause = "the running longtake's models are used, not this command's; stop it to change"
            log.warning("model_settings_differ", cause=cause, **differing)


def _http_client(url: str, token: str) -> httpx2.Client:
    return httpx2.Client(
        base_url=f"{url}/v1",
        headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        event_hooks={"request": [make_cancellable]},
        # A question takes as long as its model calls, which have limits of their own.
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        # With a transport of its own, the client takes no proxy from the environment.
        transport=httpx2.HTTPTransport(
            proxy=proxy_for(url),
            limits=httpx2.Limits(keepalive_expiry=1),
            # Loading CA certificates takes longer than a request, and plain HTTP needs none.
            verify=url.startswith("https:") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        ),
    )


def _body(client: httpx2.Client, response: httpx2.Response) -> bytes:
    if not response.is_success:
        raise _error_of(client, response)
    return response.content


def _request_options(body: BaseModel | None, params: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in params.items() if value is not None}
    return {"content": body.model_dump_json() if body else None, "params": given}


def _error_of(client: httpx2.Client, response: httpx2.Response) -> LongtakeError:
    try:
        return from_problem(Problem.model_validate_json(response.read()))
    except ValidationError:
        # A proxy in front of the service gives these while no replica is up.
        return (Unavailable if response.status_code in (502, 503, 504) else LongtakeError)(
            f"{client.base_url} gave status {response.status_code}, and not as longtake would; "
            "check LONGTAKE_URL"
        )


def _unreachable(client: httpx2.Client, error: Exception) -> Unavailable:
    if is_untrusted(error):
        return Unavailable(
            f"the service at {client.base_url} is not used, since {UNTRUSTED}; {TRUST_REMEDY}"
        )
    return Unavailable(
        f"cannot reach the service at {client.base_url} ({error}); start it, or check LONGTAKE_URL"
    )
