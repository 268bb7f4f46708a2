"""Serves the web page's static files. They hold no data: the page is a client of the API."""

from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import APIRouter, Request, Response

from longtake.core.errors import NotFound

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}


def page_routes() -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    known = dict(_served_files(files(__package__).joinpath("files")))

    @routes.get("/page/{name:path}")
    def page_file(name: str, http: Request) -> Response:
        if name not in known:
            raise NotFound("the page has no such file; reload it")
        content = known[name].read_bytes()
        headers = {"Cache-Control": "no-cache", "ETag": f'"{sha256(content).hexdigest()[:16]}"'}
        if http.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(content, media_type=_MEDIA_TYPES[PurePath(name).suffix], headers=headers)

    @routes.get("/")
    def page(http: Request) -> Response:
        return page_file("index.html", http)

    return routes


def _served_files(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, Traversable]]:
    """Yield each static file with its URL path. Requests can reach only the files listed."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _served_files(entry, f"{prefix}{entry.name}/")
        elif PurePath(entry.name).suffix in _MEDIA_TYPES:
            yield prefix + entry.name, entry
