"""Schemas for adding and listing streams, and for their scenes."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from longtake.core.schema.captions import Cost
from longtake.core.stage_fields import with_stage_flags
from longtake.core.subtitles.parsing import MAX_SUBTITLE_BYTES
from longtake.core.text.ages import Age
from longtake.core.text.vocabulary import parse_terms
from longtake.query.schemas.base import ApiModel, ApiRequest, Text
from longtake.query.schemas.coverage import ReportedCoverage
from longtake.query.schemas.entities import EntityRef

MAX_SCENES_PER_PAGE = 1000
MAX_UPLOAD_BYTES = 160_000_000_000
KNOWN_FILE = "fingerprint:"
State = Literal["indexing", "waiting", "stopped", "failed", "done"]
NOT_RECORDING = "only its faces and voices are being indexed, and its source is not read"
"""The cause that a live stream shows while it is `indexing` and yet not on air."""


@with_stage_flags
class IndexOptions(ApiRequest):
    name: str | None = None
    realtime: bool = False
    captions: bool = True
    speech: bool = True
    ocr: bool = Field(default=True, description="Read the text on screen")
    people: bool | None = Field(
        default=None,
        description="Recognise faces and voices, and store their prints. By default a stream "
        "keeps its last choice, or else follows the `people` setting",
    )
    audio_track: int | None = Field(
        default=None, ge=1, description="Which sound track to record, counted from 1"
    )
    programme: int | None = Field(
        default=None, ge=1, description="Which programme of a multiplex to record, counted from 1"
    )
    keep: Age | None = Field(default=None, description="How long to keep its video, such as 7d")
    vocabulary: Annotated[list[str], BeforeValidator(parse_terms)] | None = Field(
        default=None,
        description="Names and terms that are said in it. They replace those given before",
    )


class IndexRequest(IndexOptions):
    live: bool | None = Field(default=None, description="By default it is detected")
    move: bool = Field(
        default=False, description="Let the live stream called `name` go on from another address"
    )
    recaption: bool = Field(
        default=True, description="If false, leave a finished stream that another model captioned"
    )
    headers: dict[Text, Text] = Field(default={}, max_length=50, description="For an HTTP source")
    source: Text = Field(
        description="A file's path on the service's machine, an s3:// object, a URL, or "
        f"`{KNOWN_FILE}` and the fingerprint of a file that the library already has"
    )


class UploadRequest(IndexOptions):
    filename: Text = Field(description="What to call the file. Its stem is the default name")
    subtitle_bytes: int = Field(
        default=0,
        ge=0,
        le=MAX_SUBTITLE_BYTES,
        description="The body begins with an SRT or WebVTT file of this size",
    )
    subtitle_language: Text | None = None
    subtitle_note: Text | None = Field(
        default=None, max_length=1000, description="Why the client's subtitles were left out"
    )
    version: Text | None = Field(
        default=None, description="Changes whenever the client's file does"
    )


class CaptionCost(Cost):
    """What a stream's current captions have taken of an endpoint, with calls that failed."""

    seconds: float = Field(description="The length of the footage that these calls captioned")
    summary: str = Field(description="The cost as a sentence for users")


@with_stage_flags
class StreamInfo(ApiModel):
    name: str
    id: str = Field(default="", description="Tells it from an earlier stream of the same name")
    state: State
    problem: str | None = Field(description="Why it waits or failed, or what could not be read")
    seconds: float = Field(description="How much has been recorded")
    behind: float | None = Field(description="Seconds from a live source to what is searchable")
    expected_seconds: float | None = Field(description="What the file's header claims")
    source: str
    live: bool
    captions: bool
    speech: bool
    ocr: bool
    people: bool = Field(default=False, description="Its faces and voices are recognised")
    already_indexed: bool = Field(
        default=False, description="In the reply to an add: it was all done, so nothing has changed"
    )
    coverage: ReportedCoverage
    cost: CaptionCost | None = Field(default=None, description="Null until an endpoint is called")


class Streams(ApiModel):
    streams: list[StreamInfo]


class SceneInfo(ApiModel):
    id: str
    start: float
    end: float
    wall_clock: datetime | None
    cut: bool = Field(description="It starts a shot")
    caption: str | None
    details: str | None
    speech: str | None
    text: str | None = Field(description="On screen, one block to a line")
    entities: list[EntityRef]


class Scenes(ApiModel):
    scenes: list[SceneInfo]
    next: float | None = Field(description="Pass this as `since` for the next page")
