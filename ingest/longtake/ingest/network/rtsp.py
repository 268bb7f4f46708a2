"""Parses and rewrites the RTSP messages that pass through the relay."""

import re
from asyncio import StreamReader
from dataclasses import dataclass, replace
from hashlib import md5
from urllib.parse import unquote, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from longtake.core.text.urls import port_of

_MOST_HEADERS = 200
_MOST_BODY_BYTES = 1_000_000
_NOT_PASSED_ON = ("content-length", "location")
_HEADER = re.compile(r"([\w.-]+)[ \t]*:[ \t]*(.*)", re.ASCII)
_STATUS = re.compile(r"RTSP/\S+\s+(\d+)")
_REQUEST = re.compile(r"(\w+) (\S+) RTSP/\S+")


class NotRtsp(Exception):
    """The peer sent something that is not RTSP."""


@dataclass(frozen=True)
class RtspMessage:
    """A request or reply. It is re-serialised, so FFmpeg sees only what was parsed here."""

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
    """Return the next message, or the bytes of a packet that comes between messages."""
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
    host = parts.netloc.rpartition("@")[2] + ("" if parts.port else f":{port_of(parts)}")
    new = f"{parts.scheme}://{host}{old.removeprefix(relay)}"
    password = unquote(parts.password or "")
    headers = [
        (name, _signed_anew(value, password, method, new) if name == "Authorization" else value)
        for name, value in request.headers
    ]
    return RtspMessage(f"{method} {new} {version}", headers, request.body)


def _signed_anew(authorization: str, password: str, method: str, uri: str) -> str:
    """Recompute a Digest login for the new URL. A wrong one stays wrong, whoever sent it."""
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
