"""Schemas for searches and their hits."""

from datetime import datetime

from pydantic import Field

from longtake.query.schemas.base import MAX_IMAGE_BYTES, ApiModel, Scope, Signal, Text
from longtake.query.schemas.coverage import ReportedCoverage

MAX_HITS = 1000
MAX_OCCURRENCES = 10_000


class SearchRequest(Scope):
    text: Text | None = None
    image: bytes | None = Field(default=None, max_length=MAX_IMAGE_BYTES)
    signals: list[Signal] = Field(default=[], max_length=8, description="Empty means all")
    k: int = Field(default=10, ge=1, le=MAX_HITS)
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
    matched: list[Signal]
    caption: str | None
    quote: str | None = Field(description="The words that matched, as said or shown")
    weak: bool = Field(description="It is among the nearest, but probably not what was asked for")


class SearchResult(ApiModel):
    hits: list[Hit]
    more: bool = Field(description=f"There are over {MAX_OCCURRENCES:,} occurrences")
    coverage: list[ReportedCoverage]
