"""The base class of stored records, the types that they share, and the format's version."""

import base64
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

FORMAT_VERSION = 3
OLDEST_FORMAT_VERSION = 2

EntityKind = Literal["character", "object"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the picture."""

Blob = Annotated[
    bytes,
    PlainValidator(lambda raw: raw if isinstance(raw, bytes) else base64.b64decode(raw)),
    PlainSerializer(lambda raw: base64.b64encode(raw).decode(), when_used="json"),
]


class Record(BaseModel):
    # Each validator is built on first use, since a client command uses none of them.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


def time_key(seconds: float) -> str:
    """Format a time as zero-padded milliseconds, so that keys sort in time order."""
    return f"{round(seconds * 1000):012d}"


class Note(Record):
    """Something of a source that was left out or put right, which its user should know of."""

    kind: Literal["sound_track", "subtitles", "picture_track", "programme", "clock", "source"]
    """What the note is about. `sound_track` and `subtitles` affect only speech, `picture_track`
    affects all but speech, and the rest affect every stage."""
    text: str
    """The note as one clause that a user understands, with no full stop and no credential."""


class ArchiveFormat(Record):
    """The content of `format.json`."""

    version: int
