"""The HTTP routes that search the index and rebuild it."""

from fastapi import APIRouter

from longtake.query.schemas.search import SearchRequest, SearchResult
from longtake.query.schemas.streams import Streams
from longtake.query.service import QueryService


def search_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    @routes.post("/search")
    def search(request: SearchRequest) -> SearchResult:
        """Find moments by text, by an image in base64, or by both."""
        return service.search(request)

    @routes.post("/reindex")
    def reindex() -> Streams:
        """Rebuild the index from the archive. No model is called."""
        service.people.discard_copy()
        service.runtime.reindex()
        return service.streams()

    return routes
