"""Schemas for questions and their answers."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from longtake.core.ranges import Ranges
from longtake.query.schemas.base import ApiModel, Scope, Text
from longtake.query.schemas.coverage import ReportedCoverage

MAX_OPTIONS = 26
Strategy = Literal["auto", "agent", "mrvideo", "hicrew", "uniform"]
Part = Literal["speech", "text", "names", "tree", "aware-captions", "planning"]
DeclineReason = Literal["not_in_footage", "not_indexed_yet", "not_all_read", "needs_able_model"]


class AskRequest(Scope):
    question: Text
    options: list[Text] = Field(default=[], max_length=MAX_OPTIONS)
    after: Text | None = Field(default=None, description="The id of an answer to follow up")
    strategy: Strategy = "auto"
    without: list[Part] = Field(default=[], max_length=16, description="Parts to switch off")
    max_calls: int | None = Field(default=None, ge=1, description="At most the service's own")
    max_frames: int | None = Field(default=None, ge=1, description="At most the service's own")
    max_tokens: int | None = Field(default=None, ge=1, description="At most the service's own")
    cache: bool = Field(default=True, description="Use what models have already replied")


class Evidence(ApiModel):
    stream: str
    start: float
    end: float
    time: float = Field(description="A moment that was looked at")
    play_from: float | None = Field(default=None, description="Just before what it rests on")
    quote: str | None = Field(default=None, description="The words that it rests on, if any")
    speaker: str | None = Field(default=None, description="Whose voice says them, if it matters")
    wall_clock: datetime | None
    note: str


class Step(ApiModel):
    step: str
    detail: str
    failed: bool = False
    substituted: bool = Field(default=False, description="The method's own step was replaced")


class Usage(ApiModel):
    calls: int
    frames: int
    input_tokens: int
    output_tokens: int
    cached: int = Field(default=0, description="Replies that were kept, and so cost no call")
    calls_without_tokens: int = Field(
        default=0, description="Calls that failed or came with no count, whose tokens are unknown"
    )


class AskProgress(ApiModel):
    step: str
    done: int
    total: int = Field(description="How many pieces this step has")
    usage: Usage


class Examined(ApiModel):
    """What one question went through, of all that its coverage offers."""

    stream: str
    read: Ranges = Field(description="As captions and words, by a language model")
    looked_at: Ranges = Field(description="By the vision model")


class Answer(ApiModel):
    id: str | None = Field(default=None, description="Give it as `after` to ask a follow-up")
    answer: str
    choice: str | None = Field(description="The likeliest option's letter, even if not answered")
    answered: bool
    sure: bool = Field(default=False, description="If not, show the answer as a guess")
    confidence: float | None = Field(
        default=None, description="The chance that a small model's answer is right, from 0 to 1"
    )
    why_not: DeclineReason | None = Field(default=None, description="Why it is not answered")
    evidence: list[Evidence]
    examined: list[Examined] = []
    limited: bool = Field(default=False, description="A limit on cost left something out")
    coverage: list[ReportedCoverage]
    trace: list[Step]
    usage: Usage
