"""Assembles the FastAPI application from its routes, middleware and error handlers."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException

from longtake.core.errors import InputError, LongtakeError
from longtake.query.api.gauges import StreamGauges
from longtake.query.api.routes.ask import ask_routes
from longtake.query.api.routes.entities import entity_routes
from longtake.query.api.routes.export import export_routes
from longtake.query.api.routes.models import ModelOperations, model_routes
from longtake.query.api.routes.people import people_routes
from longtake.query.api.routes.playback import playback_routes
from longtake.query.api.routes.search import search_routes
from longtake.query.api.routes.sessions import session_routes
from longtake.query.api.routes.streams import SourceAdder, stream_routes
from longtake.query.api.routes.summaries import summary_routes
from longtake.query.api.routes.tools import tool_routes
from longtake.query.api.routes.transcript import transcript_routes
from longtake.query.api.routes.watches import watch_routes
from longtake.query.api.security.access import AccessPolicy
from longtake.query.api.security.guard import RequestGuard, error_response
from longtake.query.page import page_routes
from longtake.query.schemas.problems import Problem, invalid_request, unexpected
from longtake.query.schemas.service import Checkup, ServiceInfo
from longtake.query.service import QueryService


def create_api(
    service: QueryService,
    adder: SourceAdder,
    access: AccessPolicy,
    models: ModelOperations,
    doctor: Callable[[bool], Checkup],
) -> FastAPI:
    """Build the API. `doctor` is told whether it may call an endpoint's model."""
    v1 = APIRouter(
        prefix="/v1",
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
        generate_unique_id_function=lambda route: route.name,
    )

    @v1.get("/info")
    def service_info() -> ServiceInfo:
        """The service's version and models."""
        return models.info()

    @v1.get("/doctor")
    def check_dependencies() -> Checkup:
        """Check each thing that the service depends on, without calling a model."""
        return doctor(False)

    @v1.post("/doctor")
    def check_dependencies_and_models() -> Checkup:
        """Check each thing that the service depends on, and test its endpoints with a few calls."""
        return doctor(True)

    v1.include_router(stream_routes(service, adder, access))
    v1.include_router(search_routes(service))
    v1.include_router(ask_routes(service))
    v1.include_router(tool_routes(service))
    v1.include_router(entity_routes(service))
    v1.include_router(people_routes(service))
    v1.include_router(transcript_routes(service))
    v1.include_router(summary_routes(service))
    v1.include_router(playback_routes(service))
    v1.include_router(export_routes(service))
    v1.include_router(watch_routes(service))
    v1.include_router(model_routes(models, service.closing))

    # The stock documentation pages load their scripts from other hosts.
    api = FastAPI(title="longtake", version=version("longtake"), docs_url=None, redoc_url=None)
    api.include_router(v1)
    api.include_router(session_routes(access))
    api.include_router(page_routes())
    api.middleware("http")(RequestGuard(access, service.closing))
    gauges = StreamGauges(service)

    @api.get("/healthz")
    async def health() -> dict[str, str]:
        """Says that the process is up. Needs no token."""
        return {"status": "ok"}

    @api.get("/metrics", response_class=PlainTextResponse)
    def prometheus_metrics() -> Response:
        """Metrics for Prometheus. Needs no token."""
        return Response(gauges.text() + generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @api.exception_handler(LongtakeError)
    def known_error(_: Request, error: LongtakeError) -> Response:
        return error_response(error)

    @api.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> Response:
        return error_response(invalid_request(error.errors()))

    @api.exception_handler(HTTPException)
    def bad_route(_: Request, error: HTTPException) -> Response:
        return error_response(InputError(f"{error.detail}; see /openapi.json"), error.status_code)

    @api.exception_handler(Exception)
    def fault(_: Request, error: Exception) -> Response:
        return error_response(unexpected(error))

    return api
