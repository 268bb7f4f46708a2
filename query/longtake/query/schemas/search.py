"""Schemas for searches and their hits."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from longtake.query.schemas.base import MAX_IMAGE_BYTES, ApiModel, NamesFrom, Scope, Signal, Text
from longtake.query.schemas.coverage import ReportedCoverage
from longtake.query.schemas.people import By, PersonRef

DEFAULT_HITS, MAX_HITS = 10, 1000
MAX_OCCURRENCES = 10_000

HitSignal = Literal[Signal, By]


class SearchRequest(Scope):
    text: Text | None = None
    image: bytes | None = Field(default=None, max_length=MAX_IMAGE_BYTES)
    signals: list[Signal] = Field(default=[], max_length=8, description="Empty means all")
    person: Text | None = Field(default=None, description="Only where they are on screen")
    speaker: Text | None = Field(default=None, description="Only what they say")
    face: bytes | None = Field(
        default=None, max_length=MAX_IMAGE_BYTES, repr=False, description="A photo of the person"
    )
    names_from: NamesFrom = Field(default=[], description="Empty means all streams")
    k: int | None = Field(
        default=None, ge=1, le=MAX_HITS, description="By default 10, or 1,000 appearances"
    )
    after: Text | None = Field(default=None, description="The `next` of a page of appearances")
    all: bool = Field(
        default=False, description="List every occurrence of the words in time order, and ignore k"
    )


class Hit(ApiModel):
    stream: str
    start: float
    end: float
    time: float = Field(description="The best moment")
    play_from: float | None = Field(default=None, description="Just before its match begins")
    wall_clock: datetime | None
    score: float = Field(description="Orders the hits of one search")
    matched: list[HitSignal]
    caption: str | None
    quote: str | None = Field(description="The words that matched, as said or shown")
    weak: bool = Field(description="It is among the nearest, but probably not what was asked for")


class SearchResult(ApiModel):
    hits: list[Hit]
    more: bool = Field(description="There are more occurrences or appearances than are listed")
    next: str | None = Field(default=None, description="Pass this as `after` for more appearances")
    people: list[PersonRef] = Field(default=[], description="Those who were searched for")
    notes: list[str] = Field(default=[], description="Why a search by person found nothing")
    coverage: list[ReportedCoverage]
