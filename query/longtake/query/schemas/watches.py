"""Schemas for watches and alerts."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from longtake.query.schemas.base import MAX_IMAGE_BYTES, MAX_STREAMS, ApiModel, Scope, Text
from longtake.query.schemas.coverage import ReportedCoverage

MAX_WATCHES = 100
# Each one costs the vision model up to a call for every scene.
MAX_QUESTION_WATCHES = 10
MAX_WATCH_TEXT_LENGTH = 500
MAX_WATCH_NAME_LENGTH = 100
DEFAULT_ALERTS, MAX_ALERTS = 50, 1000

WatchKind = Literal["phrase", "description", "image", "entity", "question", "person"]
Delivery = Literal["pending", "delivered", "failed"]
WatchText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_WATCH_TEXT_LENGTH)
]


class WatchRequest(ApiModel):
    model_config = Scope.model_config

    kind: WatchKind
    text: WatchText | None = Field(default=None, description="For a person, an id or a name")
    image: bytes | None = Field(default=None, max_length=MAX_IMAGE_BYTES)
    name: Text | None = Field(default=None, description="By default it is made from the text")
    streams: list[Text] = Field(
        default=[], max_length=MAX_STREAMS, description="Empty means all, and any added later"
    )
    webhook: Text | None = Field(default=None, repr=False, description="An http(s) URL")


class WatchTestRequest(Scope):
    watch: Text | None = Field(default=None, description="Its id or name, in place of a kind")
    kind: WatchKind | None = None
    text: WatchText | None = None
    image: bytes | None = Field(default=None, max_length=MAX_IMAGE_BYTES)
    limit: int = Field(default=MAX_ALERTS, ge=1, le=MAX_ALERTS)


class AlertsRequest(ApiModel):
    limit: int = Field(default=DEFAULT_ALERTS, ge=1, le=MAX_ALERTS)
    before: Text | None = Field(default=None, description="The `next` of the page before")
    watch: Text | None = Field(default=None, description="Its id or name")


class WatchInfo(ApiModel):
    id: str
    name: str
    kind: WatchKind
    text: str | None = Field(description="For a person, their name now, or else their id")
    streams: list[str] = Field(description="Empty means all")
    webhook: str | None = Field(description="Only its scheme and host")
    created: datetime
    active: bool = Field(default=True, description="If not, no footage that is coming can fire it")
    notes: list[str] = Field(default=[], description="What it cannot see or has missed, and why")


class NewWatch(WatchInfo):
    secret: str | None = Field(repr=False, description="Signs its webhooks. Shown only this once")


class Watches(ApiModel):
    watches: list[WatchInfo]


class Alert(ApiModel):
    id: str
    watch: str
    watch_name: str
    kind: WatchKind
    stream: str
    time: float = Field(description="The best moment")
    start: float
    end: float = Field(description="As far as was known when it was raised")
    play_from: float | None = Field(default=None, description="Just before its match begins")
    wall_clock: datetime | None
    raised: datetime
    evidence: str = Field(description="The quote, or what matched")
    picture: str | None = Field(description="The route of a JPEG. Null where there is only sound")
    delivery: Delivery | None = Field(default=None, description="Null if there is no webhook")


class Alerts(ApiModel):
    alerts: list[Alert] = Field(description="Newest first")
    next: str | None = Field(description="Pass this as `before` for older ones")


class WatchTest(ApiModel):
    alerts: list[Alert] = Field(description="In time order. None of them is kept or sent")
    more: bool = Field(description="A limit ended the test early")
    coverage: list[ReportedCoverage]
