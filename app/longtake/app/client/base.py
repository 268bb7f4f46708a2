"""Helpers that `Library`'s methods share, for building requests and parsing replies."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from longtake.core.errors import InputError, LongtakeError
from longtake.core.paths import absolute
from longtake.core.text.stream_names import check_name
from longtake.core.text.times import parse_time
from longtake.query.schemas.base import MAX_IMAGE_BYTES
from longtake.query.schemas.problems import invalid_request

if TYPE_CHECKING:
    from longtake.app.client.connection import LibraryConnection

R = TypeVar("R", bound=BaseModel)
Time = str | float | datetime | None
PathName = str | os.PathLike[str]


class ClientBase:
    """The base of `Library` and its mixins: makes one API call, and parses its reply."""

    _connection: "LibraryConnection"

    def _call(
        self, kind: type[R], method: str, path: str, body: BaseModel | None = None, **params: Any
    ) -> R:
        return parse_reply(kind, self._connection.call(method, path, body, **params))


def parse_reply(kind: type[R], reply: bytes | str) -> R:
    try:
        return kind.model_validate_json(reply)
    except ValidationError as error:
        raise LongtakeError("the reply is not longtake's; check LONGTAKE_URL") from error


def build_request(kind: type[R], /, **fields: Any) -> R:
    """Build a request model. If a field is invalid, raise the error that the server would give."""
    try:
        return kind(**fields)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None


def stream_route(stream: str) -> str:
    check_name(stream)
    return f"/streams/{quote(stream, safe='')}"


def names_of(streams: str | Sequence[str]) -> Sequence[str]:
    return [streams] if isinstance(streams, str) else streams


def time_fields(since: Time, until: Time, as_of: Time) -> dict[str, Any]:
    return {"since": with_zone(since), "until": with_zone(until), "as_of": with_zone(as_of)}


def scope_of(streams: str | Sequence[str], since: Time, until: Time, as_of: Time) -> dict[str, Any]:
    return {"streams": names_of(streams), **time_fields(since, until, as_of)}


def with_zone(time: Time) -> str | None:
    """Format a time for a request. A date gets this machine's zone, as the server's may differ."""
    when = parse_time(time) if isinstance(time, str) else time
    if isinstance(when, datetime):
        return when.astimezone().isoformat()
    return None if time is None else str(time)


def image_bytes(image: PathName | bytes | None) -> bytes | None:
    """Read an image, up to one byte over the limit so that validation refuses a larger one."""
    if image is None or isinstance(image, bytes):
        return image
    try:
        with absolute(image).open("rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the image {Path(image)} ({error.strerror}); check the path"
        ) from error
