"""Schemas for summaries."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from longtake.query.schemas.ask import Usage
from longtake.query.schemas.base import ApiModel
from longtake.query.schemas.coverage import ReportedCoverage

Method = Literal["written", "extracted"]
ProgrammeKind = Literal["programme", "advert"]
ExcerptSource = Literal["speech", "text", "caption"]
_METHOD = "Written by the language model, or extracted from captions, speech and text on screen"


class Excerpt(ApiModel):
    start: float
    end: float
    text: str
    source: ExcerptSource = Field(description="Said, shown on screen, or a caption's subject")


class Programme(ApiModel):
    start: float
    end: float
    wall_clock: datetime | None
    kind: ProgrammeKind
    title: str | None = Field(description="From its title card, if it has one")


class Chapter(ApiModel):
    start: float
    end: float
    wall_clock: datetime | None
    title: str
    text: str
    method: Method = Field(description=_METHOD)
    title_from: Excerpt | None = Field(default=None, description="Where an extracted title is from")
    excerpts: list[Excerpt] = Field(default=[], description="What best stands for the chapter")


class Summary(ApiModel):
    digest: str = Field(description="Of all the chapters. Empty if there are none")
    method: Method = Field(description=f"The digest's. {_METHOD}")
    programmes: list[Programme] = Field(default=[], description="Each spans whole chapters")
    chapters: list[Chapter]
    problems: list[str] = Field(description="What the model was to write and did not, and why")
    coverage: ReportedCoverage
    usage: Usage
