"""Schemas for summaries."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from longtake.query.schemas.ask import Usage
from longtake.query.schemas.base import ApiModel
from longtake.query.schemas.coverage import ReportedCoverage

Method = Literal["written", "extracted"]
_METHOD = "Written by the language model, or extracted from captions, speech and text on screen"


class Chapter(ApiModel):
    start: float
    end: float
    wall_clock: datetime | None
    title: str
    text: str
    method: Method = Field(description=_METHOD)


class Summary(ApiModel):
    digest: str = Field(description="Of all the chapters. Empty if there are none")
    method: Method = Field(description=f"The digest's. {_METHOD}")
    chapters: list[Chapter]
    problems: list[str] = Field(description="What the model was to write and did not, and why")
    coverage: ReportedCoverage
    usage: Usage
