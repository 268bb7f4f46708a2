"""Keeps a picture or a segment with its own stream, though the name may pass to another."""

from typing import Annotated

from fastapi import Query

from longtake.core.errors import NotFound
from longtake.core.records import Stream
from longtake.query.service import Service

StreamId = Annotated[
    str | None,
    Query(alias="id", max_length=64, description="Refuse any other stream that has this name"),
]


def same_stream(service: Service, name: str, stream_id: str | None) -> Stream:
    stream = service.named(name)
    if stream_id not in (None, stream.id):
        raise NotFound(f"that stream was removed, and {stream.name!r} is now another")
    return stream
