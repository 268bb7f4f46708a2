"""Opens a listening socket, and serves an ASGI application on it in a thread."""

import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from longtake.core.errors import InputError


def listen_on(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(error).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {host}:{port} ({cause}); choose another --host or --port"
        ) from error
    # Otherwise a reply's body waits 40 ms for its headers to be acknowledged.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def serve_in_thread(
    app: ASGIApp, sockets: list[socket.socket], name: str
) -> tuple[uvicorn.Server, threading.Thread]:
    config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=(sockets,), name=name, daemon=True)
    thread.start()
    return server, thread
