"""An RTSP camera on loopback that sends silence, and asks for a digest of each request's URL."""

import time
from contextlib import contextmanager
from hashlib import md5
from http.client import parse_headers
from types import SimpleNamespace
from urllib.request import parse_http_list, parse_keqv_list

from tests.support.servers.tls import serving

LOGIN = "me:secret"
_DESCRIPTION = "v=0\r\ns=-\r\nt=0 0\r\nm=audio 0 RTP/AVP 0\r\na=control:sound\r\n"


@contextmanager
def rtsp_camera(login=LOGIN):
    """`requests` lists each method, URL and headers. `moved_to` is where it redirects."""
    camera = SimpleNamespace(requests=[], moved_to=None)

    def converse(connection):
        file = connection.makefile("rb")
        while line := file.readline().decode():
            (method, url, _), headers = line.split(), parse_headers(file)
            camera.requests.append((method, url, headers))
            status, more, body = "200 OK", "", ""
            if login and not _is_signed(headers["Authorization"], login, method, url):
                status, more = "401 No", 'WWW-Authenticate: Digest realm="r", nonce="n"\r\n'
            elif method == "DESCRIBE" and camera.moved_to:
                status, more = "302 Moved", f"Location: {camera.moved_to}\r\n"
            elif method == "DESCRIBE":
                body = _DESCRIPTION
            elif method == "SETUP":
                more = "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            head = f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{more}"
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            if (method, status) == ("PLAY", "200 OK"):
                _play(connection)

    with serving(converse) as camera.host:
        yield camera


def _is_signed(authorization, login, method, url):
    given = parse_keqv_list(parse_http_list((authorization or "").removeprefix("Digest ")))
    secret, request = (_hashed(each) for each in (login.replace(":", ":r:"), f"{method}:{url}"))
    return given.get("response") == _hashed(f"{secret}:n:{request}")


def _hashed(text):
    return md5(text.encode()).hexdigest()


def _play(connection):
    for number in range(2**16):
        packet = b"\x80\0" + number.to_bytes(2) + (800 * number).to_bytes(4) + bytes(4)
        connection.sendall(b"$\0" + (812).to_bytes(2) + packet + b"\xff" * 800)
        time.sleep(0.01)
