from pathlib import Path
from typing import Annotated, cast

import typer

from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.reports import show_hits
from longtake.app.cli.shared.session import (
    AsJson,
    AsOf,
    Since,
    Speaker,
    StreamNames,
    Until,
    open_library,
)
from longtake.app.cli.shared.terminal import show_json
from longtake.app.client.exports import format_of
from longtake.core.errors import InputError
from longtake.query.schemas.base import Signal
from longtake.query.schemas.export import HitsFormat


def search(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(metavar="TEXT")] = None,
    image: Annotated[Path | None, typer.Option(help="Find pictures like this one.")] = None,
    person: Annotated[
        str | None,
        typer.Option("--person", metavar="PERSON", help="Only where this person is on screen."),
    ] = None,
    face: Annotated[
        Path | None, typer.Option(metavar="PHOTO", help="Likewise, the person in this photo.")
    ] = None,
    speaker: Speaker = None,
    streams: StreamNames = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    signals: Annotated[
        list[str] | None,
        typer.Option("--in", metavar="SIGNAL", help="Only visual, caption, speech or text."),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", metavar="N", help="How many hits. Default: 10, or 1,000 appearances."),
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="NEXT", help="Go on from a page of appearances.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="List every occurrence of the words, in time order.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Export the hits: .mp4, .otio, .csv or .jsonl."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find what is shown, said or written. A "quoted phrase" must match exactly.

    With a person, a face or a speaker and no text, list their appearances.
    """
    if output:
        format_of(output, HitsFormat)  # Refused before a model is loaded.
    with open_library(context) as library, ProgressBars():
        result = library.search(
            text,
            image=image,
            streams=streams or (),
            since=since,
            until=until,
            as_of=as_of,
            signals=cast("list[Signal]", signals or []),
            person=person,
            speaker=speaker,
            face=face,
            k=k,
            after=after,
            all=every,
        )
        if output:
            if not (good := [hit for hit in result.hits if not hit.weak]):
                found = "only weak hits" if result.hits else "no hits"
                advice = " ".join(result.notes) or "try other words"
                raise InputError(f"there are {found}, so nothing is exported; {advice}")
            library.export_hits(good, output)
    (show_json if as_json else show_hits)(result)
