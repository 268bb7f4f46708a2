"""The base class of stored records, the types that they share, and the format's version."""

import base64
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
)

EntityKind = Literal["character", "object"]
Box = tuple[float, float, float, float]

Blob = Annotated[
    bytes,
    PlainValidator(lambda raw: raw if isinstance(raw, bytes) else base64.b64decode(raw)),
    PlainSerializer(lambda raw: base64.b64encode(raw).decode(), when_used="json"),
]


class Record(BaseModel):
    # Each validator is built on first use, since a client command uses none of them.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


def time_key(seconds: float) -> str:
    """Name a moment by its millisecond, so that names sort in time order."""
    return f"{round(seconds * 1000):012d}"


class Note(Record):
    """Something of a source that was left out or put right, which its user should know of."""

    kind: Literal["sound_track", "subtitles", "picture_track", "programme", "clock", "source"]
    """The first two bear on speech alone, a picture track on all but speech, the rest on all."""
    text: str
    """One clause that a user understands, with no full stop and no credential."""


FORMAT_VERSION = 3
OLDEST_FORMAT_VERSION = 2


class ArchiveFormat(Record):
    version: int
