"""The HTTP routes that swap a token, or a one-time link, for the page's cookie."""

from fastapi import APIRouter, Request, Response

from longtake.core.errors import AccessDenied
from longtake.query.api.security.access import SESSION_SECONDS, AccessPolicy
from longtake.query.api.security.guard import CallerRole, cookie_name
from longtake.query.schemas.problems import Problem
from longtake.query.schemas.service import Session, SignIn


def session_routes(access: AccessPolicy) -> APIRouter:
    routes = APIRouter(
        responses={"4XX": {"model": Problem}}, generate_unique_id_function=lambda route: route.name
    )

    async def end_session(http: Request) -> None:
        cookie = http.cookies.get(cookie_name(http), "")
        if access.ended and access.role_of_cookie(cookie):
            await access.ended.add(cookie)

    @routes.get("/session")
    async def get_session(role: CallerRole) -> Session:
        """What the caller may do. Needs no token."""
        return Session(role=role)

    @routes.post("/session")
    async def sign_in(request: SignIn, http: Request, response: Response) -> Session:
        """Set a cookie that stands for a token."""
        role = access.role_of_token(request.secret) or access.role_of_code(request.secret)
        if role is None:
            raise AccessDenied("the token is wrong, or the link is used or old; enter a token")
        await end_session(http)  # Revoke the cookie that the new one replaces.
        response.set_cookie(
            cookie_name(http),
            access.cookie_for(role),
            max_age=SESSION_SECONDS,
            secure=http.headers.get("origin", "").startswith("https:"),
            httponly=True,
            samesite="strict",
        )
        return Session(role=role)

    @routes.delete("/session", status_code=204)
    async def sign_out(http: Request, response: Response) -> None:
        """Revoke the cookie, with every copy of it."""
        await end_session(http)
        response.delete_cookie(cookie_name(http))

    return routes
