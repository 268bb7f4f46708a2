"""A client for a Qdrant server, whose failures are one line each and hold no secret."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from json import JSONDecodeError
from urllib.parse import unquote, urlsplit

import httpx
from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from longtake.core.errors import AccessDenied, InputError, Unavailable
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted, proxy_for
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.metrics import dependency_up

# Enough of a server's reply to tell its cause, and still one line.
REASON_CHARACTERS = 200
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=1)


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: int) -> None:
        # A key read from a file often ends in a newline.
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("the Qdrant API key has characters that HTTP cannot carry: check it")
        self._address, login = _parse(url)
        self._secrets = [secret for secret in (key, login[1] if login else "") if secret]
        self.client = QdrantClient(
            url=self._address,
            port=None,  # Or a URL with no port would get 6333, and not its scheme's.
            # With a transport of its own, the client takes no proxy from the environment.
            transport=httpx.HTTPTransport(proxy=proxy_for(self._address), limits=_LIMITS),
            # As a header, since `api_key` prints a warning on the plain HTTP of a private network.
            headers={"api-key": key} if key else None,
            auth=login,
            timeout=timeout,
            check_compatibility=False,
            # Spares the client from searching every vector for text to embed.
            cloud_inference=True,
        )

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Classify the client's errors. They are not chained, since a reply may echo a secret."""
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
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return " ".join(text.split())[:REASON_CHARACTERS]


def _parse(url: str) -> tuple[str, tuple[str, str] | None]:
    """Split a URL into an address that is safe to show, and the login for a proxy, if any."""
    malformed = InputError("LONGTAKE_QDRANT_URL must look like http://host:6333")
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise malformed from None
    # An @ after the host means that part of a password has been taken for the host.
    stray_at = "@" in parts.path + parts.query + parts.fragment
    if parts.scheme not in ("http", "https") or not parts.hostname or port == 0 or stray_at:
        raise malformed
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    if parts.username is None:
        return address, None
    return address, (unquote(parts.username), unquote(parts.password or ""))
