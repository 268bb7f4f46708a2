"""Schemas for the tools with which a model reads footage. Their docstrings are what it is told."""

import math
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from longtake.core.text.times import clock, clock_tenths
from longtake.query.schemas.base import ApiModel, ApiRequest, NamesFrom, Scope, Signal, Text, Time

MAX_TOOL_HITS = 20
MAX_SKIM_FRAMES, MAX_LOOK_FRAMES = 80, 16
_BRIEF_SECONDS = 3

ToolName = Literal["outline", "search", "transcript", "skim", "look", "people", "count"]
OutlineLevel = Literal["streams", "programmes", "chapters", "adverts", "scenes"]
WordSignal = Literal["speech", "text"]
RowKind = Literal[
    "stream",
    "programme",
    "chapter",
    "advert",
    "scene",
    "speech",
    "text",
    "ticker",
    "person",
    "count",
    "partial count",
    "seen",
]
PEOPLE_ARGUMENTS = ("person", "speaker")
"""The arguments that are offered only where people are recognised."""
_Person = Annotated[Text | None, Field(description="only while they are on screen: a name or id")]
_Speaker = Annotated[Text | None, Field(description="only what they say: a name or id")]


class RangeArguments(ApiRequest):
    stream: Text | None = None
    since: Time | None = None
    until: Time | None = None


class OutlineArguments(RangeArguments):
    """List a range's parts. With no level, the finest that fits."""

    level: OutlineLevel | None = None


class SearchArguments(RangeArguments):
    """Find where something is shown, said or written. Describe one thing, briefly."""

    text: Text
    signal: Signal | None = None
    person: _Person = None
    speaker: _Speaker = None
    k: int = Field(default=6, ge=1, le=MAX_TOOL_HITS)


class TranscriptArguments(RangeArguments):
    """Read the speech and the text on screen."""

    signal: WordSignal | None = None
    person: _Person = None
    speaker: _Speaker = None


class SkimArguments(RangeArguments):
    """See a range of any length as small frames with their times: 32 frames, or up to 80."""

    frames: int = Field(default=32, ge=1, le=MAX_SKIM_FRAMES)


class LookArguments(RangeArguments):
    """See some seconds closely: 6 large frames, or up to 16. With no until, one frame."""

    since: Time
    frames: int = Field(default=6, ge=1, le=MAX_LOOK_FRAMES)


class PeopleArguments(RangeArguments):
    """List recurring characters and names. With a name, each appearance."""

    name: Text | None = None


class CountArguments(RangeArguments):
    """Count exact words, said or written. With no words, count camera shots."""

    words: Text | None = None
    signal: WordSignal | None = None


TOOL_ARGUMENTS: dict[ToolName, type[RangeArguments]] = {
    "outline": OutlineArguments,
    "search": SearchArguments,
    "transcript": TranscriptArguments,
    "skim": SkimArguments,
    "look": LookArguments,
    "people": PeopleArguments,
    "count": CountArguments,
}


class ToolRequest(Scope):
    """A call of a tool. The arguments may narrow the streams and times here, but not widen them."""

    tool: ToolName
    arguments: dict[str, Any] = Field(default={}, max_length=16)
    names_from: NamesFrom | None = Field(
        default=None, description="By default `streams`. Empty means all"
    )


class ToolRow(ApiModel):
    """One thing that a tool found, and where."""

    stream: str
    start: float
    end: float
    kind: RowKind
    text: str = Field(description="For `speech`, `text` and `ticker`, the footage's own words")
    speaker: str | None = Field(default=None, description="For `speech`, a name or id, if known")
    time: float | None = Field(default=None, description="Its best moment, if it has one")
    wall_clock: datetime | None = Field(default=None, description="Of its start, if it was live")

    def as_line(self, *, with_stream: bool) -> str:
        """Format the row as one line, whatever its text holds."""
        if self.kind == "speech":  # Rounded outwards, so that a clip of it loses no word.
            edges = [clock(self.start), clock(math.ceil(self.end))]
        elif self.end - self.start < _BRIEF_SECONDS:
            edges = [clock_tenths(self.start), clock_tenths(self.end)]
        else:
            edges = [clock(round(self.start)), clock(round(self.end))]
        where = "-".join(dict.fromkeys(edges))
        stream = f"[{self.stream}] " if with_stream else ""
        kind = f"{self.kind} ({self.speaker})" if self.speaker else self.kind
        return " ".join(f"{stream}{where} {kind}: {self.text}".split()).removesuffix(":")


class ToolPicture(ApiModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    stream: str
    times: list[float] = Field(description="Of its one frame, or of a contact sheet's frames")
    jpeg: bytes


class ToolResult(ApiModel):
    rows: list[ToolRow] = []
    pictures: list[ToolPicture] = []
    notes: list[str] = Field(default=[], description="What is missing, and how to get the rest")
    damaged: list[str] = Field(default=[], description="What was left out as unreadable")
