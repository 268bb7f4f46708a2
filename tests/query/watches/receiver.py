"""A webhook's receiver on loopback."""

import base64
import hashlib
import hmac
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

from tests.support.servers.web import listening

HANG = "hang"


@contextmanager
def receiving():
    """`answers` maps a path to a status or `HANG`. `posts` lists what has come."""
    site, over = SimpleNamespace(posts=[], answers={}), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            answer = site.answers.get(self.path, 204)
            alert = json.loads(body)["data"]
            site.posts.append(
                SimpleNamespace(path=self.path, headers=self.headers, body=body, alert=alert)
            )
            if answer == HANG:
                over.wait()
                return
            with suppress(ConnectionError):
                self.send_response(answer)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

        def log_message(self, *_):
            pass

    with listening(Handler) as site.host:
        site.url = f"http://{site.host}"
        try:
            yield site
        finally:
            over.set()


def is_signed(post, secret):
    headers, key = post.headers, base64.b64decode(secret.removeprefix("whsec_"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + post.body
    digest = hmac.new(key, signed, hashlib.sha256).digest()
    return headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
