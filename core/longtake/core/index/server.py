"""The index in one collection of a Qdrant server, which many processes can share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from itertools import groupby
from json import JSONDecodeError
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from longtake.core.errors import AccessDenied, InputError, Unavailable
from longtake.core.index import Item, Kind, ScoredItem, rows
from longtake.core.index.base import QdrantIndex, with_ties
from longtake.core.index.bm25 import Terms
from longtake.core.index.rows import WORDS, DenseVector, QdrantRow, Query, RowFilter
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted, proxy_for
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.metrics import dependency_up

T = TypeVar("T")

COLLECTION = "longtake"
# Long enough to make a collection or drop a long stream; short enough to notice a hung server.
TIMEOUT_SECONDS = 30
# A server takes 32 MB a request, and a vector of 4,096 is 90 kB as JSON.
POINTS_PER_REQUEST = 128
# Enough of a server's reply to tell its cause, and still one line.
REASON_CHARACTERS = 200
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=1)

# A search scans 4-bit copies of the vectors, and rescores the best. Only the copies need memory.
_QUANTISATION = models.TurboQuantization(
    turbo=models.TurboQuantQuantizationConfig(
        bits=models.TurboQuantBitSize.BITS4, memory=models.Memory.PINNED
    )
)
_EXACT = models.SearchParams(exact=True)
_RESCORED = models.SearchParams(
    quantization=models.QuantizationSearchParams(rescore=True, oversampling=4)
)

_INTEGER = models.IntegerIndexType.INTEGER
_SCHEMAS: dict[str, models.PayloadFieldSchema] = {
    "keyword": models.PayloadSchemaType.KEYWORD,
    "range": models.IntegerIndexParams(type=_INTEGER, lookup=False, range=True),
    "lookup": models.IntegerIndexParams(type=_INTEGER, lookup=True, range=False),
}


class QdrantConnection:
    """A Qdrant client whose failures become one-line errors with no secrets in them."""

    def __init__(self, url: str, key: str | None, timeout: int) -> None:
        """Build the client. `Settings` must have validated the URL, so that it holds no login."""
        parts = urlsplit(url)
        # An @ after the host means that part of a password has been taken for the host.
        if "@" in parts.path + parts.fragment:
            raise InputError("LONGTAKE_QDRANT_URL must look like http://host:6333")
        self._address = (
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        )
        self._key = key
        self.client = QdrantClient(
            url=self._address,
            port=None,  # Or a URL with no port would get 6333, and not its scheme's.
            # With a transport of its own, the client takes no proxy from the environment.
            transport=httpx.HTTPTransport(proxy=proxy_for(self._address), limits=_LIMITS),
            # As a header, since `api_key` prints a warning on the plain HTTP of a private network.
            headers={"api-key": key} if key else None,
            timeout=timeout,
            check_compatibility=False,
            # Spares the client from searching every vector for text to embed.
            cloud_inference=True,
        )

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Convert Qdrant's errors to longtake's, unchained, since a reply may quote a secret."""
        server = f"Qdrant at {self._address}"
        beat()
        worked = False
        try:
            yield
            worked = True
        except UnexpectedResponse as error:
            if error.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise AccessDenied(
                    f"{server} refused access: set LONGTAKE_QDRANT_KEY to an API key that may write"
                ) from None
            reason = self._reason(error.content.decode(errors="replace"))
            raise Unavailable(
                f"{server} answered {error.status_code} ({reason}): "
                "check its log, and that it is Qdrant 1.19 or later"
            ) from None
        except ResponseHandlingException as error:
            if is_untrusted(error.source):
                raise Unavailable(
                    f"{server} is not used, since {UNTRUSTED}; {TRUST_REMEDY}"
                ) from None
            reason = self._reason(f"{type(error.source).__name__}: {error.source}")
            port = "" if urlsplit(self._address).port else ", which may need its port, :6333"
            raise Unavailable(
                f"{server} does not answer ({reason}): start it, or check LONGTAKE_QDRANT_URL{port}"
            ) from None
        except (JSONDecodeError, UnicodeDecodeError):
            raise Unavailable(
                f"{self._address} does not answer as Qdrant does: check LONGTAKE_QDRANT_URL"
            ) from None
        except QdrantException as error:
            reason = self._reason(str(error))
            raise Unavailable(f"{server} is overloaded ({reason}): try again later") from None
        finally:
            dependency_up.labels("index").set(worked)

    def _reason(self, text: str) -> str:
        text = text.replace(self._key, "***") if self._key else text
        return " ".join(text.split())[:REASON_CHARACTERS]


class ServerIndex(QdrantIndex):
    """The `Index` on a Qdrant server. It connects on first use, so the server may start late."""

    def __init__(
        self,
        url: str,
        key: str | None,
        collection: str = COLLECTION,
        timeout: int = TIMEOUT_SECONDS,
    ) -> None:
        self._connection = QdrantConnection(url, key, timeout)
        self._client = self._connection.client
        self._collection = collection
        # The collection's dense vectors when last seen, or None before it is prepared.
        self._vectors: frozenset[str] | None = None

    def drop(self, stream: str, until: float | None = None, kind: Kind | None = None) -> None:
        self._delete_selected(_filter(rows.drop_filter(stream, until, kind)))

    def close(self) -> None:
        self._client.close()

    def _write(self, batch: Sequence[QdrantRow]) -> None:
        def upsert() -> None:
            for part in _requests(batch):
                for dense in (row.dense for row in part):
                    if dense and not self._has_vector(dense.name):
                        self._add_vector(dense)
                points = [
                    models.PointStruct(id=row.id, vector=row.vectors(_sparse), payload=row.payload)
                    for row in part
                ]
                _require_completed(self._client.upsert(self._collection, points, wait=True))

        self._call(upsert, fail_if_wiped=True)

    def _read(self, kind: Kind, stream: str, ids: Sequence[str]) -> list[Item]:
        records = self._call(lambda: self._client.retrieve(self._collection, ids, ["item"]))
        return [rows.to_item(record.payload) for record in records]

    def _delete(self, kind: Kind, stream: str, ids: Sequence[str]) -> None:
        self._delete_selected(models.PointIdsList(points=list(ids)))

    def _delete_selected(self, selector: models.Filter | models.PointIdsList) -> None:
        result = self._call(lambda: self._client.delete(self._collection, selector, wait=True))
        _require_completed(result)

    def _vectors_of(self, ids: Sequence[str]) -> dict[str, Any]:
        records = self._call(lambda: self._client.retrieve(self._collection, ids, False, True))
        return {str(record.id): record.vector or {} for record in records}

    def _count(self, row_filter: RowFilter) -> int:
        selected = _filter(row_filter)
        return self._call(lambda: self._client.count(self._collection, selected, exact=True)).count

    def _earliest(self, row_filter: RowFilter, limit: int) -> list[Item]:
        selected = _filter(row_filter)

        def scroll(count: int) -> list[Item]:
            records, _ = self._client.scroll(
                self._collection, selected, count, order_by="start", with_payload=["item"]
            )
            return [rows.to_item(record.payload) for record in records]

        return self._call(lambda: with_ties(scroll, limit))

    def _best(self, row_filter: RowFilter, query: Query, limit: int) -> list[ScoredItem]:
        def search(count: int) -> list[ScoredItem]:
            if isinstance(query, DenseVector) and not self._has_vector(query.name):
                return []
            found = self._client.query_points(
                self._collection,
                query.values.tolist() if isinstance(query, DenseVector) else _sparse(query),
                using=query.name if isinstance(query, DenseVector) else WORDS,
                query_filter=_filter(row_filter),
                search_params=_RESCORED if isinstance(query, DenseVector) else _EXACT,
                limit=count,
                with_payload=["item"],
            )
            return [ScoredItem(rows.to_item(point.payload), point.score) for point in found.points]

        return self._call(lambda: with_ties(search, limit))

    def _call(self, request: Callable[[], T], *, fail_if_wiped: bool = False) -> T:
        """Make a request. If the collection has been deleted, create it again and retry.

        A write passes `fail_if_wiped`, since it would add to data that is no longer there.
        """
        with self._connection.translating_errors():
            try:
                return self._prepared(request)
            except UnexpectedResponse as error:
                if fail_if_wiped or error.status_code != HTTPStatus.NOT_FOUND:
                    raise
            return self._prepared(request)

    def _prepared(self, request: Callable[[], T]) -> T:
        try:
            if self._vectors is None:
                self._prepare()
            return request()
        except UnexpectedResponse:
            # The collection may have been deleted or replaced: the next call looks again.
            self._vectors = None
            raise

    def _prepare(self) -> None:
        """Create the collection and its payload indexes if missing, as other processes may too."""
        if not self._client.collection_exists(self._collection):
            self._create_collection()
        info = self._client.get_collection(self._collection)
        for field, schema in rows.INDEXED_FIELDS.items():
            if field not in info.payload_schema:
                self._client.create_payload_index(self._collection, field, _SCHEMAS[schema])
        self._vectors = _vector_names(info)

    def _create_collection(self) -> None:
        try:
            self._client.create_collection(
                self._collection,
                vectors_config={},
                sparse_vectors_config={WORDS: models.SparseVectorParams()},
                quantization_config=_QUANTISATION,
                # Searches scan, so an HNSW graph would never be used.
                hnsw_config=models.HnswConfigDiff(m=0),
            )
        except UnexpectedResponse as error:
            if error.status_code != HTTPStatus.CONFLICT:
                raise

    def _has_vector(self, name: str) -> bool:
        if name in (self._vectors or ()):
            return True
        # Another process may have added it since.
        self._vectors = names = _vector_names(self._client.get_collection(self._collection))
        return name in names

    def _add_vector(self, dense: DenseVector) -> None:
        config = models.DenseVectorConfig(size=len(dense.values), distance=models.Distance.DOT)
        try:
            self._client.create_vector_name(
                self._collection, dense.name, models.DenseVectorNameConfig(dense=config)
            )
        except UnexpectedResponse:
            if not self._has_vector(dense.name):
                raise


def _requests(batch: Sequence[QdrantRow]) -> Iterator[list[QdrantRow]]:
    """Split a batch into upserts. Progress rows go separately, since an upsert is not atomic."""
    for _, group in groupby(batch, lambda row: row.payload["kind"] == "progress"):
        run = list(group)
        for start in range(0, len(run), POINTS_PER_REQUEST):
            yield run[start : start + POINTS_PER_REQUEST]


def _require_completed(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise Unavailable(f"Qdrant did not finish a write ({result.status.value}): try again later")


def _vector_names(info: models.CollectionInfo) -> frozenset[str]:
    vectors = info.config.params.vectors
    return frozenset(vectors if isinstance(vectors, dict) else ())


def _sparse(terms: Terms) -> models.SparseVector:
    return models.SparseVector(indices=list(terms), values=list(terms.values()))


def _filter(row_filter: RowFilter) -> models.Filter:
    matches = (
        models.FieldCondition(key=field, match=models.MatchAny(any=values))
        for field, values in row_filter.allowed_values()
    )
    ranges = (
        models.FieldCondition(key=field, range=models.Range(**bounds))
        for field, bounds in row_filter.bounds.items()
    )
    return models.Filter(must=[*matches, *ranges])
