"""A strict stand-in for a Qdrant server: qdrant-client's local mode, behind HTTP on loopback.

Local mode is more lenient than a server. So this also refuses a filter or an order without a
fitting payload index, and any parameter, key or type that qdrant-client's models do not allow.
Those models are generated from Qdrant's OpenAPI description.
"""

import json
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, get_type_hints
from urllib.parse import parse_qs, urlsplit

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from qdrant_client import models
from qdrant_client.http.api.collections_api import SyncCollectionsApi
from qdrant_client.http.api.indexes_api import SyncIndexesApi
from qdrant_client.http.api.points_api import SyncPointsApi
from qdrant_client.http.api.search_api import SyncSearchApi
from qdrant_client.local.qdrant_local import QdrantLocal

# The client's generated method for each route. Its arguments are the route's parameters and body.
_OPERATIONS = {
    "GET": SyncCollectionsApi.get_collection,
    "PUT": SyncCollectionsApi.create_collection,
    "DELETE": SyncCollectionsApi.delete_collection,
    "GET /exists": SyncCollectionsApi.collection_exists,
    "PUT /vectors/{vector_name}": SyncCollectionsApi.create_vector_name,
    "PUT /index": SyncIndexesApi.create_field_index,
    "PUT /points": SyncPointsApi.upsert_points,
    "POST /points": SyncPointsApi.get_points,
    "POST /points/delete": SyncPointsApi.delete_points,
    "POST /points/count": SyncPointsApi.count_points,
    "POST /points/scroll": SyncPointsApi.scroll_points,
    "POST /points/query": SyncSearchApi.query_points,
}


class Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@contextmanager
def qdrant_standin(api_key: str | None = None, port: int = 0) -> Iterator[str]:
    """Serve an empty Qdrant, and yield its URL."""
    qdrant, lock = _Qdrant(), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                if api_key is not None and self.headers.get("api-key") != api_key:
                    raise Refused(401, "Must provide an API key or an Authorization bearer token")
                with lock:
                    result = qdrant.serve(self.command, self.path, raw or b"{}")
                status, reply = 200, {"status": "ok", "time": 0.0, "result": result}
            except Refused as error:
                status, reply = error.status, {"status": {"error": str(error)}}
            except ValueError as error:
                status, reply = 400, {"status": {"error": str(error)}}
            content = json.dumps(to_jsonable_python(reply)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_POST = do_DELETE = answer  # noqa: N815

    with serving(Handler, port) as url:
        yield url


@contextmanager
def serving(handler: type[BaseHTTPRequestHandler], port: int = 0) -> Iterator[str]:
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", port), quiet) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


class _Qdrant:
    def __init__(self) -> None:
        self._local = QdrantLocal(":memory:")
        self._indexes: dict[str, dict[str, dict[str, Any]]] = {}

    def serve(self, method: str, target: str, raw_body: bytes) -> Any:
        url = urlsplit(target)
        route = re.fullmatch(r"/collections/([^/]+)(/vectors/([^/]+)|.*)", url.path)
        if not route:
            raise Refused(404, f"the stand-in does not serve {url.path}")
        name, path, vector = route.groups()
        action = f"{method} {'/vectors/{vector_name}' if vector else path}".strip()
        parameters, body = parse_qs(url.query), json.loads(raw_body)
        _validate(action, parameters, raw_body)

        if action == "GET /exists":
            return {"exists": name in self._indexes}
        if action == "PUT":
            return self._create(name, models.CreateCollection(**body))
        if name not in self._indexes:
            raise Refused(404, f"Collection `{name}` doesn't exist!")
        self._demand_indexes(name, body)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Local mode warns that it is local.
            result = self._act(name, action, vector, body)
        if isinstance(result, models.UpdateResult) and parameters.get("wait") != ["true"]:
            return {"status": "acknowledged"}
        return result

    def _create(self, name: str, request: models.CreateCollection) -> bool:
        if name in self._indexes:
            raise Refused(409, f"Collection `{name}` already exists!")
        self._indexes[name] = {}
        return self._local.create_collection(
            name, request.vectors, sparse_vectors_config=request.sparse_vectors
        )

    def _act(self, name: str, action: str, vector: str, body: dict[str, Any]) -> Any:
        local = self._local
        match action:
            case "GET":
                schema = {
                    field: {"data_type": index["type"], "points": 0}
                    for field, index in self._indexes[name].items()
                }
                return local.get_collection(name).model_dump() | {"payload_schema": schema}
            case "DELETE":
                del self._indexes[name]
                return local.delete_collection(name)
            case "PUT /index":
                index = body["field_schema"]
                index = {"type": index} if isinstance(index, str) else index
                self._indexes[name][body["field_name"]] = index
                return models.UpdateResult(status="completed")
            case "PUT /vectors/{vector_name}":
                return local.create_vector_name(name, vector, models.DenseVectorNameConfig(**body))
            case "PUT /points":
                return local.upsert(name, models.PointsList(**body).points)
            case "POST /points/delete" if "points" in body:
                return local.delete(name, models.PointIdsList(**body))
            case "POST /points/delete":
                return local.delete(name, models.FilterSelector(**body))
            case "POST /points":
                return local.retrieve(name, body["ids"], body["with_payload"], body["with_vector"])
            case "POST /points/count":
                return local.count(name, models.CountRequest(**body).filter)
            case "POST /points/scroll":
                scroll = models.ScrollRequest(**body)
                points, offset = local.scroll(
                    name,
                    scroll.filter,
                    limit=scroll.limit,
                    order_by=scroll.order_by,
                    with_payload=scroll.with_payload,
                )
                return {"points": points, "next_page_offset": offset}
            case "POST /points/query":
                return self._query(name, models.QueryRequest(**body))
        raise Refused(404, f"the stand-in does not serve {action}")

    def _query(self, name: str, request: models.QueryRequest) -> models.QueryResponse:
        response = self._local.query_points(
            name,
            request.query,
            using=request.using,
            query_filter=request.filter,
            limit=request.limit,
            with_payload=request.with_payload,
            with_vectors=[request.using],
        )
        query = request.query.nearest
        for point in response.points:
            # In a matrix product, a row's last digit depends on its place. On a server it does not.
            if isinstance(query, list):
                point.score = sum(map(float.__mul__, query, point.vector[request.using]))
            point.vector = None
        return response

    def _demand_indexes(self, name: str, body: dict[str, Any]) -> None:
        conditions = list(_field_conditions(body.get("filter")))
        if order := body.get("order_by"):
            conditions.append(
                {"key": order if isinstance(order, str) else order["key"], "range": {}}
            )
        for condition in conditions:
            if not _serves(self._indexes[name].get(condition["key"]), condition):
                raise Refused(400, f"Index required but not found for {condition['key']}")


def _field_conditions(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and "key" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _field_conditions(child)


def _serves(index: dict[str, Any] | None, condition: dict[str, Any]) -> bool:
    if index is None:
        return False
    if "range" in condition:
        return index["type"] in ("integer", "float") and index.get("range", True)
    values = condition["match"].get("any", [condition["match"].get("value")])
    needed = {"keyword" if isinstance(value, str) else "integer" for value in values}
    return needed <= {index["type"]} and index.get("lookup", True)


def _validate(action: str, parameters: dict[str, Any], raw_body: bytes) -> None:
    if action not in _OPERATIONS:
        raise Refused(404, f"the stand-in does not serve {action}")
    known, body_schema = _schema(action)
    if unknown := parameters.keys() - known:
        raise Refused(400, f"unknown parameters {sorted(unknown)}")
    if body_schema:
        body_schema.validate_json(raw_body, strict=True, extra="forbid")  # Raises `ValueError`.


@cache
def _schema(action: str) -> tuple[set[str], TypeAdapter[Any] | None]:
    """Return a route's query parameters, and the schema of its body if it takes one."""
    arguments = get_type_hints(_OPERATIONS[action])
    for name in ("return", "collection_name", "vector_name"):
        arguments.pop(name, None)
    body = TypeAdapter(arguments.popitem()[1]) if action.startswith(("PUT", "POST")) else None
    return set(arguments), body
