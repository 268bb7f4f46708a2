"""The tools that reply with the API's own fields: streams, search, questions and summaries."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from mcp.server.mcpserver import Image
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, Field

from longtake.app.mcp.calls import report_step
from longtake.app.mcp.offered import OfferedStreams
from longtake.app.mcp.shortening import (
    ShortAnswer,
    ShortSearchResult,
    ShortStreams,
    ShortSummary,
    short_answer,
    short_search_result,
    short_streams,
    short_summary,
)
from longtake.core.errors import InputError
from longtake.query.schemas.ask import Strategy
from longtake.query.schemas.base import Signal, Time

_ANSWERS_REMEMBERED = 1000
_PERSON = "Only while they are on screen: a name or id. With no text, their first k shots"
_SPEAKER = "Only what they say: a name or id. With no text, their first k turns"

Names = Annotated[Sequence[str], Field(description="Streams' names. Empty means all")]
AsOf = Annotated[Time | None, Field(description="Use only what was known at this time")]


@dataclass(frozen=True)
class QueryTools:
    """Each public method is a tool, and its docstring is what the model is told."""

    offered: OfferedStreams
    _answers: deque[tuple[str | None, list[str]]] = field(
        default_factory=lambda: deque(maxlen=_ANSWERS_REMEMBERED)
    )
    """The id of each answer that was given here, and the streams that it was about."""

    def list_streams(
        self,
        containing: Annotated[str | None, Field(description="Only names with this in them")] = None,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> Annotated[CallToolResult, ShortStreams]:
        """List the streams, with their state and how much of each is indexed."""
        with self.offered.library() as library:
            streams = self.offered.listed(library)
        part = (containing or "").casefold()
        return _result(short_streams([s for s in streams if part in s.name.casefold()], offset))

    def search(
        self,
        text: str | None = None,
        streams: Names = (),
        since: Time | None = None,
        until: Time | None = None,
        as_of: AsOf = None,
        signals: Sequence[Signal] = (),
        k: int = 10,
        person: Annotated[str | None, Field(description=_PERSON)] = None,
        speaker: Annotated[str | None, Field(description=_SPEAKER)] = None,
    ) -> Annotated[CallToolResult, ShortSearchResult]:
        """Find moments where something is shown, said or written. Quote an exact phrase."""
        with self.offered.library() as library:
            names = self.offered.several(library, streams)
            found = library.search(
                text,
                streams=names,
                since=since,
                until=until,
                as_of=as_of,
                signals=signals,
                k=k,
                person=person,
                speaker=speaker,
                names_from=self.offered.only,
            )
        return _result(short_search_result(found))

    def ask(
        self,
        question: str,
        options: Sequence[str] = (),
        after: Annotated[str | None, Field(description="The id of an answer to follow up")] = None,
        streams: Names = (),
        since: Time | None = None,
        until: Time | None = None,
        as_of: AsOf = None,
        strategy: Strategy = "auto",
    ) -> Annotated[CallToolResult, ShortAnswer]:
        """Have the library's own models answer, with timed evidence. They may be small ones."""
        with self.offered.library() as library:
            earlier = self._streams_of(after) if after and self.offered.only else ()
            names = self.offered.several(library, streams or earlier)
            answer = library.ask(
                question,
                options=options,
                after=after,
                streams=names,
                since=since,
                until=until,
                as_of=as_of,
                strategy=strategy,
                on_progress=lambda progress: report_step(progress.step),
            )
        self._answers.append((answer.id, list(streams or earlier)))
        return _result(short_answer(answer))

    def summarise(
        self, stream: str, since: Time | None = None, until: Time | None = None, as_of: AsOf = None
    ) -> Annotated[CallToolResult, ShortSummary]:
        """Give a digest of a stream or a range, and its chapters with quotes."""
        with self.offered.library() as library:
            name = self.offered.one(stream)
            summary = library.summary(name, since=since, until=until, as_of=as_of)
        return _result(short_summary(summary))

    def get_frame(self, stream: str, time: Time) -> Image:
        """Fetch the picture that was on screen at a time."""
        with self.offered.library() as library:
            return Image(data=library.frame(self.offered.one(stream), time), format="jpeg")

    def _streams_of(self, answer_id: str) -> list[str]:
        """Refuse another's conversation, whose questions may tell of streams not offered here."""
        for given, streams in list(self._answers):
            if given == answer_id:
                return streams
        raise InputError("that answer was not given in this session; ask afresh")


def _result(reply: BaseModel) -> CallToolResult:
    """Give a reply as structure, and as text for the many clients that read nothing else."""
    return CallToolResult(
        content=[TextContent(text=reply.model_dump_json())],
        structured_content=reply.model_dump(mode="json"),
    )
