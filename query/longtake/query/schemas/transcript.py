"""Schemas for a stream's transcript, and for correcting it."""

from typing import Annotated

from pydantic import Field, StringConstraints

from longtake.query.schemas.base import ApiModel, ApiRequest, Text, Time
from longtake.query.schemas.coverage import ReportedCoverage

MAX_SENTENCES_PER_PAGE = 500
MAX_CORRECTIONS_PER_PAGE = 200
MAX_LINE_LENGTH = 1000

LineText = Annotated[str, StringConstraints(max_length=MAX_LINE_LENGTH)]


class TimedWord(ApiModel):
    start: float
    end: float
    text: str = Field(description="With the space before it, in a language that has spaces")


class TranscriptLine(ApiModel):
    """A sentence, or the part of one that one person says."""

    start: float
    end: float
    text: str
    speaker: str | None = Field(description="A person's name, or else their id. Null if unknown")
    speaker_id: str | None
    correction: int | None = Field(description="The number of the correction of its sentence")
    words: list[TimedWord] | None = Field(description="Null unless asked for")


class TranscriptRequest(ApiRequest):
    since: Text | None = None
    until: Text | None = None
    as_of: Text | None = None
    speaker: Text | None = Field(default=None, description="Only this person, by id or name")
    words: bool = Field(default=False, description="Give each word with its times")
    page: float = Field(default=0, ge=0, le=1e9, description="The `next` of the page before")
    limit: int = Field(
        default=MAX_SENTENCES_PER_PAGE,
        ge=1,
        le=MAX_SENTENCES_PER_PAGE,
        description="How many sentences to read, whoever says them",
    )


class Transcript(ApiModel):
    lines: list[TranscriptLine]
    next: float | None = Field(description="Pass this as `page` for the next page")
    coverage: ReportedCoverage
    behind: bool = Field(description="Its latest voices are not yet given to their speakers")


class CorrectRequest(ApiRequest):
    time: Time = Field(description="The line's start, or any time within it")
    text: LineText = Field(description="What was said. Empty deletes the line")
    was: LineText | None = Field(default=None, description="Refuse unless the line now says this")


class UndoCorrectionRequest(ApiRequest):
    correction: int | None = Field(
        default=None, ge=1, description="Its number. By default the latest that stands"
    )


class LineCorrection(ApiModel):
    number: int
    start: float
    end: float
    was: str = Field(description="The whole sentence before this correction")
    text: str = Field(description="The whole sentence after it")


class CorrectionMade(LineCorrection):
    undone: bool
    pending: bool = Field(description="It is stored, and waits for the stream's reducer")


class Corrections(ApiModel):
    corrections: list[LineCorrection] = Field(description="Those that stand, the latest first")
    next: int | None = Field(description="Pass this as `before` for the next page")
