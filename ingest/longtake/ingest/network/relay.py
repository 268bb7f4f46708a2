"""Proxies FFmpeg's RTSP and RTMPS connections through a loopback port, in order to check them.

By itself FFmpeg accepts any certificate, and follows an RTSP redirect to any host with the login.
It has no option to turn such redirects off.
"""

import asyncio
import re
import socket
import threading
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from hashlib import md5
from os import strerror
from urllib.parse import unquote, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from longtake.core.errors import LongtakeError
from longtake.core.network import is_untrusted
from longtake.core.text import urls
from longtake.ingest.network import tls
from longtake.ingest.network.connection import silence_error, unreadable_error

_CHUNK_BYTES = 256 * 1024
_ENDINGS = (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError)
_MOST_HEADERS = 200
_MOST_BODY_BYTES = 1_000_000
_NOT_PASSED_ON = ("content-length", "location")
_HEADER = re.compile(r"([\w.-]+)[ \t]*:[ \t]*(.*)", re.ASCII)
_STATUS = re.compile(r"RTSP/\S+\s+(\d+)")
_REQUEST = re.compile(r"(\w+) (\S+) RTSP/\S+")


class Redirected(LongtakeError):
    def __init__(self, location: str) -> None:
        super().__init__("the source has moved")
        self.location = location


class LoopbackRelay:
    """Listens on loopback in a thread of its own, and forwards FFmpeg's connection to `url`."""

    def __init__(self, url: str, timeout: float) -> None:
        self.failure: Exception | None = None
        """Why the relay closed FFmpeg's connection."""
        self._target, self._name = url, urls.redacted(url)
        self._parts = parts = urls.parse(urls.without_pin(url))
        self._timeout = timeout
        self._is_playing = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        scheme = parts.scheme.removesuffix("s")
        host = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._origin = f"{scheme}://{host}"
        login, at, _ = parts.netloc.rpartition("@")
        self.url = parts._replace(scheme=scheme, netloc=login + at + host).geturl()
        """The URL for FFmpeg to open."""
        self._loop, self._closed = asyncio.new_event_loop(), asyncio.Event()
        threading.Thread(target=self._run, name="relay", daemon=True).start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closed.set)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        with closing(await asyncio.start_server(self._forward, sock=self._listener)):
            await self._closed.wait()

    async def _forward(self, requests: StreamReader, client: StreamWriter) -> None:
        with closing(client), suppress(asyncio.CancelledError):
            try:
                replies, server = await self._connect()
            except LongtakeError as error:
                self.failure = error
                return
            is_rtsp = self._origin.startswith("rtsp")
            outward = self._pass_requests if is_rtsp else _copy
            inward = self._pass_replies if is_rtsp else _copy
            jobs = outward(requests, server), inward(replies, client)
            directions = [asyncio.create_task(job) for job in jobs]
            try:
                await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
            finally:
                server.transport.abort()
                for task in directions:
                    task.cancel()

    async def _connect(self) -> tuple[StreamReader, StreamWriter]:
        url, parts, timeout = self._target, self._parts, self._timeout
        try:
            context = tls.context_for(url, timeout) if parts.scheme.endswith("s") else None
            opening = asyncio.open_connection(parts.hostname, urls.port_of(parts), ssl=context)
            return await asyncio.wait_for(opening, timeout)
        except TimeoutError:
            raise silence_error(urls.redacted(url), timeout) from None
        except (OSError, UnicodeError) as error:
            if is_untrusted(error):
                raise tls.untrusted_error(url, timeout) from None
            raise unreadable_error(self._name, _cause_of(error)) from None

    async def _pass_requests(self, reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(*_ENDINGS, NotRtsp, KeyError):
            while True:
                if isinstance(message := await read_message(reader), RtspMessage):
                    self._is_playing |= message.method == "PLAY"
                    message = readdressed(message, self._origin, self._target)
                writer.write(bytes(message))
                await writer.drain()

    async def _pass_replies(self, reader: StreamReader, writer: StreamWriter) -> None:
        """Forward RTSP replies, failing at a redirect. After PLAY none is followed, so copy."""
        with suppress(*_ENDINGS):
            while not self._is_playing:
                try:
                    message = await read_message(reader)
                except NotRtsp:
                    self.failure = unreadable_error(self._name, "it does not answer in RTSP")
                    return
                if isinstance(message, RtspMessage) and 300 <= (message.status or 0) < 400:
                    self.failure = Redirected(message.header("location") or "")
                    return
                writer.write(bytes(message))
                await writer.drain()
        await _copy(reader, writer)


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()


def _cause_of(error: Exception) -> str:
    if isinstance(error, ConnectionError) and error.errno:
        return strerror(error.errno)
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


class NotRtsp(Exception):
    """The peer sent something that is not RTSP."""


@dataclass(frozen=True)
class RtspMessage:
    """An RTSP request or reply. It is re-serialised, so FFmpeg sees only what was parsed here."""

    line: str
    headers: list[tuple[str, str]]
    body: bytes

    @property
    def status(self) -> int | None:
        return int(found[1]) if (found := _STATUS.match(self.line)) else None

    @property
    def method(self) -> str:
        return self.line.partition(" ")[0]

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)

    def __bytes__(self) -> bytes:
        headers = [pair for pair in self.headers if pair[0].lower() not in _NOT_PASSED_ON]
        headers += [("Content-Length", str(len(self.body)))] if self.body else []
        lines = [self.line, *(f"{name}: {value}" for name, value in headers), "", ""]
        return "\r\n".join(lines).encode("latin-1") + self.body


async def read_message(reader: StreamReader) -> RtspMessage | bytes:
    """Return the next RTSP message, or the bytes of an interleaved RTP packet."""
    while (first := await reader.readexactly(1)) in b"\r\n":
        pass
    if first == b"$":
        head = await reader.readexactly(3)
        return first + head + await reader.readexactly(int.from_bytes(head[1:]))
    line, headers = first.decode("latin-1") + await _line(reader), []
    if not (_STATUS.match(line) or _REQUEST.fullmatch(line)):
        raise NotRtsp
    for _ in range(_MOST_HEADERS):
        if not (text := await _line(reader)):
            break
        if header := _HEADER.fullmatch(text):
            headers.append((header[1], header[2]))
    message = RtspMessage(line, headers, b"")
    length = (message.header("content-length") or "0").strip()
    if text or not re.fullmatch("[0-9]{1,9}", length) or int(length) > _MOST_BODY_BYTES:
        raise NotRtsp
    return replace(message, body=await reader.readexactly(int(length)))


async def _line(reader: StreamReader) -> str:
    return re.sub("[\r\n\0]", "", (await reader.readuntil(b"\n")).decode("latin-1"))


def readdressed(request: RtspMessage, relay: str, url: str) -> RtspMessage:
    """Rewrite a request that was sent to `relay` as if it had been sent straight to `url`."""
    method, _, rest = request.line.partition(" ")
    old, _, version = rest.rpartition(" ")
    if not old.startswith(relay):
        return request
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2] + ("" if parts.port else f":{urls.port_of(parts)}")
    new = f"{parts.scheme}://{host}{old.removeprefix(relay)}"
    password = unquote(parts.password or "")
    headers = [
        (name, _signed_anew(value, password, method, new) if name == "Authorization" else value)
        for name, value in request.headers
    ]
    return RtspMessage(f"{method} {new} {version}", headers, request.body)


def _signed_anew(authorization: str, password: str, method: str, uri: str) -> str:
    """Recompute a Digest `Authorization` header for a new URI, but only if it was valid before."""
    if not authorization.startswith("Digest "):
        return authorization
    given = parse_keqv_list(parse_http_list(authorization.removeprefix("Digest ")))
    if given["response"] != _digest(given, password, method, given["uri"]):
        return authorization
    signed = authorization.replace(given["response"], _digest(given, password, method, uri))
    return signed.replace(f'uri="{given["uri"]}"', f'uri="{uri}"')


def _digest(given: dict[str, str], password: str, method: str, uri: str) -> str:
    """Compute an HTTP Digest response (RFC 2617, 3.2.2.1)."""

    def hashed(*parts: str | bytes) -> str:
        data = (part if isinstance(part, bytes) else part.encode("latin-1") for part in parts)
        return md5(b":".join(data), usedforsecurity=False).hexdigest()

    secret = hashed(given["username"], given["realm"], password.encode())
    if given.get("algorithm") == "MD5-sess":
        secret = hashed(secret, given["nonce"], given.get("cnonce", ""))
    counted = [given["nc"], given["cnonce"], given["qop"]] if "qop" in given else []
    return hashed(secret, given["nonce"], *counted, hashed(method, uri))
