"""Schemas for exporting a range or a search's hits."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from longtake.query.schemas.base import ApiModel, Text
from longtake.query.schemas.search import MAX_OCCURRENCES, Hit, HitSignal

# A format also needs a branch in `export/files.py`, and a media type in `api/routes/export.py`.
RangeFormat = Literal["mp4", "srt", "vtt", "txt", "csv", "jsonl"]
HitsFormat = Literal["mp4", "otio", "csv", "jsonl"]
Words = Literal["speech", "captions"]
WORD_FORMATS = ("srt", "vtt", "txt")

_Seconds = Annotated[float, Field(ge=0, le=1e9)]
_Quoted = Annotated[str, Field(max_length=100_000)]


class ExportedHit(Hit):
    """A hit as a search returned it. It has been in a client's hands, and so is checked."""

    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True)

    stream: Text
    start: _Seconds
    end: _Seconds
    time: _Seconds
    matched: list[HitSignal] = Field(max_length=8)
    caption: _Quoted | None
    quote: _Quoted | None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end < self.start:
            raise ValueError("a hit ends before it starts")
        return self


class HitsExport(ApiModel):
    model_config = ConfigDict(extra="forbid")

    format: HitsFormat
    hits: list[ExportedHit] = Field(max_length=MAX_OCCURRENCES)
