"""Serves a worker's probes and metrics, from a thread that answers even while it is busy."""

from collections.abc import Callable, Iterable, Sequence
from ipaddress import ip_address

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from longtake.app.resources.listening import listen_on, serve_in_thread
from longtake.core.errors import AccessDenied
from longtake.core.telemetry.logs import log
from longtake.query.api.security.access import AccessPolicy


def serve_monitor(
    address: tuple[str, int],
    stalled: Callable[[], Iterable[str]],
    is_ready: Callable[[], bool],
    server_names: Sequence[str] = (),
) -> int:
    """Serve probes and metrics, and return the port. Only `/metrics` checks Host and Origin."""
    access = AccessPolicy(
        owner_token="",
        token=None,
        read_token=None,
        source_roots=[],
        source_hosts=[],
        server_names=[*server_names, address[0]],
    )

    async def health(_: Request) -> Response:
        if threads := sorted(set(stalled())):
            log.error("worker_stalled", threads=threads)
            return PlainTextResponse(f"stalled: {', '.join(threads)}", 503)
        return PlainTextResponse("ok")

    async def readiness(_: Request) -> Response:
        return PlainTextResponse("ok") if is_ready() else PlainTextResponse("not ready", 503)

    async def metrics(request: Request) -> Response:
        # Prometheus calls a pod by its IP address, which is safe: DNS rebinding needs a name.
        name = "localhost" if _is_address(request.url.hostname) else request.url.hostname
        try:
            access.check_place(name, request.headers.get("host", ""), request.headers.get("origin"))
        except AccessDenied as error:
            return PlainTextResponse(str(error), 403)
        return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    routes = [Route("/healthz", health), Route("/readyz", readiness), Route("/metrics", metrics)]
    socket = listen_on(*address)
    serve_in_thread(Starlette(routes=routes), [socket], "monitor")
    port: int = socket.getsockname()[1]
    return port


def _is_address(name: str | None) -> bool:
    try:
        ip_address(name or "")
    except ValueError:
        return False
    return True
