"""A folder served over HTTP on loopback."""

import socket
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def served(folder):
    """`requests` lists each path with its headers. `answers` maps one to a status and headers."""
    site = SimpleNamespace(requests=[], answers={})

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            site.requests.append((self.path, self.headers))
            if wanted := self.headers["Range"]:
                first, last = map(int, wanted.removeprefix("bytes=").split("-"))
                self.send_response(206)
                self.end_headers()
                self.wfile.write((folder / self.path[1:]).read_bytes()[first : last + 1])
                return
            if self.path not in site.answers:
                with suppress(ConnectionError):
                    super().do_GET()
                return
            status, headers = site.answers[self.path]
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with listening(partial(Handler, directory=folder)) as site.host:
        site.url = f"http://{site.host}"
        yield site


@contextmanager
def listening(handler):
    """Yield the host and port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def served_once(content):
    """Like `ffmpeg -listen 1`: one connection, no stated length, and then nobody is listening."""

    def answer():
        with suppress(OSError), server, server.accept()[0] as connection:
            server.close()
            connection.recv(65536)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + content)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
