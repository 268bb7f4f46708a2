"""`export`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from longtake.app.cli.session import AsOf, Since, StreamName, Until, open_library
from longtake.app.cli.terminal import tell
from longtake.query.export.views import Words


def export(
    context: typer.Context,
    stream: StreamName,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="An .mp4, .srt, .vtt, .csv or .jsonl."),
    ],
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    what: Annotated[
        str | None,
        typer.Option(metavar="WORDS", help="For .srt and .vtt: speech (the default) or captions."),
    ] = None,
) -> None:
    """Write a stream or a range as video, as subtitles, or as a table of scenes."""
    with open_library(context) as library:
        library.export(
            stream, output, since=since, until=until, as_of=as_of, what=cast("Words | None", what)
        )
        is_partial = (
            output.suffix.lower() != ".mp4" and not library.stream(stream).coverage.complete
        )
    if is_partial:
        tell(f"{stream} is not fully indexed, so {output} holds only what is known so far")
