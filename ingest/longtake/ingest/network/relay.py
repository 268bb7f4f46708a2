"""Proxies FFmpeg's RTSP and RTMPS connections through a loopback port, to check them.

By itself FFmpeg accepts any certificate, and follows an RTSP redirect to any host with the login.
It has no option to turn such redirects off.
"""

import asyncio
import socket
import threading
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from os import strerror

from longtake.core.errors import LongtakeError, Unavailable
from longtake.core.network import is_untrusted
from longtake.core.text import urls
from longtake.ingest.network import rtsp, tls
from longtake.ingest.network.connection import silence_error

_CHUNK_BYTES = 256 * 1024
_ENDINGS = (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError)


class Redirected(LongtakeError):
    def __init__(self, location: str) -> None:
        super().__init__("the source has moved")
        self.location = location


class LoopbackRelay:
    """Listens on loopback in a thread of its own, and forwards FFmpeg's connection to `url`."""

    def __init__(self, url: str, timeout: float) -> None:
        self.failure: Exception | None = None
        """Why the relay closed FFmpeg's connection."""
        self._target = url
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
            directions = [
                *map(asyncio.create_task, (outward(requests, server), inward(replies, client)))
            ]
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
            raise self._unreadable(_cause_of(error)) from None

    async def _pass_requests(self, reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(*_ENDINGS, rtsp.NotRtsp, KeyError):
            while True:
                if isinstance(message := await rtsp.read_message(reader), rtsp.RtspMessage):
                    self._is_playing |= message.method == "PLAY"
                    message = rtsp.readdressed(message, self._origin, self._target)
                writer.write(bytes(message))
                await writer.drain()

    async def _pass_replies(self, reader: StreamReader, writer: StreamWriter) -> None:
        """Forward replies and catch redirects. After PLAY none is followed, so parsing stops."""
        with suppress(*_ENDINGS):
            while not self._is_playing:
                try:
                    message = await rtsp.read_message(reader)
                except rtsp.NotRtsp:
                    self.failure = self._unreadable("it does not answer in RTSP")
                    return
                if isinstance(message, rtsp.RtspMessage) and 300 <= (message.status or 0) < 400:
                    self.failure = Redirected(message.header("location") or "")
                    return
                writer.write(bytes(message))
                await writer.drain()
        await _copy(reader, writer)

    def _unreadable(self, cause: str) -> Unavailable:
        return Unavailable(
            f"{urls.redacted(self._target)} cannot be read ({cause}); check its address and its "
            "publisher"
        )


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()


def _cause_of(error: Exception) -> str:
    if isinstance(error, ConnectionError) and error.errno:
        return strerror(error.errno)
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
