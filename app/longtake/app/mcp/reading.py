"""Offers the agent's tools, whose replies are lines of text and pictures."""

from collections.abc import Callable, Iterator
from inspect import Parameter, Signature
from typing import Annotated, Any

from mcp.server.mcpserver import Image
from PIL import ImageOps
from pydantic import Field

from longtake.app.mcp.offered import OfferedStreams
from longtake.app.mcp.queries import AsOf
from longtake.core.media.pictures import from_jpeg, to_jpeg
from longtake.core.text.times import clock, clock_tenths
from longtake.query.schemas.tools import TOOL_ARGUMENTS, ToolName, ToolResult

# In base64 this is under 1 MB, the most that Claude Desktop takes in one reply.
MAX_PICTURE_BYTES = 720_000

_Stream = Annotated[str | None, Field(description="Its name, if there are several")]


def reading_tools(offered: OfferedStreams) -> Iterator[Callable[..., object]]:
    """Yield a function for each tool but `search`, which is offered with the API's fields."""
    return (_tool(offered, name) for name in TOOL_ARGUMENTS if name != "search")


def _tool(offered: OfferedStreams, name: ToolName) -> Callable[..., object]:
    def call(stream: str | None, as_of: AsOf, **arguments: Any) -> list[str | Image]:
        with offered.library() as library:
            streams = offered.several(library, [stream] if stream else [])
            result = library.use_tool(
                name, arguments, streams=streams, as_of=as_of, names_from=offered.only
            )
        return _content(result, is_stream_known=bool(stream))

    # The SDK makes a tool's schema from its function's signature.
    model = TOOL_ARGUMENTS[name]
    fields = {
        key: (field.rebuild_annotation(), Parameter.empty if field.is_required() else field.default)
        for key, field in model.model_fields.items()
    }
    fields |= {"stream": (_Stream, None), "as_of": (AsOf, None)}
    parameters = [
        Parameter(key, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for key, (annotation, default) in fields.items()
    ]
    call.__name__, call.__doc__ = name, model.__doc__
    call.__dict__["__signature__"] = Signature(parameters)
    return call


def _content(result: ToolResult, *, is_stream_known: bool) -> list[str | Image]:
    """Lay a result out as text, with each picture after the times of its frames."""
    streams = {each.stream for each in result.rows} | {each.stream for each in result.pictures}
    are_several = len(streams) > 1 or any(row.kind == "stream" for row in result.rows)
    lines = [] if are_several or is_stream_known else [f"Stream: {name}" for name in streams]
    lines += (row.as_line(with_stream=are_several) for row in result.rows)
    first = result.rows[0] if result.rows and not are_several else None
    if first and first.wall_clock:
        aired = first.wall_clock.astimezone().isoformat(timespec="seconds")
        lines.append(f"{clock(first.start)} was on air at {aired}.")
    lines += (" ".join(note.split()) for note in (*result.notes, *result.damaged))
    content: list[str | Image] = ["\n".join(lines)] if lines else []
    jpegs = _fitted([picture.jpeg for picture in result.pictures])
    for picture, jpeg in zip(result.pictures, jpegs, strict=True):
        times = " ".join(map(clock_tenths, picture.times))
        label = f"Frames, row by row, at {times}:" if picture.times[1:] else f"Frame at {times}:"
        content += [label, Image(data=jpeg, format="jpeg")]
    return content


def _fitted(jpegs: list[bytes]) -> list[bytes]:
    """Scale pictures down until together they fit in a reply."""
    fitted, scale = jpegs, 1.0
    while (size := sum(map(len, fitted))) > MAX_PICTURE_BYTES:
        scale *= 0.97 * (MAX_PICTURE_BYTES / size) ** 0.5
        fitted = [to_jpeg(ImageOps.scale(from_jpeg(jpeg), scale)) for jpeg in jpegs]
    return fitted
