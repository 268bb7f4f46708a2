"""Shows a tool's pictures to the vision model, and returns what it saw as rows.

The agent's own conversation then holds only text. So no picture is paid for twice, and a language
model at an endpoint can direct a vision model that stays local.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longtake.core.errors import InputError
from longtake.core.models.protocols import ChatRequest, ResponseSchema
from longtake.core.text.prompts import as_data, prompt
from longtake.core.text.times import clock_range, clock_tenths, parse_time
from longtake.query.ask.context.budget import OverLimit
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.wording.question import parse_wording
from longtake.query.reading.sampling import evenly
from longtake.query.reading.windows import Window
from longtake.query.schemas.tools import ToolPicture, ToolResult, ToolRow
from longtake.query.tools.scope import extent_of, row_in

# A contact sheet takes about as many tokens as this many frames.
_FRAMES_IN_A_SHEET = 3
_FRAMES_FOR_A_SMALL_MODEL = 3
_MARGIN_SECONDS = 0.5
_MAX_CHARACTERS = 800
_NO_REPLY = "the vision model gave no usable reply"


class Moment(ResponseSchema):
    first: str
    last: str
    what: str


class ViewReply(ResponseSchema, title="Viewed"):
    answer: str
    moments: list[Moment]


@dataclass(frozen=True)
class _Batch:
    window: Window
    pictures: Sequence[ToolPicture]

    @property
    def times(self) -> list[float]:
        return [time for picture in self.pictures for time in picture.times]

    def __str__(self) -> str:
        return f"{self.window.stream.name} {clock_range(self.times[0], self.times[-1])}"


def describe_pictures(context: AskContext, step: str, shown: ToolResult, query: str) -> ToolResult:
    """Return a result with rows that answer the query, in place of its pictures."""
    vlm, pictures = context.models.vlm, shown.pictures
    window = next(w for w in context.footage.windows if w.stream.name == pictures[0].stream)
    if vlm.ability != "full":
        return _by_small_model(context, step, _Batch(window, pictures), query)
    are_sheets = len(pictures[0].times) > 1
    picture_size = _FRAMES_IN_A_SHEET if are_sheets else 1
    size = max(1, vlm.max_pictures // picture_size)
    batches = [_Batch(window, pictures[at : at + size]) for at in range(0, len(pictures), size)]
    causes: dict[str, str] = {}

    def view(batch: _Batch) -> ViewReply:
        request = ChatRequest(
            prompt(__package__, "view"),
            as_data(query=query),
            [picture.jpeg for picture in batch.pictures],
            labels=[" ".join(map(clock_tenths, picture.times)) for picture in batch.pictures],
        )
        sources = [_around(window, batch.times[0], batch.times[-1])]
        try:
            return context.call(
                vlm,
                request,
                sources,
                ViewReply,
                lambda sent: vlm.generate_json(sent, ViewReply),
                picture_size=picture_size,
            )
        except OverLimit as error:
            causes[str(batch)] = f"it was {error} for this question"
            raise

    rows, viewed = list[ToolRow](), context.map(step, vlm, view, batches)
    for batch, reply in viewed:
        times = batch.times
        for time in times if are_sheets else ():
            context.mark_looked_at(_around(window, time, time))
        if not are_sheets:
            context.mark_looked_at(_around(window, times[0], times[-1]))
        context.note(step, f"{batch}: {reply.answer}")
        rows.append(_seen(window, times, reply.answer))
        rows += (_seen(window, _frames_of(each, times), each.what) for each in reply.moments)
    done = [batch for batch, _ in viewed]
    missed = [
        f"{batch} could not be viewed: {causes.get(str(batch), _NO_REPLY)}."
        for batch in batches
        if batch not in done
    ]
    return ToolResult(rows=rows, notes=[*shown.notes, *missed])


def _by_small_model(context: AskContext, step: str, batch: _Batch, query: str) -> ToolResult:
    asking = replace(context, question=query, wording=parse_wording(query), options={})
    frames = [
        _around(batch.window, t, t).at(t) for t in evenly(batch.times, _FRAMES_FOR_A_SMALL_MODEL)
    ]
    findings = inspect_each(asking, step, frames, query)
    context.limited = asking.limited
    rows = [_seen(batch.window, [found.segment.time], found.observation) for found in findings]
    if not rows:
        cause = "a limit for this question is reached" if asking.limited else _NO_REPLY
        return ToolResult(notes=[f"{batch} could not be viewed: {cause}."])
    return ToolResult(
        rows=rows, notes=["A small model saw each frame alone. Ask it simple things."]
    )


def _frames_of(moment: Moment, times: list[float]) -> list[float]:
    """Return the frames that a moment spans. Where its times are not those shown, return all."""
    try:
        edges = [parse_time(moment.first), parse_time(moment.last or moment.first)]
    except InputError:
        return times
    seconds = [
        edge for edge in edges if isinstance(edge, float) and times[0] - 1 <= edge <= times[-1] + 1
    ]
    if len(seconds) < len(edges):
        return times
    first, last = sorted(min(times, key=lambda time: abs(time - edge)) for edge in seconds)
    return [time for time in times if first <= time <= last]


def _seen(window: Window, times: list[float], what: str) -> ToolRow:
    row = row_in(
        window, *_around(window, times[0], times[-1]).range, "seen", what[:_MAX_CHARACTERS]
    )
    return row.model_copy(update={"time": times[len(times) // 2]})


def _around(window: Window, first: float, last: float) -> Segment:
    start, end = extent_of(window)
    edges = max(start, first - _MARGIN_SECONDS), min(end, last + _MARGIN_SECONDS)
    return Segment.between(window, *(round(edge, 3) for edge in edges))
