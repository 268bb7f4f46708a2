"""Middleware that checks a request's host, origin, role and size before its body is read."""

import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import JSONResponse

from longtake.core.errors import AccessDenied, InputError, LongtakeError, Stopped
from longtake.core.telemetry.metrics import request_seconds
from longtake.query.api.security.access import AccessPolicy
from longtake.query.schemas.base import MAX_IMAGE_BYTES
from longtake.query.schemas.problems import to_problem
from longtake.query.schemas.service import Role
from longtake.query.schemas.streams import MAX_UPLOAD_BYTES

# The largest image in base64, and room for the rest of a request.
MAX_BODY_BYTES = MAX_IMAGE_BYTES * 4 // 3 + 1_000_000
_MAX_ANONYMOUS_BYTES = 20_000
_UPLOADS = "/v1/uploads"
_READ_ONLY_POSTS = (
    "/v1/search",
    "/v1/ask",
    "/v1/ask/events",
    "/v1/tools",
    "/v1/exports",
    "/v1/watches/test",
)
_NOT_FOR_VIEWERS = ("/v1/doctor",)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def _role(request: Request) -> Role | None:
    role: Role | None = request.state.role
    return role


CallerRole = Annotated[Role, Depends(_role)]


@dataclass(frozen=True, eq=False)
class RequestGuard:
    access: AccessPolicy
    closing: threading.Event

    async def __call__(
        self, request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if request.scope["path"] == "/healthz":
            return await proceed(request)
        if request.scope["path"] == "/metrics":
            # Prometheus calls a pod by IP address. DNS rebinding needs a name, so that is safe.
            name = request.url.hostname
            refusal = self._host_refusal(request, "localhost" if _is_address(name) else name)
            return refusal or await proceed(request)
        started, status = time.monotonic(), 500
        try:
            response = await self._refusal(request) or await proceed(request)
            status = response.status_code
            response.headers.update(_HEADERS)
            return response
        finally:
            route = getattr(request.scope.get("route"), "name", "other")
            request_seconds.labels(route, status).observe(time.monotonic() - started)

    def _host_refusal(self, request: Request, hostname: str | None) -> Response | None:
        headers = request.headers
        try:
            self.access.check_place(hostname, headers.get("host", ""), headers.get("origin"))
        except AccessDenied as error:
            return error_response(error)
        return None

    async def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        if refusal := self._host_refusal(request, request.url.hostname):
            return refusal
        is_page = path == "/" or path.startswith("/page/")
        is_open = is_page or path == "/session"
        try:
            request.state.role = role = None if is_page else await self._role_of(request)
        except LongtakeError as error:
            return error_response(error)
        if not (role or is_open):
            denied = AccessDenied("the token is missing or wrong; set LONGTAKE_TOKEN")
            refused = error_response(denied, 401)
            refused.headers["WWW-Authenticate"] = "Bearer"
            return refused
        if role == "viewer" and not (is_open or _is_read_only(request.method, path)):
            denied = AccessDenied("this token is read-only; use one that may make changes")
            return error_response(denied)
        if "transfer-encoding" in headers:
            return error_response(InputError("a request needs a Content-Length"), 411)
        limit = MAX_UPLOAD_BYTES if path == _UPLOADS else MAX_BODY_BYTES
        limit = _MAX_ANONYMOUS_BYTES if is_open else limit
        if int(headers.get("content-length", 0)) > limit:
            return error_response(InputError(f"this request can be at most {limit:,} bytes"), 413)
        return error_response(Stopped("the service is stopping")) if self.closing.is_set() else None

    async def _role_of(self, request: Request) -> Role | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.access.role_of_token(token)
        # A browser sends Origin, checked above, with every request but a GET.
        if request.method == "GET" or "origin" in request.headers:
            cookie = request.cookies.get(cookie_name(request), "")
            role, ended = self.access.role_of_cookie(cookie), self.access.ended
            if role and ended and not await ended.has(cookie):
                return role
        return None


def cookie_name(request: Request) -> str:
    """Return the cookie's name. It holds the port, since browsers share cookies across ports."""
    return f"longtake-{request.url.port or 0}"


def error_response(error: LongtakeError, status: int | None = None) -> Response:
    usual_status, problem = to_problem(error)
    return JSONResponse(problem.model_dump(), status or usual_status)


def _is_address(hostname: str | None) -> bool:
    try:
        ip_address(hostname or "")
    except ValueError:
        return False
    return True


def _is_read_only(method: str, path: str) -> bool:
    if method == "GET":
        return path not in _NOT_FOR_VIEWERS
    return method == "POST" and path in _READ_ONLY_POSTS
